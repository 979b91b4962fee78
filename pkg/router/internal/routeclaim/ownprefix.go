package routeclaim

import "slices"

// ownPrefixOf returns the paths that are a tenant's by its name alone.
func ownPrefixOf(namespace string) Area { return Area{Path: "/" + namespace + "/", Extent: Beginning} }

// entersOwnPrefix reports whether a candidate reaches into another tenant's /<namespace>/.
//
// Only candidates can, so a new tenant moves nothing that is served. Nor does it shut out a tenant that serves there
// already: if B has /api/users when the namespace "api" gets its label, B can still add /api/orders.
func (r *resolver) entersOwnPrefix(candidate *entry) bool {
	reservedForIt := slices.ContainsFunc(candidate.owner.reservations, func(own *entry) bool { return own.contains(candidate.Area) })
	// The root is in every tenant's own prefix. Only a static namespace can want it on all hosts, as the operator's catch-all.
	if candidate.served || reservedForIt || candidate.IsRoot() {
		return false
	}
	return hasRival(r.ownPrefixes, candidate, func(ownPrefix *entry) bool {
		// A tenant has no prefix of its own on a host where it may not answer.
		return r.site(candidate.Host).allows(ownPrefix.owner) && !r.hasClaimIn(candidate.owner, ownPrefix.Area)
	})
}

func (r *resolver) hasClaimIn(o *Owner, area Area) bool {
	for e := range r.stored.overlapping(area) {
		if e.owner == o {
			return true
		}
	}
	return false
}

// updateOwnPrefixes follows a stored claim's coming or going, which may be its tenant's first or last in another's prefix.
func (r *resolver) updateOwnPrefixes(stored *entry) {
	for ownPrefix := range r.ownPrefixes.overlapping(stored.Area) {
		if ownPrefix.owner.isRivalOf(stored.owner) {
			r.updateBlocked(ownPrefix.Area, r.pending, r.refused)
		}
	}
}

// PrefixHolder returns the tenant that holds /<name>/, or nil if none does, or if two have the same right to it. A
// reservation outranks a namespace's name, so nobody gains a prefix by choosing a name. It takes no lock.
func (l *Ledger) PrefixHolder(name string) *Owner {
	path := ownPrefixOf(name).Path
	for _, x := range []*index{l.conflicts.reserved, l.conflicts.ownPrefixes} {
		var innermost *entry
		var holder *Owner
		for e := range x.at(anyHost, path) {
			switch {
			case innermost == nil || e.Path != innermost.Path:
				innermost, holder = e, e.owner
			case e.owner != holder:
				holder = nil
			}
		}
		if innermost != nil {
			return holder
		}
	}
	return nil
}
