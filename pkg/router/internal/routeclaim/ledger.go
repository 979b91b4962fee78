// Package routeclaim decides which tenant gets which requests.
//
// The leader stamps a trigger's status with the area that it claims, unless another tenant has a stamp or a
// reservation there, and replicas serve what is stamped. So a replica that knows only some tenants, or has
// just started, comes to no other verdict than the rest. While a tenant is suspended or cannot be read, its
// stamps are held for it: see hold.go.
package routeclaim

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Ledger holds the claims and reservations of all tenants.
type Ledger struct {
	mu sync.Mutex
	// writing holds the stamps that this replica has given out and not yet seen in a status. A wish for an area
	// is fresh until the trigger's status says that it is refused.
	reserved, ownPrefixes, stored, writing, pending, refused *index

	owners map[types.UID]*Owner
	// unseen has the tenants whose triggers are being loaded or cannot be read, by their ids.
	unloaded map[string]*Owner
	// tenants has the UID of each namespace whose owner has joined.
	tenants map[string]types.UID
	// namespaces and records are as the cluster has them, and changed is for [Ledger.TakeChanged].
	namespaces map[string]*Namespace
	records    map[types.UID]*Record
	changed    map[*Owner]struct{}
	// partial is set while some tenant is unseen, and wholeHosts counts the stamps of that kind.
	partial    atomic.Bool
	wholeHosts atomic.Int64
	// named has the hosts that any tenant holds by name.
	named atomic.Pointer[names]
	// waiting holds the claims that are [Undecided].
	waiting map[*Claimant]struct{}
	// latest keeps stamps in order when leaders' clocks differ.
	latest time.Time
	serial int64
}

// entry is an area in one of the indexes. Only its verdicts change.
type entry struct {
	claim
	index   *index
	key     []byte
	owner   *Owner
	name    string
	changed func()
	// seniority is for wishes, whose Since is the trigger's creation.
	seniority int
	// served marks a wish that upstream's router served, and held a stamp that stands in for an unseen trigger's.
	served, held bool

	// blocked is set if another tenant's reservation or home is in the way, and beaten if anything is.
	blocked bool
	lost    atomic.Bool
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{
		reserved: newIndex(), ownPrefixes: newIndex(), stored: newIndex(), writing: newIndex(), pending: newIndex(), refused: newIndex(),
		owners: map[types.UID]*Owner{}, unloaded: map[string]*Owner{}, waiting: map[*Claimant]struct{}{},
		tenants: map[string]types.UID{}, namespaces: map[string]*Namespace{}, records: map[types.UID]*Record{},
		changed: map[*Owner]struct{}{},
	}
}

// SoleOwner returns the tenant that alone may get the request, or nil if the claims leave no doubt. They do only on a
// host that is claimed whole, where older claims and reservations for any host stand. It takes no lock.
func (l *Ledger) SoleOwner(host, path string) *Owner {
	if l.wholeHosts.Load() == 0 {
		return nil
	}
	return l.soleOwnerOn(host, path)
}

func (l *Ledger) soleOwnerOn(host, path string) *Owner {
	whole := oldest(l.stored.at(hostSpace(host), "/"))
	if whole == nil {
		return nil
	}
	holder := oldest(l.stored.at(anyHost, path))
	if holder != nil && !l.Site(host).allows(holder.owner) {
		holder = nil
	}
	var reserver *Owner
	for e := range l.reserved.at(anyHost, path) {
		reserver = e.owner
	}
	switch {
	case holder != nil && (reserver != nil || compare(holder, whole) < 0):
		return holder.owner
	case reserver != nil:
		return reserver
	default:
		return whole.owner
	}
}

// mustWait reports whether a rival's stamp is being written with which [Ledger.SoleOwner] would divide the wish's
// requests. That stamp is the older, so if it arrived later it would take requests from an admitted route.
func (l *Ledger) mustWait(candidate *entry) bool {
	for e := range l.writing.dividing(candidate.Area) {
		whole, hostless := e, candidate
		if candidate.isWholeHost() {
			whole, hostless = candidate, e
		}
		if e.owner.isRivalOf(candidate.owner) && l.Site(whole.Host).allows(hostless.owner) {
			return true
		}
	}
	return false
}

func (l *Ledger) wakeLocked() {
	for c := range l.waiting {
		c.changed()
	}
	clear(l.waiting)
}

func oldest(entries iter.Seq[*entry]) (found *entry) {
	for e := range entries {
		if !e.lost.Load() && (found == nil || compare(e, found) < 0) {
			found = e
		}
	}
	return found
}

func compare(a, b *entry) int {
	return cmp.Or(a.seniority-b.seniority, a.Since.Compare(b.Since), strings.Compare(a.owner.name, b.owner.name), strings.Compare(a.name, b.name))
}

// prevails settles two stamps of one area. The later was given because the earlier had lapsed, as when the
// operator freed it, unless it says that the leader could not tell. Even then a held stamp does not beat a later
// one, since its record may be out of date.
func prevails(a, b *entry) bool {
	if compare(a, b) < 0 {
		return !a.held && b.missed(a.owner)
	}
	return !a.missed(b.owner)
}

// hasRival reports whether the index has another tenant's entry in e's way, for which counts holds, if set.
func hasRival(x *index, e *entry, counts func(rival *entry) bool) bool {
	for rival := range x.overlapping(e.Area) {
		if rival.owner.isRivalOf(e.owner) && !rival.blocked && (counts == nil || counts(rival)) {
			return true
		}
	}
	return false
}

func (l *Ledger) isBlocked(e *entry) bool {
	switch e.index {
	case l.reserved, l.ownPrefixes:
		return false
	case l.pending, l.refused:
		return l.isReserved(e) || l.entersOwnPrefix(e)
	default:
		return l.isReserved(e)
	}
}

// isReserved lets a tenant use a reservation of its own that lies within another's.
func (l *Ledger) isReserved(e *entry) bool {
	return hasRival(l.reserved, e, func(theirs *entry) bool {
		return !slices.ContainsFunc(e.owner.reservations, func(own *entry) bool { return own.contains(e.Area) && theirs.contains(own.Area) })
	})
}

func (l *Ledger) evaluate(e *entry) {
	switch e.index {
	case l.stored:
		e.lost.Store(e.blocked || hasRival(l.stored, e, func(rival *entry) bool { return prevails(rival, e) }))
	case l.pending:
		e.lost.Store(e.blocked || hasRival(l.stored, e, nil) || hasRival(l.pending, e, func(rival *entry) bool { return compare(rival, e) < 0 }))
	}
}

// swap puts one entry in another's place, and returns it. Either may be nil.
func (l *Ledger) swap(out, in *entry) *entry {
	if out != nil && in != nil && out.index == in.index && out.Area == in.Area && compare(out, in) == 0 {
		return out
	}
	if in != nil {
		l.serial++
		in.key = strconv.AppendInt(nil, l.serial, 36)
		in.blocked = l.isBlocked(in)
		l.evaluate(in)
		l.list(in, 1)
	}
	if out != nil {
		l.list(out, -1)
	}
	for _, e := range []*entry{in, out} {
		if e != nil {
			l.reevaluate(e)
		}
		if e != nil && e.index == l.stored {
			l.updateOwnPrefixes(e)
		}
	}
	return in
}

func (l *Ledger) list(e *entry, change int64) {
	e.index.set(e, change > 0)
	if e.index == l.writing && change < 0 {
		l.wakeLocked()
	}
	if (e.index == l.stored || e.index == l.writing) && !e.held {
		l.noteClaim(e, change > 0)
	}
	if e.index != l.stored {
		return
	}
	if e.isWholeHost() {
		l.wholeHosts.Add(change)
	}
	if e.Since.After(l.latest) {
		l.latest = e.Since
	}
}

// noteClaim keeps the list from which the owner's record is made.
func (l *Ledger) noteClaim(e *entry, present bool) {
	if present {
		e.owner.claims[e] = struct{}{}
	} else {
		delete(e.owner.claims, e)
	}
	if e.owner.isLoadedLocked() {
		l.changed[e.owner] = struct{}{}
	}
}

// reevaluate judges again those whom the entry's coming or going concerns.
func (l *Ledger) reevaluate(cause *entry) {
	concerned := []*index{l.stored, l.pending, l.refused}
	switch cause.index {
	case l.refused:
		return
	case l.pending:
		concerned = []*index{l.pending}
	case l.reserved:
		l.updateBlocked(cause.Area, l.stored, l.writing, l.pending, l.refused)
		return
	case l.ownPrefixes:
		l.updateBlocked(cause.Area, l.pending, l.refused)
		return
	}
	for _, x := range concerned {
		for e := range x.overlapping(cause.Area) {
			if e.owner.isRivalOf(cause.owner) {
				l.evaluate(e)
				e.changed()
			}
		}
	}
}

func (l *Ledger) updateBlocked(area Area, indexes ...*index) {
	var flipped []*entry
	for _, x := range indexes {
		for e := range x.overlapping(area) {
			if l.isBlocked(e) != e.blocked {
				e.blocked, flipped = !e.blocked, append(flipped, e)
			}
		}
	}
	for _, e := range flipped {
		l.evaluate(e)
		e.changed()
		l.reevaluate(e)
	}
}

func (l *Ledger) newClaimLocked(area Area) claim {
	l.latest = l.latest.Add(time.Nanosecond)
	if now := time.Now().UTC(); now.After(l.latest) {
		l.latest = now
	}
	if len(l.unloaded) > maxUnloaded {
		return claim{Area: area, Since: l.latest, Unloaded: []string{everyone}}
	}
	return claim{Area: area, Since: l.latest, Unloaded: slices.Sorted(maps.Keys(l.unloaded))}
}
