package pods

import (
	"context"
	"sync"
	"sync/atomic"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// Owner is the part of a tenant's handle that its balancers need.
type Owner interface {
	Name() string
	UID() types.UID
	Context() context.Context
	Go(func(context.Context)) bool
}

// Tenant matches one tenant's pods with its functions, whichever of the two is seen first.
type Tenant struct {
	fleet *Fleet
	owner Owner
	// waiting counts the requests that wait for a pod, and checks the recovery checks under way.
	waiting, checks atomic.Int64
	infos           podInfos

	mu sync.Mutex
	// balancers is by function, and watched holds the endpoints by function and pod.
	balancers map[types.UID]*Balancer
	watched   map[types.UID]map[types.UID]podstatus.Endpoint
	// watchedPods holds the UIDs of all pods that the watch shows. It needs no lock.
	watchedPods sync.Map
}

// Tenant starts with no pods and no functions.
func (f *Fleet) Tenant(owner Owner) *Tenant {
	return &Tenant{fleet: f, owner: owner, balancers: map[types.UID]*Balancer{}, watched: map[types.UID]map[types.UID]podstatus.Endpoint{}}
}

// Open returns the balancer of a new function. It must be closed.
func (t *Tenant) Open(fn *fv1.Function) *Balancer {
	t.mu.Lock()
	defer t.mu.Unlock()
	b := newBalancer(t, fn)
	t.balancers[fn.UID] = b
	for _, e := range t.watched[fn.UID] {
		b.podReady(e)
	}
	return b
}

// Close refuses the requests that wait in the balancer, and lets those under way finish.
func (t *Tenant) Close(b *Balancer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.balancers, b.uid)
	b.close()
}

// PodChanged is the handler of the tenant's pod watch. One pod can serve several functions.
func (t *Tenant) PodChanged(before, after *corev1.Pod) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if after != nil {
		t.watchedPods.Store(after.UID, true)
	} else {
		t.watchedPods.Delete(before.UID)
	}
	// The first is for an entry that ends with the endpoints below, and the second for one that begins with them.
	t.infos.noteFromTenantWatch(before, after)
	defer t.infos.noteFromTenantWatch(before, after)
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
		if b := t.balancers[e.Function]; b != nil {
			b.podReady(e)
		}
	}
	for _, e := range podstatus.Endpoints(before) {
		if stays[e.Function] {
			continue
		}
		delete(t.watched[e.Function], e.Pod)
		if len(t.watched[e.Function]) == 0 {
			delete(t.watched, e.Function)
		}
		if b := t.balancers[e.Function]; b != nil {
			b.podGone(e)
		}
	}
}

// Watches reports whether the tenant's watch shows the pod.
func (t *Tenant) Watches(pod types.UID) bool {
	_, shown := t.watchedPods.Load(pod)
	return shown
}

// othersOnPod returns the balancers of the other functions that the pod serves.
func (t *Tenant) othersOnPod(except *Balancer, pod types.UID) (others []*Balancer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for function, pods := range t.watched {
		_, served := pods[pod]
		if b := t.balancers[function]; served && b != nil && b != except {
			others = append(others, b)
		}
	}
	return others
}
