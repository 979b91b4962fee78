package routeclaim

import "iter"

// A is granted shop.example.com and claims all of it with /{page}. B serves /api on any host. Who gets
// shop.example.com/api? If the two claims conflicted, one tenant's own domain would shut out every trigger that names
// no host. So both stand, and the requests on that host are divided between them:
//
//   - B gets them if it may answer on that host, and its claim is older than A's or lies in a reservation.
//   - Otherwise the tenant that has reserved the path gets them, if there is one.
//   - Otherwise A gets them.

// SoleOwner returns the tenant that alone may get the request, or nil if the host is not claimed whole. It takes no lock.
func (l *Ledger) SoleOwner(host, path string) *Owner {
	if l.conflicts.wholeHosts.Load() == 0 {
		return nil
	}
	return l.conflicts.soleOwner(host, path)
}

// soleOwner needs no lock.
func (r *resolver) soleOwner(host, path string) *Owner {
	whole := oldest(r.stored.at(hostSpace(host), "/"))
	if whole == nil {
		return nil
	}
	hostless := oldest(r.stored.at(anyHost, path))
	if hostless != nil && !r.site(host).allows(hostless.owner) {
		hostless = nil
	}
	// The last is the innermost.
	var reserver *Owner
	for e := range r.reserved.at(anyHost, path) {
		reserver = e.owner
	}
	switch {
	case hostless != nil && (reserver != nil || compare(hostless, whole) < 0):
		return hostless.owner
	case reserver != nil:
		return reserver
	default:
		return whole.owner
	}
}

func oldest(entries iter.Seq[*entry]) (found *entry) {
	for e := range entries {
		if !e.lost.Load() && (found == nil || compare(e, found) < 0) {
			found = e
		}
	}
	return found
}

// mustWait reports whether a rival's claim is being written with which the candidate's requests would be divided. That
// claim is the older, so if its write arrived second, it would take requests from a route that is already served.
func (r *resolver) mustWait(candidate *entry) bool {
	for e := range r.writing.dividing(candidate.Area) {
		whole, hostless := e, candidate
		if candidate.isWholeHost() {
			whole, hostless = candidate, e
		}
		if e.owner.isRivalOf(candidate.owner) && r.site(whole.Host).allows(hostless.owner) {
			return true
		}
	}
	return false
}
