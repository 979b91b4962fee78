package pods

import (
	"cmp"
	"container/list"
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

const (
	// confirmTimeout is how long a pod is used on the executor's word alone.
	confirmTimeout = 2 * time.Second
	// tombstoneTTL is how long an answer of the executor cannot bring back a pod that the watch saw leave.
	tombstoneTTL = time.Minute

	// A start gets at least minStartSeconds seconds, and startMarginSeconds more for the executor to say why it failed.
	minStartSeconds    = 120
	startMarginSeconds = 10
)

// Balancer is the pods of one function, and the requests that wait for them.
type Balancer struct {
	tenant *Tenant
	uid    types.UID
	life   context.Context
	end    context.CancelFunc

	mu         sync.Mutex
	spec       spec
	endpoints  map[types.UID]*endpoint
	tombstones map[podstatus.Endpoint]time.Time
	// unresponsive counts, by pod, the recovery checks that keep requests from it.
	unresponsive map[types.UID]int
	// usable holds the endpoints that may get a request now, and turn spreads ties among them.
	usable []*endpoint
	turn   int
	// outdated is set while all pods are of an older version. They are held back until the executor has been
	// asked about the generation, which is then vetted.
	outdated bool
	vetted   int64

	waiters list.List
	leasing int
	// fullSince is when it became clear that no further pod is coming.
	fullSince time.Time
	search    search

	alarm   *time.Timer
	alarmAt time.Time

	active []*endpoint
}

// spec is what a pool needs of its Function.
type spec struct {
	executorapi.Function
	deployed, needsReservation bool
	// newestOnly holds outdated pods back for good.
	newestOnly     bool
	slots, maxPods int
	waitTimeout    time.Duration
	callLimit      time.Duration
	streams        bool
}

func newBalancer(t *Tenant, fn *fv1.Function) *Balancer {
	p := &Balancer{tenant: t, uid: fn.UID, endpoints: map[types.UID]*endpoint{}}
	p.life, p.end = context.WithCancel(t.owner.Context())
	p.Update(fn)
	return p
}

// Update takes a new version of the function.
func (p *Balancer) Update(fn *fv1.Function) {
	start := min(max(fn.Spec.InvokeStrategy.ExecutionStrategy.SpecializationTimeout, minStartSeconds), math.MaxInt32)
	p.mu.Lock()
	defer p.mu.Unlock()
	if fn.Generation != p.spec.Generation {
		p.search.hurry()
	}
	p.spec = spec{
		Function: executorapi.Function{
			Namespace: p.tenant.owner.Name(), NamespaceUID: p.tenant.owner.UID(),
			Name: fn.Name, UID: fn.UID, Generation: fn.Generation,
		},
		deployed:         fnspec.ExecutorType(fn) != fv1.ExecutorTypePoolmgr,
		needsReservation: executorapi.NeedsReservation(fn),
		newestOnly:       fnspec.NewestOnly(fn),
		slots:            max(fn.Spec.RequestsPerPod, 1),
		maxPods:          cmp.Or(max(fn.Spec.Concurrency, 0), fv1.DefaultConcurrency),
		waitTimeout:      time.Duration(start+startMarginSeconds) * time.Second,
		callLimit:        fnspec.CallLimit(fn),
		streams:          fn.Spec.Streaming != nil,
	}
	p.review(time.Now())
}

func (p *Balancer) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end()
	p.refuseAll(gone())
	for _, e := range p.endpoints {
		p.drop(e)
	}
	p.usable = nil
	if p.alarm != nil {
		p.alarm.Stop()
	}
}

// confirm takes an endpoint from the watch.
func (p *Balancer) confirm(known podstatus.Endpoint) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.tombstones, known)
	if e := p.endpoints[known.Pod]; e != nil && e.Address != known.Address {
		p.drop(e)
	}
	p.learn(known).unconfirmedUntil = time.Time{}
	p.review(time.Now())
}

// depart takes the watch's word that an endpoint is gone.
func (p *Balancer) depart(known podstatus.Endpoint) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.tombstones == nil {
		p.tombstones = map[podstatus.Endpoint]time.Time{}
	}
	maps.DeleteFunc(p.tombstones, func(_ podstatus.Endpoint, at time.Time) bool { return now.Sub(at) > tombstoneTTL })
	p.tombstones[known] = now
	if e := p.endpoints[known.Pod]; e != nil {
		p.drop(e)
	}
	p.review(now)
}

// offer takes an endpoint from the executor, which is usually a moment ahead of the watch.
func (p *Balancer) offer(known podstatus.Endpoint, now time.Time) {
	if at, left := p.tombstones[known]; left && now.Sub(at) <= tombstoneTTL || known.Function != p.uid {
		return
	}
	old := p.endpoints[known.Pod]
	if e := p.learn(known); old == nil || !e.unconfirmedUntil.IsZero() {
		e.unconfirmedUntil = now.Add(confirmTimeout)
	}
}

func (p *Balancer) learn(known podstatus.Endpoint) *endpoint {
	e := p.endpoints[known.Pod]
	if e == nil {
		e = newEndpoint(known, &p.tenant.fleet.options)
		p.endpoints[known.Pod] = e
	}
	// The pod of an infinite environment loads one generation after another.
	e.Generation = max(e.Generation, known.Generation)
	return e
}

func (p *Balancer) drop(e *endpoint) {
	delete(p.endpoints, e.Pod)
	e.retire()
	p.search.hurry()
}

// version ranks an endpoint's generation. A Deployment's pods are current if the function still has one.
func (p *Balancer) version(generation int64) int64 {
	if p.spec.deployed && generation == 0 {
		return math.MaxInt64
	}
	if p.spec.deployed {
		return min(generation, p.spec.Generation-1)
	}
	return generation
}

// review follows any change but a request's coming or going.
func (p *Balancer) review(now time.Time) {
	p.survey(now)
	p.serve(now)
}

// survey works out which endpoints are usable.
func (p *Balancer) survey(now time.Time) {
	newest := int64(-1)
	for _, e := range p.endpoints {
		if !e.unconfirmedUntil.IsZero() {
			if !now.Before(e.unconfirmedUntil) {
				if e.load() == 0 {
					p.drop(e)
					continue
				}
				e.unconfirmedUntil = now.Add(confirmTimeout / 4)
			}
			p.wakeAt(e.unconfirmedUntil)
		}
		newest = max(newest, p.version(e.Generation))
	}
	p.outdated = newest >= 0 && newest < p.spec.Generation

	clear(p.usable)
	p.usable = p.usable[:0]
	for _, e := range p.endpoints {
		if p.unresponsive[e.Pod] > 0 {
			continue
		}
		if now.Before(e.ejectedUntil) {
			p.wakeAt(e.ejectedUntil)
		} else if p.version(e.Generation) == newest && !p.vetting() && (!p.outdated || !p.spec.newestOnly) {
			p.usable = append(p.usable, e)
		}
	}
	slices.SortFunc(p.usable, func(a, b *endpoint) int { return cmp.Compare(a.order, b.order) })
}

func (p *Balancer) vetting() bool { return p.outdated && p.vetted != p.spec.Generation }

// wakeAt has the pool reviewed no later than at. All of a pool's deadlines share this one timer.
func (p *Balancer) wakeAt(at time.Time) {
	if !p.alarmAt.IsZero() && !at.Before(p.alarmAt) || p.life.Err() != nil {
		return
	}
	p.alarmAt = at
	if p.alarm != nil {
		p.alarm.Reset(time.Until(at))
		return
	}
	p.alarm = time.AfterFunc(time.Until(at), func() {
		// As the tenant's work, so that a panic fails only the tenant.
		p.tenant.owner.Go(func(context.Context) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.alarmAt = time.Time{}
			p.review(time.Now())
		})
	})
}
