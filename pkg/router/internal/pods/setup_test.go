package pods

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

const functionUID = "function"

// world is a tenant with one function, and an executor that the test plays. Its clock is fake, and it dials nothing.
type world struct {
	*testing.T
	ctx      context.Context
	end      context.CancelFunc
	fleet    *Fleet
	tenant   *Tenant
	fn       *fv1.Function
	balancer *Balancer

	mu           sync.Mutex
	questions    []*question
	reports      []executorapi.Activity
	down         bool
	reservations int
}

// question is a call of Ensure or Reserve.
type question struct {
	executorapi.PodRequest
	ctx       context.Context
	done      chan struct{}
	endpoints []podstatus.Endpoint
	err       error
}

func inWorld(t *testing.T, spec fv1.FunctionSpec, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, fn: &fv1.Function{ObjectMeta: metav1.ObjectMeta{Name: "f", UID: functionUID, Generation: 1}, Spec: spec}}
		w.ctx, w.end = context.WithCancel(t.Context())
		w.fleet = NewFleet(w, Options{FunctionQueue: 20, TenantQueue: 30})
		w.tenant = w.fleet.Tenant(owner{w.ctx})
		w.balancer = w.tenant.Open(w.fn)
		defer w.tenant.Close(w.balancer)
		defer w.end()
		test(w)
	})
}

type owner struct{ ctx context.Context }

func (owner) Name() string               { return "team" }
func (owner) UID() types.UID             { return "team-uid" }
func (o owner) Context() context.Context { return o.ctx }

func (o owner) Go(work func(context.Context)) bool {
	go work(o.ctx)
	return true
}

func (w *world) Ensure(ctx context.Context, podRequest executorapi.PodRequest) ([]podstatus.Endpoint, error) {
	q := &question{PodRequest: podRequest, ctx: ctx, done: make(chan struct{})}
	w.mu.Lock()
	w.questions = append(w.questions, q)
	w.mu.Unlock()
	select {
	case <-q.done:
		return q.endpoints, q.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (w *world) Reserve(ctx context.Context, podRequest executorapi.PodRequest) (podstatus.Endpoint, func(), error) {
	endpoints, err := w.Ensure(ctx, podRequest)
	if err != nil {
		return podstatus.Endpoint{}, nil, err
	}
	w.locked(func() { w.reservations++ })
	return endpoints[0], func() { w.locked(func() { w.reservations-- }) }, nil
}

func (w *world) Report(_ context.Context, activity executorapi.Activity) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.down {
		return errors.New("down")
	}
	w.reports = append(w.reports, activity)
	return nil
}

func (w *world) locked(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// pass lets the fake clock run.
func (w *world) pass(length time.Duration) {
	time.Sleep(length)
	synctest.Wait()
}

func (w *world) asked() []*question {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.questions)
}

func (w *world) latest() *question {
	w.Helper()
	asked := w.asked()
	require.NotEmpty(w, asked)
	return asked[len(asked)-1]
}

func (q *question) answer(pods ...*corev1.Pod) {
	for _, pod := range pods {
		q.endpoints = append(q.endpoints, podstatus.Endpoints(pod)...)
	}
	close(q.done)
	synctest.Wait()
}

func (q *question) refuse(reason executorapi.Reason) {
	q.err = &executorapi.Error{Reason: reason, Hint: "the executor's hint"}
	q.answer()
}

func servedPod(name string, generation int) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{UID: types.UID(name), Labels: map[string]string{
			fv1.SERVED_LABEL: fv1.SERVED_VALUE, fv1.FUNCTION_UID: functionUID, fv1.FUNCTION_GENERATION: strconv.Itoa(generation),
		}},
		Status: corev1.PodStatus{PodIP: "127.0.0.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

// watch shows a pod through the watch.
func (w *world) watch(name string, generation int) *corev1.Pod {
	pod := servedPod(name, generation)
	w.tenant.PodChanged(nil, pod)
	return pod
}

func (w *world) update() {
	w.fn.Generation++
	w.balancer.Update(w.fn)
}

// request is a caller in the background.
type request struct {
	leave context.CancelFunc
	done  chan struct{}
	slot  Slot
	err   error
}

func (w *world) request() *request { return w.begin(w.balancer.Acquire) }

func (w *world) begin(acquire func(context.Context) (Slot, error)) *request {
	ctx, leave := context.WithCancel(w.Context())
	r := &request{leave: leave, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		r.slot, r.err = acquire(ctx)
	}()
	synctest.Wait()
	return r
}

// state is "waiting", the pod that the request has, or why it has none.
func (r *request) state() string {
	synctest.Wait()
	select {
	case <-r.done:
	default:
		return "waiting"
	}
	if refusal, ok := errors.AsType[*executorapi.Error](r.err); ok {
		return string(refusal.Reason)
	} else if r.err != nil {
		return r.err.Error()
	}
	return string(r.slot.endpoint.Pod)
}
