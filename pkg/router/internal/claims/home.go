package claims

import "slices"

// homeOf returns the paths that are a tenant's by its name alone.
func homeOf(namespace string) Area { return Area{Path: "/" + namespace + "/", Extent: Beginning} }

// trespasses reports whether a wish reaches into another tenant's /<namespace>/.
//
// Only wishes can, so a new tenant moves nothing that is served. Nor does it shut out a tenant that serves there
// already: if B has /api/users when the namespace "api" gets its label, B can still add /api/orders.
func (l *Ledger) trespasses(wish *entry) bool {
	reservedForIt := slices.ContainsFunc(wish.owner.reservations, func(own *entry) bool { return own.contains(wish.Area) })
	// The root is in everyone's home. Only a static namespace can want it on all hosts, as the operator's catch-all.
	if wish.served || reservedForIt || wish.IsRoot() {
		return false
	}
	return opposed(l.homes, wish, func(home *entry) bool {
		// A tenant has no home on a host where it may not answer.
		return l.Site(wish.Host).admits(home.owner) && !l.hasStampIn(wish.owner, home.Area)
	})
}

func (l *Ledger) hasStampIn(o *Owner, area Area) bool {
	for e := range l.stamped.overlapping(area) {
		if e.owner == o {
			return true
		}
	}
	return false
}

// rebarHomes follows a stamp's coming or going, which may be its tenant's first or last in another's home.
func (l *Ledger) rebarHomes(stamped *entry) {
	for home := range l.homes.overlapping(stamped.Area) {
		if home.owner.rivals(stamped.owner) {
			l.rebar(home.Area, l.fresh, l.refused)
		}
	}
}
