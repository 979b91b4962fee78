package routeclaim

import "slices"

// ownPrefixOf returns the paths that are a tenant's by its name alone.
func ownPrefixOf(namespace string) Area { return Area{Path: "/" + namespace + "/", Extent: Beginning} }

// entersOwnPrefix reports whether a wish reaches into another tenant's /<namespace>/.
//
// Only wishes can, so a new tenant moves nothing that is served. Nor does it shut out a tenant that serves there
// already: if B has /api/users when the namespace "api" gets its label, B can still add /api/orders.
func (l *Ledger) entersOwnPrefix(candidate *entry) bool {
	reservedForIt := slices.ContainsFunc(candidate.owner.reservations, func(own *entry) bool { return own.contains(candidate.Area) })
	// The root is in everyone's home. Only a static namespace can want it on all hosts, as the operator's catch-all.
	if candidate.served || reservedForIt || candidate.IsRoot() {
		return false
	}
	return hasRival(l.ownPrefixes, candidate, func(ownPrefix *entry) bool {
		// A tenant has no home on a host where it may not answer.
		return l.Site(candidate.Host).allows(ownPrefix.owner) && !l.hasClaimIn(candidate.owner, ownPrefix.Area)
	})
}

func (l *Ledger) hasClaimIn(o *Owner, area Area) bool {
	for e := range l.stored.overlapping(area) {
		if e.owner == o {
			return true
		}
	}
	return false
}

// updateOwnPrefixes follows a stamp's coming or going, which may be its tenant's first or last in another's home.
func (l *Ledger) updateOwnPrefixes(stamped *entry) {
	for ownPrefix := range l.ownPrefixes.overlapping(stamped.Area) {
		if ownPrefix.owner.isRivalOf(stamped.owner) {
			l.updateBlocked(ownPrefix.Area, l.pending, l.refused)
		}
	}
}
