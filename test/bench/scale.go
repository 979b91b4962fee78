package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	installNamespace = "fission"
	// writtenAhead keeps the writers from running far ahead of the executor, which would only fill its queue.
	writtenAhead = 1000
	restarts     = 3
	plotFile     = "doc/scale.svg"
)

// roles are those that follow the tenants.
func roles() []string { return role.Names(role.Core, role.Trigger) }

// size is what was measured with so many tenants.
type size struct {
	Tenants                     int
	RestartSeconds, LabelMillis float64
	// MiB is by role.
	MiB map[string]float64
}

func (s size) totalMiB() (total float64) {
	for _, name := range roles() {
		total += s.MiB[name]
	}
	return total
}

// grow fills the cluster up to each of the sizes in turn. The tenants whose labels are timed count towards the next.
func (c *cluster) grow(ctx context.Context, s settings) (found []size, err error) {
	// The namespace "default" is a tenant from the start, even if the router has yet to say so.
	have := max(1, c.active(ctx, "router"))
	for _, want := range s.sizes {
		for have < want {
			batch := min(want-have, writtenAhead)
			if err := inParallel(ctx, batch, func(ctx context.Context, i int) error { return c.createTenant(ctx, fmt.Sprint("crowd-", have+i), true) }); err != nil {
				return nil, err
			}
			have += batch
			if err := c.awaitActive(ctx, have); err != nil {
				return nil, err
			}
			fmt.Fprintf(os.Stderr, "  %d tenants are active\n", have)
		}
		at, err := c.measureSize(ctx, have, s)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(os.Stderr, "  %+v\n", at)
		found, have = append(found, at), have+s.samples
	}
	return found, nil
}

func (c *cluster) measureSize(ctx context.Context, tenants int, s settings) (at size, err error) {
	at.Tenants = tenants
	if err := c.awaitAllReady(ctx, tenants); err != nil {
		return at, err
	}
	var seconds []float64
	for range restarts {
		took, err := c.timeRestart(ctx, tenants)
		if err != nil {
			return at, err
		}
		seconds = append(seconds, took)
		if err := settle(ctx, lastingQuiet, longSettling); err != nil {
			return at, err
		}
	}
	fmt.Fprintf(os.Stderr, "  restarts took %.1f s\n", seconds)
	at.RestartSeconds = median(seconds)
	if err := sleep(ctx, s.rest); err != nil {
		return at, err
	}
	at.MiB, err = memoryByRole()
	if err != nil {
		return at, err
	}
	at.LabelMillis, err = c.timeLabels(ctx, fmt.Sprint("beside-", tenants), s.samples)
	return at, err
}

// timeRestart stops all roles, and times from when they are wanted again until each serves every tenant.
func (c *cluster) timeRestart(ctx context.Context, tenants int) (seconds float64, err error) {
	scale := func(replicas int) error {
		return inParallel(ctx, len(roles()), func(ctx context.Context, i int) error {
			patch := fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)
			_, err := c.kube.AppsV1().Deployments(installNamespace).Patch(ctx, roles()[i], types.MergePatchType, patch, metav1.PatchOptions{})
			return err
		})
	}
	if err := scale(0); err != nil {
		return 0, err
	}
	if err := await(ctx, "the roles to stop", 200*time.Millisecond, func(ctx context.Context) bool {
		pods, err := c.kube.CoreV1().Pods(installNamespace).List(ctx, metav1.ListOptions{LabelSelector: "svc in (" + strings.Join(roles(), ",") + ")"})
		return err == nil && len(pods.Items) == 0
	}); err != nil {
		return 0, err
	}
	if err := awaitQuiet(ctx); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := scale(1); err != nil {
		return 0, err
	}
	if err := c.awaitActive(ctx, tenants); err != nil {
		return 0, err
	}
	seconds = time.Since(began).Seconds()
	return seconds, c.awaitRoute(ctx, pathOf("crowd-1", "f"), 100*time.Millisecond)
}

// awaitActive asks each role itself, since the conditions on the Namespaces outlast a restart.
func (c *cluster) awaitActive(ctx context.Context, tenants int) error {
	interval := 100*time.Millisecond + time.Duration(tenants)*50*time.Microsecond
	for _, name := range roles() {
		if err := await(ctx, "all tenants in the "+name, interval, func(ctx context.Context) bool { return c.active(ctx, name) == tenants }); err != nil {
			return err
		}
	}
	return nil
}

// active is 0 if the role does not answer.
func (c *cluster) active(ctx context.Context, roleName string) int {
	pods, err := c.kube.CoreV1().Pods(installNamespace).List(ctx, metav1.ListOptions{LabelSelector: "svc=" + roleName})
	if err != nil || len(pods.Items) != 1 || pods.Items[0].Status.PodIP == "" {
		return 0
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(pods.Items[0].Status.PodIP, "8080")+"/metrics", nil)
	if err != nil {
		return 0
	}
	response, err := c.client.Do(request)
	if err != nil {
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, _ := parser.TextToMetricFamilies(response.Body)
	for _, series := range families["fission_tenants"].GetMetric() {
		if series.GetLabel()[0].GetValue() == string(tenancy.PhaseActive) {
			return int(series.GetGauge().GetValue())
		}
	}
	return 0
}

func reportSizes(ctx context.Context, sizes []size) error {
	var points strings.Builder
	fmt.Printf("\n| Tenants | Restart until all are active (s) | One more, label to route, p50 (ms) | Memory (MiB) | %s |\n|%s\n",
		strings.Join(roles(), " | "), strings.Repeat("---|", 4+len(roles())))
	for _, s := range sizes {
		fmt.Printf("| %d | %s | %s | %s |", s.Tenants, short(s.RestartSeconds), short(s.LabelMillis), short(s.totalMiB()))
		for _, name := range roles() {
			fmt.Printf(" %.0f |", s.MiB[name])
		}
		fmt.Println()
		fmt.Fprintln(&points, s.Tenants, s.RestartSeconds, s.totalMiB(), s.LabelMillis)
	}
	plot := exec.CommandContext(ctx, "gnuplot", "-", "test/bench/scale.gnuplot")
	plot.Stdin = strings.NewReader(fmt.Sprintf("set output %q\n$points << END\n%sEND\n", plotFile, &points))
	if output, err := plot.CombinedOutput(); err != nil {
		return fmt.Errorf("drawing %s: %w\n%s", plotFile, err, output)
	}
	return nil
}
