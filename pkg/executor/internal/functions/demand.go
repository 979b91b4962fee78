package functions

import (
	"context"
	"fmt"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

const (
	// mostWaitingDemands bounds one tenant's share of the executor.
	mostWaitingDemands = 1024
	// catchUpPatience is how long a router's watch may be ahead of ours.
	catchUpPatience = 5 * time.Second
)

var errStopped = unavailable("the executor stopped serving the namespace")

// attempt tries to meet a demand, under the lock. It is repeated after each change until it is done, or has
// waited for longer than its obstacle deserves.
type attempt func(f *function, v version, waited time.Duration) outcome

type outcome struct {
	done     bool
	obstacle *problem
	// starved says that the function waits for its first pod from the pool.
	starved bool
	// retryIn, if positive, repeats the attempt even if nothing changes.
	retryIn time.Duration
}

// await repeats try until it is done.
func (t *tenant) await(ctx context.Context, demand executorapi.PodRequest, lease bool, try attempt) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.handle.Context(), cancel)()
	ctx, served := t.handle.Expedite(ctx)
	defer served()

	f, fn, err := t.admit(ctx, demand.Function, lease)
	if err != nil {
		return err
	}
	began, timeout := time.Now(), specializationTimeout(fn)
	var starvedIn *environment
	defer func() {
		leave := t.locked
		if starvedIn != nil {
			// The pool's pod that was kept for this demand is free for the others.
			leave = t.change
		}
		leave(func() { t.release(f, lease, starvedIn) })
	}()
	workloads := deployedFunctions
	if pooled(fn) {
		workloads = pools
	}
	if err := t.watchFor(ctx, fn, workloads); err != nil {
		return unavailable(err.Error())
	}
	t.verify(ctx, demand)

	for {
		var result outcome
		var changed <-chan struct{}
		var gone bool
		t.locked(func() {
			starvedIn.feed(f)
			starvedIn = nil
			if gone = t.functions[f.UID] != f; gone {
				return
			}
			v := t.resolve(f)
			if result = try(f, v, time.Since(began)); result.starved {
				starvedIn = v.env
				starvedIn.starved[f.UID]++
			}
			changed = t.nextChange()
		})
		switch {
		case gone:
			return notFound(demand.Function)
		case result.done:
			return nil
		case t.handle.Context().Err() != nil:
			// The starts that this cut short are no failure of the function's: the next leader will serve it.
			return errStopped
		}

		limit := timeout
		if result.obstacle != nil {
			limit = min(limit, result.obstacle.patience)
		}
		left := limit - time.Since(began)
		if left <= 0 {
			return refusal(result.obstacle, timeout)
		}
		if result.retryIn > 0 {
			left = min(left, result.retryIn)
		}
		select {
		case <-changed:
		case <-time.After(left):
		case <-ctx.Done():
			return errStopped
		}
	}
}

// admit waits until we know the function as well as the router does, and counts the demand in.
func (t *tenant) admit(ctx context.Context, ref executorapi.Function, lease bool) (f *function, fn *fv1.Function, err error) {
	giveUp := time.NewTimer(catchUpPatience)
	defer giveUp.Stop()
	for {
		var changed <-chan struct{}
		t.locked(func() {
			switch f = t.functions[ref.UID]; {
			case t.waiting >= mostWaitingDemands:
				err = &executorapi.Error{
					Reason:  executorapi.CapacityExceeded,
					Message: fmt.Sprintf("%d demands of namespace %s are waiting already", mostWaitingDemands, t.namespace),
					Hint:    fmt.Sprintf("the limit of %d waiting cold starts is reached", mostWaitingDemands),
				}
			case f != nil && f.Generation >= ref.Generation:
				fn = f.Function
				t.count(f, lease, 1)
			default:
				changed = t.nextChange()
			}
		})
		if changed == nil {
			return f, fn, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, nil, errStopped
		case <-giveUp.C:
			if f == nil {
				return nil, nil, notFound(ref)
			}
			return nil, nil, unavailable("the executor has not seen the function's newest generation")
		}
	}
}

func (t *tenant) release(f *function, lease bool, starvedIn *environment) {
	starvedIn.feed(f)
	t.count(f, lease, -1)
}

func (t *tenant) count(f *function, lease bool, change int) {
	t.waiting += change
	f.demands += change
	if lease {
		f.leaseDemands += change
	}
	if f.demands == 0 {
		t.endWaking(f)
	}
	t.markActive(f, time.Now())
	if !pooled(f.Function) {
		// Its reconciler does the scaling.
		t.functionQueue.Add(string(f.UID))
	}
}

// feed takes one of the function's demands off the starved ones. The environment may be nil.
func (env *environment) feed(f *function) {
	if env == nil {
		return
	}
	if env.starved[f.UID]--; env.starved[f.UID] == 0 {
		delete(env.starved, f.UID)
	}
}

func refusal(obstacle *problem, timeout time.Duration) *executorapi.Error {
	switch {
	case obstacle == nil:
		message := fmt.Sprintf("no pod was ready within %s", timeout)
		return &executorapi.Error{Reason: executorapi.SpecializationFailed, Message: message, Hint: message}
	case obstacle.reason == reasonAtCapacity:
		return &executorapi.Error{Reason: executorapi.CapacityExceeded, Message: obstacle.message, Hint: obstacle.hint}
	default:
		return &executorapi.Error{Reason: executorapi.SpecializationFailed, Message: obstacle.message, Hint: obstacle.hint}
	}
}

func unavailable(message string) *executorapi.Error {
	return &executorapi.Error{Reason: executorapi.Unavailable, Message: message}
}

func notFound(ref executorapi.Function) *executorapi.Error {
	return &executorapi.Error{Reason: executorapi.NotFound, Message: fmt.Sprintf("function %s/%s does not exist", ref.Namespace, ref.Name)}
}
