package calls

import (
	"context"
	"sync/atomic"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/functions"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

const (
	// freshFor is how long calls go by what a replica has read of a tenant. A watch would cost idle tenants
	// memory, and could not say how far behind it is.
	freshFor    = 500 * time.Millisecond
	readTimeout = 5 * time.Second
)

// Settle returns once no replica goes by what it read before now. A change waits for this before it answers.
func Settle(ctx context.Context) {
	select {
	case <-time.After(freshFor):
	case <-ctx.Done():
	}
}

// target is a function as it is called.
type target struct {
	function, version string
	timeout           int
	methods           []string
}

// view is a tenant's functions as they were no earlier than at.
type view struct {
	at              time.Time
	byName, byRoute map[string]target
}

type viewer struct {
	last atomic.Pointer[view]
	// failed is when the last read failed, unless it succeeded.
	failed  atomic.Pointer[time.Time]
	reading chan struct{}
}

// lookup finds a target in a view.
type lookup func(*view) (target, bool)

// find goes by a view from since or later. One from before the call arrived is not trusted to lack the target.
func (c *Caller) find(ctx context.Context, t *tenants.Tenant, since, arrived time.Time, in lookup) (target, bool, error) {
	cached, _ := c.viewers.Get(t.UID)
	w, known := cached.(*viewer)
	if !known {
		w = &viewer{reading: make(chan struct{}, 1)}
		c.viewers.Add(t.UID, w)
	}
	// While the API server is down, warm functions go on answering, and no call waits for it to come back.
	if failed := w.failed.Load(); failed == nil || time.Since(*failed) > 2*readTimeout {
		_ = c.refresh(ctx, t, w, since)
	} else if time.Since(*failed) > freshFor && len(w.reading) == 0 {
		go func() { _ = c.refresh(ctx, t, w, since) }()
	}
	if last := w.last.Load(); last != nil {
		if found, ok := in(last); ok {
			return found, true, nil
		}
	}
	if err := c.refresh(ctx, t, w, arrived); err != nil {
		return target{}, false, err
	}
	found, ok := in(w.last.Load())
	return found, ok, nil
}

// refresh makes sure that the last view is from since or later.
func (c *Caller) refresh(ctx context.Context, t *tenants.Tenant, w *viewer, since time.Time) error {
	fresh := func() bool { v := w.last.Load(); return v != nil && !v.at.Before(since) }
	if fresh() {
		return nil
	}
	// Others may be waiting for this read, and a caller who leaves is no failure of the API server's.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	select {
	case w.reading <- struct{}{}:
		defer func() { <-w.reading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if fresh() {
		return nil
	}
	v, err := c.read(ctx, t)
	if err != nil {
		w.failed.Store(new(time.Now()))
		return err
	}
	w.last.Store(v)
	w.failed.Store(nil)
	return nil
}

func (c *Caller) read(ctx context.Context, t *tenants.Tenant) (*view, error) {
	v := &view{at: time.Now(), byName: map[string]target{}, byRoute: map[string]target{}}
	var fns *fv1.FunctionList
	var triggers *fv1.HTTPTriggerList
	all := metav1.ListOptions{}
	if err := reconcile.Together(
		func() (err error) { fns, err = c.fission.Functions(t.Name).List(ctx, all); return err },
		func() (err error) { triggers, err = c.fission.HTTPTriggers(t.Name).List(ctx, all); return err },
	); err != nil {
		return nil, err
	}
	for _, fn := range fns.Items {
		v.byName[fn.Name] = target{function: fn.Name, version: invoke.Version(fn.UID, fn.Generation), timeout: fn.Spec.FunctionTimeout}
	}
	for _, trigger := range triggers.Items {
		if found, ok := v.byName[trigger.Spec.FunctionReference.Name]; ok {
			found.methods = functions.Methods(&trigger)
			v.byName[found.function], v.byRoute[trigger.Spec.RelativeURL] = found, found
		}
	}
	return v, nil
}
