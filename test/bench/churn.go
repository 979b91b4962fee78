package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/yaml"
)

const (
	churnProfile = "bench-churn"
	profilesName = "fission-profiles"
	profilesKey  = "profiles.yaml"
	// maxFactor is by how much a bystander's cold start may slow down.
	maxFactor = 2
	// labelsPerSecond is well above what Fission can follow, and keeps the benchmark's own writes from being the load.
	labelsPerSecond = 100
	// profileEdits makes that phase long enough for a median. One edit is over after three or four cold starts.
	profileEdits = 5
)

// churn measures what a bystander notices while many tenants arrive, have their profile edited, and leave.
type churn struct {
	*cluster
	// run is in the names of this run's namespaces, so that it can be repeated on one cluster.
	run     string
	tenants *tenantWatch
	size    int
	// functions counts the bystander's, of which each cold start needs a new one.
	functions int
}

// phase is what was seen during one kind of work for all tenants.
type phase struct {
	name       string
	took       time.Duration
	coldStarts []float64
	errors     []string
	unready    []string
}

// runChurn uses the cluster that is up, and prints its findings. It returns an error for each aim that is missed.
func runChurn(ctx context.Context, s settings) (err error) {
	cluster, err := connect(ctx, "churn")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c := &churn{cluster: cluster, run: "churn-" + rand.String(4), size: s.tenants}
	c.tenants = watchTenants(ctx, c.kube, c.run)
	defer func() { err = errors.Join(err, c.cleanUp(context.WithoutCancel(ctx))) }()
	if err := c.prepare(ctx); err != nil {
		return err
	}

	calm := phase{name: "Calm"}
	for range s.samples {
		took, err := c.coldStart(ctx, awaitQuiet)
		if err != nil {
			return err
		}
		calm.coldStarts = append(calm.coldStarts, took)
	}
	phases := []phase{calm}
	for _, step := range []struct {
		name string
		work func(context.Context) error
	}{{"Labelled", c.arrive}, {"Their profile edited", c.editProfile}, {"Unlabelled", c.leave}} {
		found, err := c.observe(ctx, step.name, step.work)
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "  %s: %.1f s\n", found.name, found.took.Seconds())
		phases = append(phases, found)
	}
	reportChurn(c.size, phases)
	return checkChurn(phases[0], phases[1], phases[2], phases[3])
}

func (c *churn) name(i int) string { return fmt.Sprint(c.run, "-", i) }
func (c *churn) bystander() string { return c.run + "-bystander" }

// prepare makes the bystander, and the namespaces, which are no tenants yet.
func (c *churn) prepare(ctx context.Context) error {
	if err := c.setProfile(ctx, map[string]any{"quota": map[string]any{"pods": 10}}); err != nil {
		return err
	}
	if err := c.createNamespace(ctx, c.bystander(), true); err != nil {
		return err
	}
	if err := c.createEnvironment(ctx, c.bystander(), poolSize); err != nil {
		return err
	}
	return inParallel(ctx, c.size, func(ctx context.Context, i int) error {
		if err := c.createTenant(ctx, c.name(i), false); err != nil {
			return err
		}
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"fission.io/profile": %q}}}`, churnProfile)
		_, err := c.kube.CoreV1().Namespaces().Patch(ctx, c.name(i), types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
}

func (c *churn) cleanUp(ctx context.Context) error {
	names := []string{c.bystander()}
	for i := range c.size {
		names = append(names, c.name(i))
	}
	err := inParallel(ctx, len(names), func(ctx context.Context, i int) error {
		err := c.kube.CoreV1().Namespaces().Delete(ctx, names[i], metav1.DeleteOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
	return errors.Join(err, c.setProfile(ctx, nil))
}

// setProfile changes the tenants' profile, or removes it, and leaves the other profiles as they are.
func (c *churn) setProfile(ctx context.Context, fields map[string]any) error {
	client := c.kube.CoreV1().ConfigMaps(installNamespace)
	configMap, err := client.Get(ctx, profilesName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	var profiles map[string]any
	if err := yaml.Unmarshal([]byte(configMap.Data[profilesKey]), &profiles); err != nil {
		return err
	}
	profiles[churnProfile] = fields
	if fields == nil {
		delete(profiles, churnProfile)
	}
	text, err := yaml.Marshal(profiles)
	if err != nil {
		return err
	}
	// As Helm applies it, or its next upgrade would meet a conflict.
	edited := applycorev1.ConfigMap(profilesName, installNamespace).
		WithLabels(configMap.Labels).WithAnnotations(configMap.Annotations).WithData(map[string]string{profilesKey: string(text)})
	_, err = client.Apply(ctx, edited, metav1.ApplyOptions{FieldManager: "helm", Force: true})
	return err
}

func (c *churn) setLabels(ctx context.Context, on bool) error {
	pace := rate.NewLimiter(labelsPerSecond, 1)
	return inParallel(ctx, c.size, func(ctx context.Context, i int) error {
		if err := pace.Wait(ctx); err != nil {
			return err
		}
		return c.setLabel(ctx, c.name(i), on)
	})
}

func (c *churn) arrive(ctx context.Context) error {
	if err := c.setLabels(ctx, true); err != nil {
		return err
	}
	return await(ctx, "all tenants to be ready", 100*time.Millisecond, func(context.Context) bool { return c.tenants.count().ready == c.size+1 })
}

// editProfile makes one edit after another. Each changes every tenant's quota and LimitRange, and has its pool validated again.
func (c *churn) editProfile(ctx context.Context) error {
	for edit := range int64(profileEdits) {
		pods, memory := 20+edit, fmt.Sprint(128+edit, "Mi")
		if err := c.setProfile(ctx, map[string]any{
			"quota": map[string]any{"pods": pods}, "containers": map[string]any{"defaultLimits": map[string]any{"memory": memory}},
		}); err != nil {
			return err
		}
		changed := func(context.Context) bool { return c.tenants.withPodQuota(pods) == c.size }
		if err := await(ctx, "all quotas to be changed", 100*time.Millisecond, changed); err != nil {
			return err
		}
	}
	return nil
}

func (c *churn) leave(ctx context.Context) error {
	if err := c.setLabels(ctx, false); err != nil {
		return err
	}
	return await(ctx, "all tenants to be removed", 100*time.Millisecond, func(context.Context) bool { return c.tenants.count().withConditions == 1 })
}

// observe times the work, and meanwhile one of the bystander's cold starts after another.
func (c *churn) observe(ctx context.Context, name string, work func(context.Context) error) (found phase, err error) {
	if err := settle(ctx, lastingQuiet, 6*shortSettling); err != nil {
		return found, err
	}
	found.name = name
	began := time.Now()
	group, running := errgroup.WithContext(ctx)
	over := make(chan struct{})
	group.Go(func() error {
		defer close(over)
		err := work(running)
		found.took = time.Since(began)
		return err
	})
	group.Go(func() error {
		for {
			took, err := c.coldStart(running, func(ctx context.Context) error { return sleep(ctx, time.Second) })
			select {
			case <-over:
				// This one may have been timed after the work.
				return err
			default:
			}
			if err != nil {
				return err
			}
			found.coldStarts = append(found.coldStarts, took)
		}
	})
	if err := group.Wait(); err != nil {
		return found, err
	}
	found.unready = c.tenants.takeUnready()
	found.errors, err = c.loggedErrors(ctx, began)
	return found, err
}

// coldStart deletes its function afterwards, so that the bystander's pods do not add up.
func (c *churn) coldStart(ctx context.Context, before func(context.Context) error) (float64, error) {
	c.functions++
	name := fmt.Sprint("f", c.functions)
	took, err := c.timeColdStart(ctx, c.bystander(), name, before)
	if err != nil {
		return 0, err
	}
	return took, c.fission.CoreV1().Functions(c.bystander()).Delete(ctx, name, metav1.DeleteOptions{})
}

// loggedErrors returns the roles' lines at the level "error", and one for each container that has ended since.
func (c *churn) loggedErrors(ctx context.Context, since time.Time) (found []string, err error) {
	client := c.kube.CoreV1().Pods(installNamespace)
	pods, err := client.List(ctx, metav1.ListOptions{LabelSelector: "svc in (" + strings.Join(roles(), ",") + ")"})
	if err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		if slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
			ended := status.LastTerminationState.Terminated
			return ended != nil && ended.FinishedAt.After(since)
		}) {
			found = append(found, pod.Name+" restarted")
		}
		log, err := client.GetLogs(pod.Name, &corev1.PodLogOptions{SinceTime: &metav1.Time{Time: since}}).DoRaw(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading the log of %s: %w", pod.Name, err)
		}
		for line := range bytes.Lines(log) {
			if bytes.Contains(line, []byte(`"level":"error"`)) {
				found = append(found, pod.Name+": "+string(bytes.TrimSpace(line)))
			}
		}
	}
	return found, nil
}

func reportChurn(size int, phases []phase) {
	fmt.Printf("\n| %d tenants | Time (s) | Errors logged | Turned unready | Bystander's cold starts | p50 (ms) | Slowest (ms) |\n|%s\n", size, strings.Repeat("---|", 7))
	for i, p := range phases {
		work, typical, slowest := "| | ", "not measured", ""
		if i > 0 {
			work = fmt.Sprintf("%s | %d | %d", short(p.took.Seconds()), len(p.errors), len(p.unready))
		}
		if len(p.coldStarts) > 0 {
			typical = fmt.Sprintf("%s, %.2f×", short(median(p.coldStarts)), median(p.coldStarts)/median(phases[0].coldStarts))
			slowest = short(slices.Max(p.coldStarts))
		}
		fmt.Printf("| %s | %s | %d | %s | %s |\n", p.name, work, len(p.coldStarts), typical, slowest)
	}
}

// checkChurn names each aim that is missed.
func checkChurn(calm, arrival, edit, removal phase) error {
	var missed []error
	for _, p := range []phase{arrival, edit, removal} {
		if len(p.errors) > 0 {
			missed = append(missed, fmt.Errorf("%s: the roles logged %d errors, first %s", p.name, len(p.errors), p.errors[0]))
		}
		if len(p.unready) > 0 {
			missed = append(missed, fmt.Errorf("%s: %d tenants turned unready, first %s", p.name, len(p.unready), p.unready[0]))
		}
	}
	for _, p := range []phase{edit, removal} {
		if len(p.coldStarts) == 0 {
			missed = append(missed, fmt.Errorf("%s: it was over before a cold start was timed; use more tenants", p.name))
		} else if factor := median(p.coldStarts) / median(calm.coldStarts); factor > maxFactor {
			missed = append(missed, fmt.Errorf("%s: the bystander's cold start took %.2f times as long as in calm", p.name, factor))
		}
	}
	if removal.took > arrival.took {
		missed = append(missed, fmt.Errorf("removal took %.1f s, and onboarding %.1f s", removal.took.Seconds(), arrival.took.Seconds()))
	}
	return errors.Join(missed...)
}
