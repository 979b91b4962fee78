package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
)

const (
	// quietShare of the machine's processors' time is idle once the last step's work is done.
	quietShare = 0.6
	// The first of each pair is for a single sample, and the second for the end of a crowd's arrival.
	quietWindow, lastingQuiet   = 250 * time.Millisecond, 3 * time.Second
	shortSettling, longSettling = 5 * time.Second, 2 * time.Minute
)

// awaitQuiet keeps the tail of one step out of the next one's time.
func awaitQuiet(ctx context.Context) error { return settle(ctx, quietWindow, shortSettling) }

// settle gives up in the end, since stock Fission never comes to rest beside a thousand tenants.
func settle(ctx context.Context, window, timeout time.Duration) error {
	machine, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	for giveUp := time.Now().Add(timeout); time.Now().Before(giveUp); {
		before, err := machine.Stat()
		if err != nil {
			return err
		}
		if err := sleep(ctx, window); err != nil {
			return err
		}
		after, err := machine.Stat()
		if err != nil || after.CPUTotal.Idle-before.CPUTotal.Idle >= quietShare*window.Seconds()*float64(len(after.CPU)) {
			return err
		}
	}
	fmt.Fprintf(os.Stderr, "  (the machine was not quiet within %s)\n", timeout)
	return nil
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// footprint is what the cluster costs while nobody uses it.
type footprint struct{ memoryKiB, requestsPerMinute float64 }

func (c *cluster) atRest(ctx context.Context, length time.Duration) (found footprint, err error) {
	if err := settle(ctx, lastingQuiet, longSettling); err != nil {
		return found, err
	}
	before, err := c.apiRequests(ctx)
	if err != nil {
		return found, err
	}
	if err := sleep(ctx, length); err != nil {
		return found, err
	}
	after, err := c.apiRequests(ctx)
	if err != nil {
		return found, err
	}
	found.requestsPerMinute = (after - before) / length.Minutes()
	memory, err := memoryByRole()
	for _, miB := range memory {
		found.memoryKiB += miB * 1024
	}
	return found, err
}

// apiRequests counts those of all clients, but for watches and Leases.
func (c *cluster) apiRequests(ctx context.Context) (count float64, err error) {
	families, err := c.apiServerMetrics(ctx)
	for _, series := range families["apiserver_request_total"].GetMetric() {
		if !slices.ContainsFunc(series.GetLabel(), func(label *dto.LabelPair) bool { return label.GetValue() == "WATCH" || label.GetValue() == "leases" }) {
			count += series.GetCounter().GetValue()
		}
	}
	return count, err
}

func (c *cluster) apiServerMetrics(ctx context.Context) (map[string]*dto.MetricFamily, error) {
	text, err := c.kube.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(bytes.NewReader(text))
}

// apiServerSum adds up the gauges and counters of those names.
func (c *cluster) apiServerSum(ctx context.Context, names ...string) (sum float64, err error) {
	families, err := c.apiServerMetrics(ctx)
	for _, name := range names {
		for _, series := range families[name].GetMetric() {
			sum += series.GetGauge().GetValue() + series.GetCounter().GetValue()
		}
	}
	return sum, err
}

// memoryByRole is the resident memory in MiB, without the pages of the program. The node shares our process table.
func memoryByRole() (map[string]float64, error) {
	processes, err := procfs.AllProcs()
	found := map[string]float64{}
	for _, process := range processes {
		// A process that has ended holds nothing.
		if status, err := process.NewStatus(); err == nil && status.Name == "fission-bundle" {
			variables, _ := process.Environ()
			var role string
			for _, variable := range variables {
				if pod, ok := strings.CutPrefix(variable, "HOSTNAME="); ok {
					role, _, _ = strings.Cut(pod, "-")
				}
			}
			found[role] += float64(status.RssAnon) / (1 << 20)
		}
	}
	return found, err
}
