package claims

import (
	"maps"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/workload"
)

// Owner is one life of a namespace. It outlasts failures to read its triggers, and so do its reservations and hosts.
type Owner struct {
	ledger *Ledger
	name   string
	uid    types.UID
	// id stands for the tenant in others' stamps.
	id           string
	static       bool
	reservations []*entry
	// hosts are as they were granted. named and everyHost repeat them for readers without the lock.
	hosts     []string
	named     atomic.Pointer[names]
	everyHost atomic.Bool
}

// Join returns the tenant's owner, which is unseen until [Owner.Seen].
func (l *Ledger) Join(namespace string, uid types.UID, static bool) *Owner {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := workload.Hash(namespace, uid)
	if l.owners[id] == nil {
		l.owners[id] = &Owner{ledger: l, name: namespace, uid: uid, id: id, static: static}
	}
	l.owners[id].see(false)
	return l.owners[id]
}

// Prune forgets the unseen owners that are tenants no more.
func (l *Ledger) Prune(wanted func(namespace string) (types.UID, bool)) {
	if !l.partial.Load() {
		return
	}
	l.mu.Lock()
	unseen := slices.Collect(maps.Values(l.unseen))
	l.mu.Unlock()
	for _, o := range unseen {
		o.LeaveUnless(wanted)
	}
}

// LeaveUnless forgets the owner if it is unseen, and no longer wanted as a tenant.
func (o *Owner) LeaveUnless(wanted func(namespace string) (types.UID, bool)) {
	l := o.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	if uid, ok := wanted(o.name); l.unseen[o.id] == o && (!ok || uid != o.uid) {
		o.reserve(nil)
		o.grant(nil)
		o.see(true)
		delete(l.owners, o.id)
	}
}

// Seen says whether the ledger has all of the owner's claims.
func (o *Owner) Seen(seen bool) {
	o.ledger.mu.Lock()
	defer o.ledger.mu.Unlock()
	if o.ledger.owners[o.id] == o {
		o.see(seen)
	}
}

func (o *Owner) see(seen bool) {
	l := o.ledger
	if l.unseen[o.id] = o; seen {
		delete(l.unseen, o.id)
	}
	l.partial.Store(len(l.unseen) > 0)
}

// Reserve keeps these prefixes, and no others, from all other tenants.
func (o *Owner) Reserve(prefixes []string) {
	o.ledger.mu.Lock()
	defer o.ledger.mu.Unlock()
	o.reserve(prefixes)
}

func (o *Owner) reserve(prefixes []string) {
	l, before := o.ledger, o.reservations
	var after []*entry
	for _, prefix := range prefixes {
		after = append(after, &entry{stamp: stamp{Area: AreaOf("", prefix, true)}, index: l.reserved, owner: o})
	}
	if slices.EqualFunc(before, after, func(a, b *entry) bool { return a.Area == b.Area }) {
		return
	}
	o.reservations = after
	for _, e := range after {
		l.swap(nil, e)
	}
	for _, e := range before {
		l.swap(e, nil)
	}
}

// rivals is false among static namespaces, which are all the operator's.
func (o *Owner) rivals(other *Owner) bool { return o != other && (!o.static || !other.static) }
