// Package pods gives each request a pod of its function: at once if one has room, and otherwise after a wait
// in which the executor is asked for more. It knows the pods from the tenants' watches, holds the connections
// to them, and tells the executor which are in use.
package pods

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// Executor is what [executorapi.Client] does.
type Executor interface {
	Ensure(context.Context, executorapi.PodRequest) ([]podstatus.Endpoint, error)
	Reserve(context.Context, executorapi.PodRequest) (endpoint podstatus.Endpoint, release func(), err error)
	Report(context.Context, executorapi.Activity) error
}

// Options are the same for all tenants.
type Options struct {
	// Name tells the executor which replica reports. It should outlast a restart, and is random if empty.
	Name             string
	KeepAlive        time.Duration
	DisableKeepAlive bool
	// IdleConnections are kept to each pod.
	IdleConnections int
	// FunctionQueue and TenantQueue limit the requests that wait for a pod.
	FunctionQueue, TenantQueue int
}

// Fleet is what the pools of all tenants share.
type Fleet struct {
	executor Executor
	options  Options

	mu sync.Mutex
	// active holds the pools with something to report, and stuck the pods to be replaced.
	active []*Balancer
	stuck  []executorapi.FunctionActivity
}

// NewFleet returns a fleet whose [Fleet.ReportActivity] must be run.
func NewFleet(executor Executor, options Options) *Fleet {
	options.Name = cmp.Or(options.Name, rand.Text())
	return &Fleet{executor: executor, options: options}
}

// Owner is the part of a tenant's handle that its pools need.
type Owner interface {
	Name() string
	UID() types.UID
	Context() context.Context
	Go(func(context.Context)) bool
}

// Tenant matches one tenant's pods with its functions, whichever of the two is seen first.
type Tenant struct {
	fleet   *Fleet
	owner   Owner
	waiting atomic.Int64
	// checks counts the recovery checks under way.
	checks atomic.Int64

	mu        sync.Mutex
	balancers map[types.UID]*Balancer
	// watched holds the endpoints by function and pod.
	watched map[types.UID]map[types.UID]podstatus.Endpoint
}

// Tenant starts with no pods and no functions.
func (f *Fleet) Tenant(owner Owner) *Tenant {
	return &Tenant{fleet: f, owner: owner, balancers: map[types.UID]*Balancer{}, watched: map[types.UID]map[types.UID]podstatus.Endpoint{}}
}

// Open returns the pool of a new function. It must be closed.
func (t *Tenant) Open(fn *fv1.Function) *Balancer {
	t.mu.Lock()
	defer t.mu.Unlock()
	balancer := newBalancer(t, fn)
	t.balancers[fn.UID] = balancer
	for _, known := range t.watched[fn.UID] {
		balancer.confirm(known)
	}
	return balancer
}

// Close refuses the requests that wait for the pool, and lets those under way finish.
func (t *Tenant) Close(balancer *Balancer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.balancers, balancer.uid)
	balancer.close()
}

// PodChanged is the handler of the tenant's pod watch.
func (t *Tenant) PodChanged(before, after *corev1.Pod) {
	t.mu.Lock()
	defer t.mu.Unlock()
	stays := map[types.UID]bool{}
	for _, e := range podstatus.Endpoints(after) {
		stays[e.Function] = true
		if t.watched[e.Function][e.Pod] == e {
			continue
		}
		if t.watched[e.Function] == nil {
			t.watched[e.Function] = map[types.UID]podstatus.Endpoint{}
		}
		t.watched[e.Function][e.Pod] = e
		if balancer := t.balancers[e.Function]; balancer != nil {
			balancer.confirm(e)
		}
	}
	for _, e := range podstatus.Endpoints(before) {
		if stays[e.Function] {
			continue
		}
		if delete(t.watched[e.Function], e.Pod); len(t.watched[e.Function]) == 0 {
			delete(t.watched, e.Function)
		}
		if balancer := t.balancers[e.Function]; balancer != nil {
			balancer.depart(e)
		}
	}
}
