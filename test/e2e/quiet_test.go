package e2e

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
)

const (
	warmSamples = 2000
	// coldSamples are so few that their p99 is the slowest.
	coldSamples   = 15
	warmPerSecond = 200

	flooders     = 32
	maxFloodTime = 5 * time.Minute
)

// BenchmarkQuietTenant measures one tenant while another is called at ten times its limit. Run it with -benchtime=1x.
func BenchmarkQuietTenant(b *testing.B) {
	quiet, warm := answering(b)
	quiet.nodeEnv("--name=pooled")
	cold := quiet.function("cold", "pooled", says("cold"), "--onceonly")
	served(b, cold)
	noisy, target := answering(b)

	for _, profile := range []struct {
		name  string
		limit rate.Limit
	}{{"e2e-slow", 20}, {"e2e-flood", 200}} {
		noisy.chooseProfile(profile.name)
		b.Run(profile.name, func(b *testing.B) {
			for b.Loop() {
				calmWarm, calmCold := quiet.percentiles(b, warm, cold)
				var floodedWarm, floodedCold float64
				sent, throttled := flood(b, target, 10*profile.limit, func() { floodedWarm, floodedCold = quiet.percentiles(b, warm, cold) })
				require.Positive(b, throttled, "the profile %s is not in force", profile.name)
				for unit, value := range map[string]float64{
					"ns/op": 0, "flood-sent/s": sent, "flood-throttled/s": throttled,
					"warm-calm-p99-ms": calmWarm, "warm-flooded-p99-ms": floodedWarm,
					"cold-calm-p99-ms": calmCold, "cold-flooded-p99-ms": floodedCold,
				} {
					b.ReportMetric(value, unit)
				}
			}
		})
	}
}

// percentiles returns the p99 of each function, in milliseconds.
func (n *tenant) percentiles(b *testing.B, warm, cold string) (warmP99, coldP99 float64) {
	p99 := func(url string, samples int, before func()) float64 {
		took := make([]time.Duration, samples)
		for i := range took {
			before()
			began := time.Now()
			answer := call(b, url)
			took[i] = time.Since(began)
			require.Equal(b, http.StatusOK, answer.status, answer.body)
		}
		slices.Sort(took)
		return took[(samples*99+99)/100-1].Seconds() * 1000
	}
	pace := rate.NewLimiter(warmPerSecond, 1)
	ready := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	refilled := func() {
		eventually(b, func(c *assert.CollectT) {
			pool := n.pods(c, "environmentName=pooled,!functionName")
			require.Len(c, pool, 1)
			assert.True(c, slices.ContainsFunc(pool[0].Status.Conditions, ready))
		})
	}
	refilled()
	return p99(warm, warmSamples, func() { require.NoError(b, pace.Wait(b.Context())) }), p99(cold, coldSamples, refilled)
}

// flood calls the URL at the rate while work runs, and returns the calls a second that it made and that were refused.
func flood(b *testing.B, url string, perSecond rate.Limit, work func()) (sent, throttled float64) {
	ctx, stop := context.WithTimeout(b.Context(), maxFloodTime)
	var calls, refusals atomic.Int64
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	pace, began := rate.NewLimiter(perSecond, flooders), time.Now()
	for range flooders {
		callers.Go(func() {
			for pace.Wait(ctx) == nil {
				answer, err := get(ctx, url)
				if err != nil {
					continue
				}
				calls.Add(1)
				if answer.status == http.StatusTooManyRequests {
					refusals.Add(1)
				}
			}
		})
	}
	work()
	require.NoError(b, ctx.Err(), "the flood ended before the measurement")
	seconds := time.Since(began).Seconds()
	return float64(calls.Load()) / seconds, float64(refusals.Load()) / seconds
}
