package functions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/fission/fission/pkg/fetcher"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

const (
	// podsMadeAtOnce paces a function without a pool: a burst is often over before its first pod is ready.
	podsMadeAtOnce = 3
	// faultyPodsInARow are put down to the pods, and replaced without a word. More fail the start.
	faultyPodsInARow = 3
)

// startPods begins as many of count starts as there are pods for now. The caller comes back for the rest, so
// that no start outlives the demand for it. It needs the lock.
func (t *tenant) startPods(f *function, v version, count int, starved bool) {
	env := v.env.Environment
	switch count = min(count, t.freeTurns()); {
	case count == 0:
	case v.shared():
		t.startShared(f, v)
	case objects.PoolSize(env) == 0, t.poolIsNotAdmitted(v.env):
		for range min(count, podsMadeAtOnce-f.starts[v.revision]) {
			t.start(f, v, func(ctx context.Context) *problem { return t.startNewPod(ctx, f, v, env) })
		}
	default:
		pods := t.available(v.env, v.credentials)
		spare := len(pods) - len(v.env.starved)
		if starved {
			spare = max(spare, 1)
		}
		for _, p := range pods[:max(0, min(count, spare, len(pods)))] {
			p.state, p.handingOver = starting, true
			object := p.Pod
			t.start(f, v, func(ctx context.Context) *problem { return t.startPoolPod(ctx, f, v, env, p, object) })
		}
	}
}

// poolIsNotAdmitted reports whether the pool is empty because its pods were refused. Its ReplicaSet then waits for
// up to a quarter of an hour, also after a quota has room again. It needs the lock.
func (t *tenant) poolIsNotAdmitted(env *environment) bool {
	found := t.poolProblem(env)
	return env.invalid == nil && found != nil && found.reason == reasonNotAdmitted &&
		!slices.ContainsFunc(t.pods.of(env.UID), func(p *pod) bool { return !podstatus.Ended(p.Pod) })
}

// start runs one cold start, which goes on if its callers leave. It needs the lock.
func (t *tenant) start(f *function, v version, attempt func(context.Context) *problem) {
	f.starts[v.revision]++
	t.turns++
	t.Metrics.coldStarts.WithLabelValues(f.Namespace, f.Name).Inc()
	t.handle.Go(func(ctx context.Context) {
		timeout := specializationTimeout(v.fn)
		ctx, cancel := context.WithTimeoutCause(t.startAllowance.Context(ctx), timeout, fmt.Errorf("the function did not start within %s", timeout))
		defer cancel()
		failed := attempt(ctx)
		t.change(func() {
			t.endTurn()
			if f.starts[v.revision]--; f.starts[v.revision] == 0 {
				delete(f.starts, v.revision)
			}
			if failed != nil {
				t.fail(f, v.revision, failed)
			}
		})
		t.functionQueue.Add(string(v.fn.UID))
	})
}

func (t *tenant) startPoolPod(ctx context.Context, f *function, v version, env *fv1.Environment, p *pod, object *corev1.Pod) *problem {
	claimed, err := t.claim(ctx, object, v)
	if err != nil {
		// Whether the claim was made is not always known, so the pod cannot go back.
		t.change(func() { p.state, p.handingOver = max(p.state, broken), false })
		t.environmentQueue.Add(string(env.UID))
		if apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
			return nil
		}
		return &problem{reason: "ClaimFailed", message: err.Error(), hint: "no pod could be claimed"}
	}
	t.change(func() { t.pods.written(claimed) })
	loading := make(chan struct{})
	defer close(loading)
	t.handOverAfter(loading, p, claimed, v.fn)
	return t.load(ctx, f, v, env, p, claimed)
}

func (t *tenant) startNewPod(ctx context.Context, f *function, v version, env *fv1.Environment) *problem {
	wanted, err := t.Objects.ClaimedPod(v.fn, env, v.credentials, v.revision, v.policy)
	if err != nil {
		return invalid(err)
	}
	created, err := t.writeOnce(ctx, wanted.Name, v, func(ctx context.Context) (*corev1.Pod, error) {
		return t.Kube.CoreV1().Pods(t.namespace).Create(ctx, wanted, metav1.CreateOptions{})
	})
	if verdict := refused(err); verdict != nil {
		verdict.patience = 0
		return verdict
	} else if err != nil {
		return startFailed(err)
	}
	trimPod(created)
	var p *pod
	t.change(func() {
		p = t.pods.put(created)
		p.state = starting
	})

	ready, failed := t.awaitReady(ctx, p)
	if failed != nil {
		t.change(func() { p.state = max(p.state, broken) })
		return failed
	}
	return t.load(ctx, f, v, env, p, ready)
}

func (t *tenant) awaitReady(ctx context.Context, p *pod) (*corev1.Pod, *problem) {
	for {
		var object *corev1.Pod
		var gone bool
		var changed <-chan struct{}
		t.locked(func() { object, gone, changed = p.Pod, p.leaving(), t.nextChange() })
		switch stuck := podTrouble(object); {
		case gone:
			return nil, startFailed(fmt.Errorf("pod %s ended before it was ready: %s", object.Name, object.Status.Message))
		case stuck != nil && stuck.patience != unbounded:
			stuck.patience = 0
			return nil, stuck
		case podstatus.Reachable(object):
			return object, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			failed := cmp.Or(podTrouble(object), startFailed(context.Cause(ctx)))
			failed.patience = 0
			return nil, failed
		}
	}
}

// load specializes a claimed pod. One that failed is never tried again: it may hold half of the code.
func (t *tenant) load(ctx context.Context, f *function, v version, env *fv1.Environment, p *pod, object *corev1.Pod) (failed *problem) {
	err := t.specialize(ctx, object, t.Objects.SpecializeRequest(v.fn, env))
	refusal, answered := errors.AsType[*podclient.StatusError](err)
	podsFault := ctx.Err() == nil && (!answered || refusal.Status == http.StatusUnauthorized)
	t.change(func() {
		if err == nil {
			p.state, p.specialized, p.lastUsed = max(p.state, loaded), time.Now(), time.Now()
			f.failure, f.faultyPods = nil, 0
			return
		}
		p.state = max(p.state, broken)
		if f.faultyPods++; !podsFault || f.faultyPods > faultyPodsInARow {
			failed = startFailed(err)
		}
	})
	return failed
}

func (t *tenant) specialize(ctx context.Context, object *corev1.Pod, request *fetcher.FunctionSpecializeRequest) error {
	key := t.Master.Now().Tenant(hmac.ServiceFetcher, t.namespace, t.handle.UID())
	err := t.retryWhileStorageIsAway(ctx, func() error {
		return podclient.CallFetcher(ctx, key, object.Status.PodIP, "/specialize", request, nil)
	})
	if err == nil {
		t.coldStarts.Inc()
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
