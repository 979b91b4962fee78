package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// figures are one round's, by the names in [measures].
type figures map[string]float64

const (
	labelToRoute  = "Label to route known, p50 (ms)"
	labelInCrowd  = "The same beside the tenants (ms)"
	coldStart     = "Cold start from a full pool, p50 (ms)"
	warmRate      = "Warm requests a second"
	warmTail      = "Warm p99 (ms)"
	rateAlone     = "Warm requests a second without the routes"
	rateInCrowd   = "The same beside them"
	arrival       = "Tenants arrive until all are routed (s)"
	allReady      = "The same until all are FissionReady (s)"
	idleMemory    = "Memory for each idle tenant (KiB)"
	idleRequests  = "API requests a minute for each idle tenant"
	writersAtOnce = 16
	poolSize      = 3
)

func measures() []string {
	return []string{labelToRoute, labelInCrowd, coldStart, warmRate, warmTail, rateAlone, rateInCrowd, arrival, allReady, idleMemory, idleRequests}
}

func (c *cluster) measure(ctx context.Context, s settings) (figures, error) {
	all := figures{}
	steps := map[string]func(context.Context, settings) (figures, error){"labels": c.onboarding, "calls": c.calls, "crowd": c.crowd, "routes": c.manyRoutes}
	for name := range strings.SplitSeq(s.steps, ",") {
		step := steps[name]
		if step == nil {
			return nil, fmt.Errorf("-steps: there is no step %q", name)
		}
		found, err := step(ctx, s)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(found)) {
			fmt.Fprintf(os.Stderr, "  %s: %.1f\n", name, found[name])
		}
		maps.Copy(all, found)
	}
	return all, nil
}

func milliseconds(since time.Time) float64 { return time.Since(since).Seconds() * 1000 }

func (c *cluster) onboarding(ctx context.Context, s settings) (figures, error) {
	took, err := c.timeLabels(ctx, "early", s.samples)
	return figures{labelToRoute: took}, err
}

func (c *cluster) timeLabels(ctx context.Context, prefix string, samples int) (float64, error) {
	var times []float64
	for i := range samples {
		name := fmt.Sprint(prefix, "-", i)
		if err := c.createTenant(ctx, name, false); err != nil {
			return 0, err
		}
		if err := awaitQuiet(ctx); err != nil {
			return 0, err
		}
		began := time.Now()
		if err := c.setLabel(ctx, name, true); err != nil {
			return 0, err
		}
		if err := c.awaitRoute(ctx, pathOf(name, "f"), 2*time.Millisecond); err != nil {
			return 0, err
		}
		times = append(times, milliseconds(began))
	}
	return median(times), nil
}

// callsNamespace is where each contender is at its best: for upstream, the one that it was installed with.
func (c *cluster) callsNamespace() string {
	if c.contender == upstream {
		return "default"
	}
	return "calls"
}

func (c *cluster) calls(ctx context.Context, s settings) (figures, error) {
	namespace := c.callsNamespace()
	if c.contender != upstream {
		if err := c.createNamespace(ctx, namespace, true); err != nil {
			return nil, err
		}
	}
	if err := c.createEnvironment(ctx, namespace, poolSize); err != nil {
		return nil, err
	}
	var times []float64
	for i := range s.samples {
		took, err := c.timeColdStart(ctx, namespace, fmt.Sprint("f", i), awaitQuiet)
		if err != nil {
			return nil, err
		}
		times = append(times, took)
	}
	rate, tail, err := c.load(ctx, pathOf(namespace, "f0"), s.load)
	return figures{coldStart: median(times), warmRate: rate, warmTail: tail}, err
}

// timeColdStart calls before once all is ready for the call.
func (c *cluster) timeColdStart(ctx context.Context, namespace, name string, before func(context.Context) error) (float64, error) {
	if err := c.createFunction(ctx, namespace, name); err != nil {
		return 0, err
	}
	if err := c.awaitRoute(ctx, pathOf(namespace, name), 20*time.Millisecond); err != nil {
		return 0, err
	}
	ready := func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	}
	if err := await(ctx, "a full pool", 200*time.Millisecond, func(ctx context.Context) bool {
		pods, err := c.kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: "managed=true"})
		return err == nil && len(pods.Items) == poolSize &&
			!slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return !slices.ContainsFunc(pod.Status.Conditions, ready) })
	}); err != nil {
		return 0, err
	}
	if err := before(ctx); err != nil {
		return 0, err
	}
	began := time.Now()
	if status := c.status(ctx, http.MethodGet, pathOf(namespace, name)); status != http.StatusOK {
		return 0, fmt.Errorf("the cold call of %s got the status %d", name, status)
	}
	return milliseconds(began), nil
}

func inParallel(ctx context.Context, count int, work func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writersAtOnce)
	for i := range count {
		group.Go(func() error { return work(ctx, i) })
	}
	return group.Wait()
}

func (c *cluster) crowd(ctx context.Context, s settings) (figures, error) {
	name := func(i int) string { return fmt.Sprint("crowd-", i) }
	before, err := c.atRest(ctx, s.rest/4)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	if err := inParallel(ctx, s.tenants, func(ctx context.Context, i int) error { return c.createTenant(ctx, name(i), true) }); err != nil {
		return nil, err
	}
	for i := range s.tenants {
		if err := c.awaitRoute(ctx, pathOf(name(i), "f"), 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
	found := figures{arrival: time.Since(began).Seconds()}
	if c.contender != upstream {
		if err := c.awaitAllReady(ctx, s.tenants); err != nil {
			return nil, err
		}
		found[allReady] = time.Since(began).Seconds()
	}

	after, err := c.atRest(ctx, s.rest)
	if err != nil {
		return nil, err
	}
	found[idleMemory] = (after.memoryKiB - before.memoryKiB) / float64(s.tenants)
	found[idleRequests] = max(0, after.requestsPerMinute-before.requestsPerMinute) / float64(s.tenants)
	found[labelInCrowd], err = c.timeLabels(ctx, "late", s.samples)
	return found, err
}
