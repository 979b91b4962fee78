package routeclaim

import (
	"maps"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
)

// Owner is one namespace, by its UID. It outlasts failures to read its triggers, and suspension, and so do its
// claims, reservations and hosts.
type Owner struct {
	ledger *Ledger
	name   string
	uid    types.UID
	static bool
	// joined is set from [Ledger.Join] until the namespace is no tenant any more.
	joined bool
	// ownPrefix is the prefix /<namespace>/.
	ownPrefix    *entry
	reservations []*entry
	// hosts are as they were granted. named and everyHost repeat them for readers without the lock.
	hosts     []string
	named     atomic.Pointer[names]
	everyHost atomic.Bool

	// claims are those that the owner's triggers have or are being given, and held stand in while it is not loaded.
	claims map[*entry]struct{}
	held   map[claimKey]*entry
	// unsaved has the claims as they were last seen, until the stored record has them all.
	unsaved *Record
	// freed is set while the record is missing because someone has deleted it.
	freed bool
}

// Namespace returns the name and the UID of the owner's namespace.
func (o *Owner) Namespace() (string, types.UID) { return o.name, o.uid }

// Join returns the tenant's owner, which is unloaded until [Owner.Seen].
func (l *Ledger) Join(namespace string, uid types.UID, static bool) *Owner {
	l.mu.Lock()
	defer l.mu.Unlock()
	o := l.getOrAddOwnerLocked(namespace, uid, static)
	o.setLoadedLocked(false)
	o.setJoinedLocked(true)
	return o
}

func (o *Owner) setJoinedLocked(joined bool) {
	l := o.ledger
	o.joined = joined
	if joined {
		l.tenants[o.name] = o.uid
	} else if l.tenants[o.name] == o.uid {
		delete(l.tenants, o.name)
	}
	l.refreshLocked(o.name, o.uid)
	if other := l.namespaces[o.name]; other != nil && other.UID != o.uid {
		l.refreshLocked(o.name, other.UID)
	}
}

func (l *Ledger) getOrAddOwnerLocked(namespace string, uid types.UID, static bool) *Owner {
	if l.owners[uid] == nil {
		o := &Owner{ledger: l, name: namespace, uid: uid, static: static, claims: map[*entry]struct{}{}}
		o.ownPrefix = l.conflicts.swap(nil, &entry{claim: claim{Area: ownPrefixOf(namespace)}, index: l.conflicts.ownPrefixes, owner: o})
		l.owners[uid] = o
	}
	return l.owners[uid]
}

func (l *Ledger) removeOwnerLocked(o *Owner) {
	o.holdLocked(nil)
	o.reserveLocked(nil)
	o.grantLocked(nil)
	o.ownPrefix = l.conflicts.swap(o.ownPrefix, nil)
	delete(l.owners, o.uid)
	delete(l.changed, o)
}

// Prune calls [Owner.LeaveUnless] for all unloaded owners.
func (l *Ledger) Prune(wanted func(namespace string) (types.UID, bool)) {
	if !l.partial.Load() {
		return
	}
	l.mu.Lock()
	unloaded := slices.Collect(maps.Values(l.unloaded))
	l.mu.Unlock()
	for _, o := range unloaded {
		o.LeaveUnless(wanted)
	}
}

// LeaveUnless ends the wait for an owner that is unloaded, and no longer wanted as a tenant. It is then suspended
// if its namespace lives on, and otherwise forgotten.
func (o *Owner) LeaveUnless(wanted func(namespace string) (types.UID, bool)) {
	l := o.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	uid, ok := wanted(o.name)
	stillWanted := ok && uid == o.uid
	if l.unloaded[o.uid] == o && !stillWanted {
		o.setLoadedLocked(true)
		o.setJoinedLocked(false)
	}
}

// SetLoaded says whether the ledger has all of the owner's claims. Call it with false before the claims of a tenant
// that ends are dropped, so that they are held.
func (o *Owner) SetLoaded(loaded bool) {
	l := o.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	if !o.joined || loaded == o.isLoadedLocked() {
		return
	}
	o.unsaved = nil
	if !loaded && !o.freed {
		o.unsaved = o.validClaimsLocked()
	}
	o.setLoadedLocked(loaded)
	l.refreshLocked(o.name, o.uid)
}

func (o *Owner) isLoadedLocked() bool { return o.joined && o.ledger.unloaded[o.uid] != o }

func (o *Owner) setLoadedLocked(loaded bool) {
	l := o.ledger
	if loaded {
		delete(l.unloaded, o.uid)
	} else {
		l.unloaded[o.uid] = o
	}
	l.partial.Store(len(l.unloaded) > 0)
}

// Reserve keeps these prefixes, and no others, from all other tenants.
func (o *Owner) Reserve(prefixes []string) {
	o.ledger.mu.Lock()
	defer o.ledger.mu.Unlock()
	if o.joined {
		o.reserveLocked(prefixes)
	}
}

func (o *Owner) reserveLocked(prefixes []string) {
	l, before := o.ledger, o.reservations
	var after []*entry
	for _, prefix := range prefixes {
		after = append(after, &entry{claim: claim{Area: AreaOf("", prefix, true)}, index: l.conflicts.reserved, owner: o})
	}
	if slices.EqualFunc(before, after, func(a, b *entry) bool { return a.Area == b.Area }) {
		return
	}
	o.reservations = after
	for _, e := range after {
		l.conflicts.swap(nil, e)
	}
	for _, e := range before {
		l.conflicts.swap(e, nil)
	}
}

// isRivalOf reports whether the two tenants' areas may not overlap. It is false among static namespaces,
// which are all the operator's.
func (o *Owner) isRivalOf(other *Owner) bool { return o != other && (!o.static || !other.static) }
