package routeclaim

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Ledger holds the claims and reservations of all tenants.
type Ledger struct {
	mu        sync.Mutex
	conflicts *resolver

	owners map[types.UID]*Owner
	// unloaded has the tenants whose triggers are being loaded or cannot be read. partial is set while there are any.
	unloaded map[types.UID]*Owner
	partial  atomic.Bool
	// tenants has the UID of each namespace whose owner has joined.
	tenants map[string]types.UID
	// namespaces and records are as the cluster has them, and changed is for [Ledger.TakeChanged].
	namespaces map[string]*Namespace
	records    map[types.UID]*Record
	changed    map[*Owner]struct{}

	// waiting holds the claimants whose last [Decision] was undecided.
	waiting map[*Claimant]struct{}
	// latest is the time of the youngest claim. New ones come after it, even if an earlier leader's clock was ahead.
	latest time.Time
	// v1SeenAt is when this replica last read a claim that only a router of version 1 can have written.
	v1SeenAt time.Time
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	l := &Ledger{
		owners: map[types.UID]*Owner{}, unloaded: map[types.UID]*Owner{}, tenants: map[string]types.UID{},
		namespaces: map[string]*Namespace{}, records: map[types.UID]*Record{}, changed: map[*Owner]struct{}{},
		waiting: map[*Claimant]struct{}{},
	}
	l.conflicts = newResolver(l.entryChangedLocked)
	return l
}

// entryChangedLocked follows an entry's being added to its index, or removed from it.
func (l *Ledger) entryChangedLocked(e *entry, added bool) {
	stored, writing := e.index == l.conflicts.stored, e.index == l.conflicts.writing
	if writing && !added {
		l.wakeLocked()
	}
	if stored && e.Since.After(l.latest) {
		l.latest = e.Since
	}
	if !stored && !writing || e.held {
		return
	}
	// The owner's record is made from these.
	if added {
		e.owner.claims[e] = struct{}{}
	} else {
		delete(e.owner.claims, e)
	}
	if e.owner.isLoadedLocked() {
		l.changed[e.owner] = struct{}{}
	}
}

// wakeLocked has the undecided claimants decided again.
func (l *Ledger) wakeLocked() {
	for c := range l.waiting {
		c.changed()
	}
	clear(l.waiting)
}

// newClaimLocked returns a claim that is younger than all others.
func (l *Ledger) newClaimLocked(area Area) claim {
	l.latest = l.latest.Add(time.Nanosecond)
	if now := time.Now().UTC(); now.After(l.latest) {
		l.latest = now
	}
	c := claim{Area: area, Since: l.latest, Unloaded: []types.UID{everyone}}
	if len(l.unloaded) <= maxUnloaded {
		c.Unloaded = slices.Sorted(maps.Keys(l.unloaded))
	}
	if time.Since(l.v1SeenAt) < rollingUpgradeTimeout {
		c.messageV1 = l.encodeV1Locked(c)
	}
	return c
}
