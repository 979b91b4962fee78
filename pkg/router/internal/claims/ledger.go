// Package claims decides which tenant gets which requests.
//
// The leader stamps a trigger's status with the area that it claims, unless another tenant has a stamp or a
// reservation there, and replicas serve what is stamped. So a replica that knows only some tenants, or has
// just started, comes to no other verdict than the rest.
package claims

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
)

// Ledger holds the claims and reservations of all tenants.
type Ledger struct {
	mu sync.Mutex
	// writing holds the stamps that this replica has given out and not yet seen in a status. A wish for an area
	// is fresh until the trigger's status says that it is refused.
	reserved, stamped, writing, fresh, refused *index

	owners map[string]*Owner
	unseen map[string]*Owner
	// partial is set while some tenant is unseen, and wholeHosts counts the stamps of that kind.
	partial    atomic.Bool
	wholeHosts atomic.Int64
	// named has the hosts that any tenant holds by name.
	named atomic.Pointer[names]
	// waiting holds the claims that are [Undecided].
	waiting map[*Claim]struct{}
	// latest keeps stamps in order when leaders' clocks differ.
	latest time.Time
	serial int64
}

// entry is an area in one of the indexes. Only its verdicts change.
type entry struct {
	stamp
	index   *index
	key     []byte
	owner   *Owner
	name    string
	changed func()
	// seniority is for wishes, whose Since is the trigger's creation.
	seniority int

	// barred is set if another tenant's reservation is in the way, and beaten if anything is.
	barred bool
	beaten atomic.Bool
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{
		reserved: newIndex(), stamped: newIndex(), writing: newIndex(), fresh: newIndex(), refused: newIndex(),
		owners: map[string]*Owner{}, unseen: map[string]*Owner{}, waiting: map[*Claim]struct{}{},
	}
}

// Keeper returns the tenant that alone may get the request, or nil if the claims leave no doubt. They do only on a
// host that is claimed whole, where older claims and reservations for any host stand. It takes no lock.
func (l *Ledger) Keeper(host, path string) *Owner {
	if l.wholeHosts.Load() == 0 {
		return nil
	}
	return l.keeperOn(host, path)
}

func (l *Ledger) keeperOn(host, path string) *Owner {
	whole := oldest(l.stamped.at(hostSpace(host), "/"))
	if whole == nil {
		return nil
	}
	holder := oldest(l.stamped.at(anyHost, path))
	if holder != nil && !l.Site(host).admits(holder.owner) {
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

// mustWait reports whether a rival's stamp is being written with which [Ledger.Keeper] would divide the wish's
// requests. That stamp is the older, so if it arrived later it would take requests from an admitted route.
func (l *Ledger) mustWait(wish *entry) bool {
	for e := range l.writing.dividing(wish.Area) {
		whole, hostless := e, wish
		if wish.isWholeHost() {
			whole, hostless = wish, e
		}
		if e.owner.rivals(wish.owner) && l.Site(whole.Host).admits(hostless.owner) {
			return true
		}
	}
	return false
}

func (l *Ledger) wake() {
	for c := range l.waiting {
		c.changed()
	}
	clear(l.waiting)
}

func oldest(entries iter.Seq[*entry]) (found *entry) {
	for e := range entries {
		if !e.beaten.Load() && (found == nil || compare(e, found) < 0) {
			found = e
		}
	}
	return found
}

func compare(a, b *entry) int {
	return cmp.Or(a.seniority-b.seniority, a.Since.Compare(b.Since), strings.Compare(a.owner.name, b.owner.name), strings.Compare(a.name, b.name))
}

// outlasts settles two stamps of one area. The later was given because the earlier had lapsed, as when its
// namespace was no tenant for a while, unless it says that the leader could not tell.
func outlasts(a, b *entry) bool {
	if compare(a, b) < 0 {
		return b.missed(a.owner)
	}
	return !a.missed(b.owner)
}

// opposed reports whether the index has another tenant's entry in e's way, for which counts holds, if set.
func opposed(x *index, e *entry, counts func(rival *entry) bool) bool {
	for rival := range x.overlapping(e.Area) {
		if rival.owner.rivals(e.owner) && !rival.barred && (counts == nil || counts(rival)) {
			return true
		}
	}
	return false
}

// isBarred lets a tenant use a reservation of its own that lies within another's.
func (l *Ledger) isBarred(e *entry) bool {
	return opposed(l.reserved, e, func(theirs *entry) bool {
		return !slices.ContainsFunc(e.owner.reservations, func(own *entry) bool { return own.contains(e.Area) && theirs.contains(own.Area) })
	})
}

func (l *Ledger) judge(e *entry) {
	switch e.index {
	case l.stamped:
		e.beaten.Store(e.barred || opposed(l.stamped, e, func(rival *entry) bool { return outlasts(rival, e) }))
	case l.fresh:
		e.beaten.Store(e.barred || opposed(l.stamped, e, nil) || opposed(l.fresh, e, func(rival *entry) bool { return compare(rival, e) < 0 }))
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
		in.barred = in.index != l.reserved && l.isBarred(in)
		l.judge(in)
		l.list(in, 1)
	}
	if out != nil {
		l.list(out, -1)
	}
	for _, e := range []*entry{in, out} {
		if e != nil {
			l.reconsider(e)
		}
	}
	return in
}

func (l *Ledger) list(e *entry, change int64) {
	e.index.set(e, change > 0)
	if e.index == l.writing && change < 0 {
		l.wake()
	}
	if e.index != l.stamped {
		return
	}
	if e.isWholeHost() {
		l.wholeHosts.Add(change)
	}
	if e.Since.After(l.latest) {
		l.latest = e.Since
	}
}

// reconsider judges again those whom the entry's coming or going concerns.
func (l *Ledger) reconsider(cause *entry) {
	concerned := []*index{l.stamped, l.fresh, l.refused}
	switch cause.index {
	case l.refused:
		return
	case l.fresh:
		concerned = []*index{l.fresh}
	case l.reserved:
		l.rebar(cause.Area)
		return
	}
	for _, x := range concerned {
		for e := range x.overlapping(cause.Area) {
			if e.owner.rivals(cause.owner) {
				l.judge(e)
				e.changed()
			}
		}
	}
}

func (l *Ledger) rebar(area Area) {
	var flipped []*entry
	for _, x := range []*index{l.stamped, l.writing, l.fresh, l.refused} {
		for e := range x.overlapping(area) {
			if l.isBarred(e) != e.barred {
				e.barred, flipped = !e.barred, append(flipped, e)
			}
		}
	}
	for _, e := range flipped {
		l.judge(e)
		e.changed()
		l.reconsider(e)
	}
}

func (l *Ledger) newStamp(area Area) stamp {
	l.latest = l.latest.Add(time.Nanosecond)
	if now := time.Now().UTC(); now.After(l.latest) {
		l.latest = now
	}
	if len(l.unseen) > maxUnseen {
		return stamp{Area: area, Since: l.latest, Unseen: []string{everyone}}
	}
	return stamp{Area: area, Since: l.latest, Unseen: slices.Sorted(maps.Keys(l.unseen))}
}
