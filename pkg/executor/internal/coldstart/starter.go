package coldstart

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	fissionclient "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// maxWaitingRequests bounds one tenant's share of the executor.
const maxWaitingRequests = 1024

// errOvertaken says that a pod or a slot was taken between an attempt's snapshot and its acting on it.
var errOvertaken = errors.New("the snapshot is out of date")

// Config is what a [Starter] is made with.
type Config struct {
	Tenant  *tenancy.Tenant
	Store   *podstate.Store
	Wakeups *Wakeups
	// These clients and RateLimiter are the cold starts' own way to the API server, so that none waits behind the tenant's edits.
	Pods        coreclient.PodInterface
	Secrets     coreclient.SecretInterface
	ConfigMaps  coreclient.ConfigMapInterface
	Packages    fissionclient.PackageInterface
	RateLimiter process.RateLimiter
	// Watch returns once the informers that the function needs are running.
	Watch func(context.Context, *fv1.Function) error
	// Functions is the queue of the functions' reconciler.
	Functions *reconcile.Queue

	Master  keys.Source
	Objects *objects.Builder
	Metrics *metrics.Tenant
	Timings timing.Timings
	// Memory is what the cold starts of all tenants share, by the tenants' UIDs.
	Memory *fairshare.Budget[types.UID]
}

// Starter runs the cold starts of one tenant. It has no goroutine while there is none.
type Starter struct {
	Config
	// requests bounds the requests that wait.
	requests Limiter
	// starts bounds the cold starts under way.
	starts Limiter

	// mu lets one request decide at a time. Two that both found a pod lacking would otherwise start two.
	mu      sync.Mutex
	waiters waiters
}

// New returns a Starter with no limit on cold starts.
func New(cfg Config) *Starter {
	s := &Starter{Config: cfg}
	s.requests.SetLimit(maxWaitingRequests)
	return s
}

// SetLimit bounds the cold starts under way, unless limit is 0. Those beyond a lowered limit finish.
func (s *Starter) SetLimit(limit int) {
	if s.starts.SetLimit(limit) {
		s.Wakeups.WakeAll()
	}
}

// Ensure answers as [executorapi.Client.Ensure] describes.
func (s *Starter) Ensure(ctx context.Context, request executorapi.PodRequest) (endpoints []podstatus.Endpoint, err error) {
	pods, err := s.getPods(ctx, request, false)
	for _, p := range pods {
		endpoints = append(endpoints, p.Endpoint(request.Function.UID))
	}
	return endpoints, err
}

// Reserve holds room for one request on a pod, until release is called.
func (s *Starter) Reserve(ctx context.Context, request executorapi.PodRequest) (_ podstatus.Endpoint, release func(), _ error) {
	pods, err := s.getPods(ctx, request, true)
	if err != nil {
		return podstatus.Endpoint{}, nil, err
	}
	return pods[0].Endpoint(request.Function.UID), func() {
		s.Store.Pods.Release(pods[0].UID, time.Now())
		s.Functions.AddAfter(string(request.Function.UID), s.Timings.UnusedAfter)
	}, nil
}

// awaitFunction returns the function once our watch has shown the generation that the router has, or a later one.
func (s *Starter) awaitFunction(ctx context.Context, ref executorapi.Function, changed <-chan struct{}) (*fv1.Function, error) {
	timeout := time.NewTimer(s.Timings.CatchUp)
	defer timeout.Stop()
	for {
		fn := s.Store.Functions.Get(ref.UID)
		if fn != nil && fn.Generation >= ref.Generation {
			return fn, nil
		}
		if s.requests.Free() == 0 {
			return nil, tooManyRequests(ref.Namespace)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, errStopped
		case <-timeout.C:
			if fn == nil {
				return nil, notFound(ref)
			}
			return nil, unavailable("the executor has not seen the function's newest generation")
		}
	}
}

// join counts a request among those that wait, or refuses it. The caller must call [Starter.leave].
func (s *Starter) join(request executorapi.PodRequest, reserve bool) (*waiter, error) {
	if !s.requests.TryAcquire() {
		return nil, tooManyRequests(request.Function.Namespace)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w := &waiter{request: request, reserve: reserve, began: time.Now()}
	s.waiters.add(w)
	s.Store.Functions.AddWaiter(w.function(), w.began)
	return w, nil
}

func (s *Starter) leave(w *waiter) {
	defer s.requests.Release()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaitFirstPodLocked(w, "")
	if s.waiters.of(w.function()).waiters == 1 {
		s.endWakingLocked(w.function())
	}
	s.waiters.remove(w)
	s.Store.Functions.RemoveWaiter(w.function(), time.Now())
}

// attempt takes a snapshot, decides, and acts on the decision. The request is answered if that offers pods.
func (s *Starter) attempt(w *waiter, now time.Time) (decision, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot := s.Store.Function(w.function(), now)
	if snapshot.Function == nil {
		return decision{}, notFound(w.request.Function)
	}
	usable := snapshot.Usable()
	if len(usable) > 0 || snapshot.Revision.Pooled() {
		s.endWakingLocked(w.function())
	}
	current := situation{
		FunctionSnapshot: snapshot,
		usable:           usable,
		request:          w.request,
		now:              now,
		waited:           now.Sub(w.began),
		progress:         s.waiters.of(w.function()),
		freeSlots:        s.starts.Free(),
		maxStarts:        s.starts.Limit(),
	}
	if snapshot.Pool != nil {
		current.waitingForFirstPod = s.waiters.waitingForFirstPod(snapshot.Pool.Owner, w)
	}
	if source := fnspec.TakesPodsOf(snapshot.Function.Function); source != "" {
		current.transferable = snapshot.Transferable(s.Store.Function(source, now))
	}
	next := current.decide(w.reserve)

	s.awaitFirstPodLocked(w, next.awaitPool)
	if !s.beginStartsLocked(snapshot.Revision, next, now) || !s.handOut(w, next, now) {
		return decision{}, errOvertaken
	}
	return next, nil
}

// handOut has the store confirm that the offered pods still serve, and keep the reaper from them.
func (s *Starter) handOut(w *waiter, next decision, now time.Time) bool {
	switch {
	case len(next.offer) == 0:
		return true
	case w.reserve:
		return s.Store.Pods.Reserve(next.offer[0].UID, next.capacity, next.lastRequest, now)
	default:
		return s.Store.Pods.HandOut(next.offer, now)
	}
}

// beginStartsLocked begins the decision's starts, each but a transfer with a slot of the limiter, and reports whether it could begin all.
func (s *Starter) beginStartsLocked(r revision.Revision, next decision, now time.Time) bool {
	for _, planned := range next.starts {
		if planned.kind != transferPod && !s.starts.TryAcquire() {
			return false
		}
		switch planned.kind {
		case transferPod:
			if !s.Store.Pods.BeginTransfer(planned.pod.UID, podstate.OwnerOf(planned.pod), now) {
				return false
			}
			s.goTransferLocked(r, planned.pod)
		case claimPod:
			if !s.Store.Pods.Claim(planned.pod.UID, now) {
				s.releaseSlot()
				return false
			}
			s.goLocked(r, func(ctx context.Context) *problem.Problem { return s.startPod(ctx, r, &planned.pod) })
		case createPod:
			s.goLocked(r, func(ctx context.Context) *problem.Problem { return s.startPod(ctx, r, nil) })
		case loadSharedPod:
			s.goLocked(r, func(ctx context.Context) *problem.Problem { return s.loadShared(ctx, r, planned.pod) })
		case wakeDeployment:
			// The function's reconciler does the scaling. The slot is held until a pod serves, or nobody waits any more.
			s.waiters.setWaking(r.Function.UID, true)
			s.Store.Functions.SetWaking(r.Function.UID, true)
		}
	}
	return true
}

// goLocked runs one start in the background, and releases its slot afterwards.
func (s *Starter) goLocked(r revision.Revision, start func(context.Context) *problem.Problem) {
	function := r.Function.UID
	s.waiters.countStart(function, r.ID, 1)
	s.Metrics.StartBegan(function)
	s.Tenant.Go(func(ctx context.Context) {
		timeout := timing.SpecializationTimeout(r.Function)
		ctx, cancel := context.WithTimeoutCause(s.RateLimiter.Context(ctx), timeout, fmt.Errorf("the function did not start within %s", timeout))
		defer cancel()
		failed := start(ctx)

		// No request may see the start as over before it can see the failure, or it would begin another at once.
		s.mu.Lock()
		defer s.mu.Unlock()
		if failed != nil {
			s.Store.Functions.RecordFailure(function, r.ID, failed, time.Now())
			s.Metrics.StartFailed(function)
		}
		s.releaseSlot()
		s.endStartLocked(r)
	})
}

// goTransferLocked runs one transfer in the background. It is a pod on its way, but no cold start in the metrics.
func (s *Starter) goTransferLocked(r revision.Revision, p podstate.Pod) {
	s.waiters.countStart(r.Function.UID, r.ID, 1)
	s.Tenant.Go(func(ctx context.Context) {
		s.transfer(s.RateLimiter.Context(ctx), r, p)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.endStartLocked(r)
	})
}

func (s *Starter) endStartLocked(r revision.Revision) {
	s.waiters.countStart(r.Function.UID, r.ID, -1)
	s.Wakeups.Wake(r.Function.UID)
	s.Functions.Add(string(r.Function.UID))
}

func (s *Starter) endWakingLocked(function types.UID) {
	if s.waiters.of(function).waking {
		s.waiters.setWaking(function, false)
		s.Store.Functions.SetWaking(function, false)
		s.releaseSlot()
	}
}

func (s *Starter) releaseSlot() {
	if wasFull := s.starts.Release(); wasFull {
		s.Wakeups.WakeAll()
	}
}

// awaitFirstPodLocked notes from which pool the request waits for its function's first pod, or that it does from none.
func (s *Starter) awaitFirstPodLocked(w *waiter, pool types.UID) {
	if freed := s.waiters.setPool(w, pool); freed {
		// The pod that was held back for this function is free for the others.
		s.Wakeups.WakeAll()
	}
}
