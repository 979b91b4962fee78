package routeclaim

import (
	"sync/atomic"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Undecided is the conflict of a claim that must wait for another's stamp. It hears when to ask again.
const Undecided = "another namespace's claim is being recorded"

// These tell a refused trigger why. They name no tenant.
const (
	conflictReserved  = "the path is, or includes, one that is reserved for another namespace"
	conflictOwnPrefix = "the path is, or includes, one that begins with another namespace's name, and so belongs to that namespace"
	conflictTaken     = "an older trigger in another namespace can match the same requests"
	conflictHeld      = "the path is, or includes, one that is held for another namespace, which is suspended or not loaded yet"
)

// Claimant is one trigger's part in the ledger.
type Claimant struct {
	owner   *Owner
	name    string
	changed func()

	version string
	wants   Area
	// inherited is what the trigger wanted when it was found, with its tenant, and with no verdict of ours.
	inherited                  Area
	stored, writing, candidate *entry
	serving                    atomic.Pointer[entry]
}

// NewClaimant returns a claim to nothing. changed, which must not block, hears that [Claimant.Decide] is due.
func (o *Owner) NewClaimant(trigger string, changed func()) *Claimant {
	return &Claimant{owner: o, name: trigger, changed: changed}
}

// Update takes the trigger as it is now, and the area that it wants, which may be the zero one. It reports
// whether [Claimant.Serves] can be true before the next update.
//
// A trigger that is found when its tenant is loaded may be one that upstream's router served. It is served ahead
// of its stamp if nothing that could be in its way is unknown.
func (c *Claimant) Update(trigger *fv1.HTTPTrigger, wants Area, found bool) (eligible bool) {
	l := c.owner.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	condition := meta.FindStatusCondition(trigger.Status.Conditions, conditionType)
	if found && (c.owner.static || !wants.isWholeHost()) {
		c.inherited = wants
	}
	if condition != nil || c.inherited != wants {
		c.inherited = Area{}
	}

	var stamped, candidate *entry
	if s, ok := readClaim(condition); ok {
		stamped = c.entry(l.stored, s)
	}
	if wants != (Area{}) && (stamped == nil || stamped.Area != wants) {
		candidate = c.entry(l.pending, claim{Area: wants, Since: trigger.CreationTimestamp.Time})
		candidate.seniority = seniority(trigger, condition != nil)
		// Older releases of upstream, which wrote no conditions, served only static namespaces.
		candidate.served = c.inherited != (Area{}) && (candidate.seniority == 0 || c.owner.static)
		if condition != nil && condition.Reason == fv1.HTTPTriggerReasonRouteConflict && condition.ObservedGeneration == trigger.Generation {
			candidate.index = l.refused
		}
	}
	c.stored, c.candidate = l.swap(c.stored, stamped), l.swap(c.candidate, candidate)
	// A write is tied to the version that it was decided on, so the next one has the stamp or never will.
	if c.version != trigger.ResourceVersion {
		c.writing = l.swap(c.writing, nil)
	}
	c.version, c.wants = trigger.ResourceVersion, wants

	switch {
	case c.inherited != (Area{}):
		c.serving.Store(c.candidate)
	case c.stored != nil && c.stored.Area == wants:
		c.serving.Store(c.stored)
	default:
		c.serving.Store(nil)
	}
	return c.serving.Load() != nil
}

func (c *Claimant) entry(x *index, s claim) *entry {
	return &entry{claim: s, index: x, owner: c.owner, name: c.name, changed: c.changed}
}

// Drop takes the claim out of the ledger.
func (c *Claimant) Drop() {
	l := c.owner.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	c.serving.Store(nil)
	c.stored, c.writing, c.candidate = l.swap(c.stored, nil), l.swap(c.writing, nil), l.swap(c.candidate, nil)
}

// Serves reports whether a route for that area may take a request, given its [Ledger.SoleOwner]. It takes no lock.
func (c *Claimant) Serves(area Area, soleOwner *Owner) bool {
	e, l := c.serving.Load(), c.owner.ledger
	return e != nil && e.Area == area && !e.lost.Load() && (e.index == l.stored || !l.partial.Load()) &&
		(soleOwner == nil || !soleOwner.isRivalOf(c.owner))
}

// Decide is for the leader, which must write the condition, if there is one, to the version of the trigger that
// the claim last took. The conflict is empty unless the trigger is refused, and names no tenant.
func (c *Claimant) Decide() (condition *metav1.Condition, conflict string) {
	l := c.owner.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	refuse := func(conflict string) (*metav1.Condition, string) {
		return unclaimed(fv1.HTTPTriggerReasonRouteConflict, conflict), conflict
	}
	switch candidate := c.candidate; {
	case c.wants == (Area{}):
		return unclaimed("NothingClaimed", "the trigger keeps no path from other namespaces"), ""
	case candidate == nil && c.stored.lost.Load():
		return refuse(l.explain(c.stored))
	case candidate != nil && (candidate.blocked || hasRival(l.stored, candidate, nil)):
		return refuse(l.explain(candidate))
	case candidate == nil:
		return c.stored.condition(), ""
	case c.writing != nil:
		return c.writing.condition(), ""
	case candidate.lost.Load(), hasRival(l.writing, candidate, nil):
		// The rival may yet be refused, so whatever stamp the trigger has must stay.
		return nil, conflictTaken
	case l.mustWait(candidate):
		l.waiting[c] = struct{}{}
		return nil, Undecided
	default:
		c.writing = l.swap(nil, c.entry(l.writing, l.newClaimLocked(c.wants)))
		return c.writing.condition(), ""
	}
}

// explain says what is in the way of a refused stamp or wish.
func (l *Ledger) explain(e *entry) string {
	switch {
	case l.isReserved(e):
		return conflictReserved
	case e.blocked:
		return conflictOwnPrefix
	case hasRival(l.stored, e, func(rival *entry) bool { return !rival.held }):
		return conflictTaken
	default:
		return conflictHeld
	}
}
