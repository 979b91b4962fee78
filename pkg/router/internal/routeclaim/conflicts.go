package routeclaim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// These tell a refused trigger why. They name no tenant.
const (
	conflictReserved  = "the path is, or includes, one that is reserved for another namespace"
	conflictOwnPrefix = "the path is, or includes, one that begins with another namespace's name, and so belongs to that namespace"
	conflictTaken     = "an older trigger in another namespace can match the same requests"
	conflictHeld      = "the path is, or includes, one that is held for another namespace, which is suspended or not loaded yet"
)

// resolver knows all areas that tenants have or want, and works out which of them lose to another tenant's. It does so
// at each change, and only for the areas that the change overlaps, so a request merely reads the result. Its methods
// need the ledger's lock, unless they say otherwise.
type resolver struct {
	// reserved has the operator's reservations, and ownPrefixes each tenant's /<namespace>/.
	reserved, ownPrefixes *index
	// stored has the claims in triggers' status, and the held ones. writing has those that this replica has given as the
	// leader, and not yet seen in a status.
	stored, writing *index
	// A candidate is pending until its trigger's status says that it is refused.
	pending, refused *index

	// wholeHosts counts the stored claims of that kind.
	wholeHosts atomic.Int64
	// named has the hosts that any tenant is granted by name.
	named atomic.Pointer[names]
	// entryChanged is called when an entry has been added to its index, or removed from it.
	entryChanged func(e *entry, added bool)
	serial       int64
}

// entry is an area in one of the indexes. Only blocked and lost change while it is there.
type entry struct {
	claim
	index *index
	// id tells it from other entries with the same path.
	id    []byte
	owner *Owner
	// name and changed are those of the claimant, if it has one.
	name    string
	changed func()
	// seniority is for candidates, whose Since is the trigger's creation.
	seniority int
	// served marks a candidate that stock Fission served, and held a claim that stands in for a trigger that is not loaded.
	served, held bool

	// blocked is set if another tenant's reservation or own prefix is in the way, and lost if anything is.
	blocked bool
	lost    atomic.Bool
}

func newResolver(entryChanged func(e *entry, added bool)) *resolver {
	return &resolver{
		reserved: newIndex(), ownPrefixes: newIndex(), stored: newIndex(), writing: newIndex(), pending: newIndex(), refused: newIndex(),
		entryChanged: entryChanged,
	}
}

// compare puts the older entry first.
func compare(a, b *entry) int {
	return cmp.Or(a.seniority-b.seniority, a.Since.Compare(b.Since), strings.Compare(a.owner.name, b.owner.name), strings.Compare(a.name, b.name))
}

// prevails reports whether a wins against b, when two tenants both have a stored claim to the same requests.
//
// The leader never gives a claim that overlaps one which it knows of, so this happens in two ways. A is suspended, the
// operator frees its paths, B claims /pay, and A returns with its old claim still in its status: then the later claim
// must win. Or the leader cannot read A and has no record of it, and gives /pay to B: then the earlier must win. The
// later claim tells the two apart, since it lists the tenants that the leader had not loaded. Even then a held claim
// does not win against a later one, because its record may be out of date.
func prevails(a, b *entry) bool {
	if compare(a, b) < 0 {
		return !a.held && b.missed(a.owner)
	}
	return !a.missed(b.owner)
}

// hasRival reports whether the index has another tenant's entry in e's way. If counts is set, it picks those that matter.
func hasRival(x *index, e *entry, counts func(rival *entry) bool) bool {
	for rival := range x.overlapping(e.Area) {
		if rival.owner.isRivalOf(e.owner) && !rival.blocked && (counts == nil || counts(rival)) {
			return true
		}
	}
	return false
}

func (r *resolver) isBlocked(e *entry) bool {
	switch e.index {
	case r.reserved, r.ownPrefixes:
		return false
	case r.pending, r.refused:
		return r.isReserved(e) || r.entersOwnPrefix(e)
	default:
		return r.isReserved(e)
	}
}

// isReserved reports whether another tenant's reservation is in the entry's way. If A has reserved /shop and B
// /shop/b, then B may use its own, although it lies within A's.
func (r *resolver) isReserved(e *entry) bool {
	return hasRival(r.reserved, e, func(theirs *entry) bool {
		return !slices.ContainsFunc(e.owner.reservations, func(own *entry) bool { return own.contains(e.Area) && theirs.contains(own.Area) })
	})
}

// evaluate sets lost. Only stored claims and pending candidates can be served, so the others need none.
func (r *resolver) evaluate(e *entry) {
	switch e.index {
	case r.stored:
		e.lost.Store(e.blocked || hasRival(r.stored, e, func(rival *entry) bool { return prevails(rival, e) }))
	case r.pending:
		isOlder := func(rival *entry) bool { return compare(rival, e) < 0 }
		e.lost.Store(e.blocked || hasRival(r.stored, e, nil) || hasRival(r.pending, e, isOlder))
	}
}

// explain says what is in the way of a refused claim or candidate.
func (r *resolver) explain(e *entry) string {
	switch {
	case r.isReserved(e):
		return conflictReserved
	case e.blocked:
		return conflictOwnPrefix
	case hasRival(r.stored, e, func(rival *entry) bool { return !rival.held }):
		return conflictTaken
	default:
		return conflictHeld
	}
}

// swap puts one entry in another's place, and returns the one that is there now. Either may be nil. The new one is
// added before the old one goes, so that a request, which takes no lock, never finds the area free in between.
func (r *resolver) swap(out, in *entry) *entry {
	if out != nil && in != nil && out.index == in.index && out.equal(in.claim) && out.seniority == in.seniority {
		return out
	}
	if in != nil {
		r.serial++
		in.id = strconv.AppendInt(nil, r.serial, 36)
		in.blocked = r.isBlocked(in)
		r.evaluate(in)
		r.list(in, 1)
	}
	if out != nil {
		r.list(out, -1)
	}
	for _, e := range []*entry{in, out} {
		if e != nil {
			r.reevaluate(e)
		}
		if e != nil && e.index == r.stored {
			r.updateOwnPrefixes(e)
		}
	}
	return in
}

// list adds the entry to its index with a change of 1, and removes it with -1.
func (r *resolver) list(e *entry, change int64) {
	e.index.set(e, change > 0)
	if e.index == r.stored && e.isWholeHost() {
		r.wholeHosts.Add(change)
	}
	r.entryChanged(e, change > 0)
}

// reevaluate evaluates the entries on which the cause's coming or going has a bearing, and tells their claimants.
func (r *resolver) reevaluate(cause *entry) {
	concerned := []*index{r.stored, r.pending, r.refused}
	switch cause.index {
	case r.refused:
		return
	case r.pending:
		concerned = []*index{r.pending}
	case r.reserved:
		r.updateBlocked(cause.Area, r.stored, r.writing, r.pending, r.refused)
		return
	case r.ownPrefixes:
		r.updateBlocked(cause.Area, r.pending, r.refused)
		return
	}
	for _, x := range concerned {
		for e := range x.overlapping(cause.Area) {
			if e.owner.isRivalOf(cause.owner) {
				r.evaluate(e)
				e.changed()
			}
		}
	}
}

// updateBlocked sets blocked anew for the entries that overlap the area. A blocked entry is nobody's rival, so all
// of them are set before any is evaluated.
func (r *resolver) updateBlocked(area Area, indexes ...*index) {
	var flipped []*entry
	for _, x := range indexes {
		for e := range x.overlapping(area) {
			if r.isBlocked(e) != e.blocked {
				e.blocked = !e.blocked
				flipped = append(flipped, e)
			}
		}
	}
	for _, e := range flipped {
		r.evaluate(e)
		e.changed()
		r.reevaluate(e)
	}
}
