package routeclaim

import (
	"sync/atomic"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Claimant is one trigger's part in the ledger.
type Claimant struct {
	owner   *Owner
	name    string
	changed func()

	// version is the trigger's resource version, and wants the area that its spec asks for.
	version string
	wants   Area
	// inherited is the area of a trigger that was there when its tenant was loaded, and has had no decision yet.
	inherited Area
	// stored is the claim in the trigger's status, and writing one that the leader has given but not yet seen there.
	// candidate is set while the trigger wants an area other than the stored one.
	stored, writing, candidate *entry
	// serving is the entry by which the trigger's route takes requests, if any.
	serving atomic.Pointer[entry]
}

// NewClaimant returns a claimant that wants nothing. It calls changed, which must not block, when [Claimant.Decide] may
// have a new answer.
func (o *Owner) NewClaimant(trigger string, changed func()) *Claimant {
	return &Claimant{owner: o, name: trigger, changed: changed}
}

// Update takes the trigger as it is now, and the area that it wants, which may be the zero one. It reports
// whether [Claimant.Serves] can be true before the next update.
//
// Set found while the trigger's tenant is being loaded. Such a trigger may be one that stock Fission's router served,
// which must not stop at the migration. So it is served ahead of its claim, once all tenants are loaded.
func (c *Claimant) Update(trigger *fv1.HTTPTrigger, wants Area, found bool) (eligible bool) {
	l := c.owner.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	summary := meta.FindStatusCondition(trigger.Status.Conditions, summaryType)
	if found && (c.owner.static || !wants.isWholeHost()) {
		c.inherited = wants
	}
	if summary != nil || c.inherited != wants {
		c.inherited = Area{}
	}

	var stored, candidate *entry
	read, onlyV1, ok := readClaim(trigger.Status.Conditions)
	if ok {
		stored = c.newEntry(l.conflicts.stored, read)
		l.noteOlderRouterLocked(read, onlyV1, trigger.Status.Conditions)
	}
	if wants != (Area{}) && (stored == nil || stored.Area != wants) {
		candidate = c.newCandidateLocked(trigger, wants, summary)
	}
	c.stored = l.conflicts.swap(c.stored, stored)
	c.candidate = l.conflicts.swap(c.candidate, candidate)
	// A write is tied to the version that it was decided on, so the next version has the claim or none ever will.
	if c.version != trigger.ResourceVersion {
		c.writing = l.conflicts.swap(c.writing, nil)
	}
	c.version = trigger.ResourceVersion
	c.wants = wants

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

func (c *Claimant) newEntry(x *index, content claim) *entry {
	return &entry{claim: content, index: x, owner: c.owner, name: c.name, changed: c.changed}
}

func (c *Claimant) newCandidateLocked(trigger *fv1.HTTPTrigger, wants Area, summary *metav1.Condition) *entry {
	conflicts := c.owner.ledger.conflicts
	e := c.newEntry(conflicts.pending, claim{Area: wants, Since: trigger.CreationTimestamp.Time})
	e.seniority = seniorityOf(trigger, summary != nil)
	// Older releases of upstream, which wrote no conditions, served only static namespaces.
	e.served = c.inherited != (Area{}) && (e.seniority == servedUpstream || c.owner.static)
	if summary != nil && summary.Reason == fv1.HTTPTriggerReasonRouteConflict && summary.ObservedGeneration == trigger.Generation {
		e.index = conflicts.refused
	}
	return e
}

// A candidate's seniority orders it before its trigger's creation time does, since that says nothing of how long an
// edited trigger has had its path.
const (
	servedUpstream = iota
	neverEdited
	anyOther
)

func seniorityOf(trigger *fv1.HTTPTrigger, decided bool) int {
	admitted := meta.FindStatusCondition(trigger.Status.Conditions, fv1.HTTPTriggerConditionRouteAdmitted)
	switch {
	case decided:
		return anyOther
	case admitted != nil && admitted.Status == metav1.ConditionTrue && admitted.ObservedGeneration == trigger.Generation:
		return servedUpstream
	case trigger.Generation <= 1:
		return neverEdited
	default:
		return anyOther
	}
}

// Drop takes the trigger out of the ledger.
func (c *Claimant) Drop() {
	l := c.owner.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	c.serving.Store(nil)
	c.stored = l.conflicts.swap(c.stored, nil)
	c.writing = l.conflicts.swap(c.writing, nil)
	c.candidate = l.conflicts.swap(c.candidate, nil)
}

// Serves reports whether a route for that area may take a request, given its [Ledger.SoleOwner]. It takes no lock.
func (c *Claimant) Serves(area Area, soleOwner *Owner) bool {
	e, l := c.serving.Load(), c.owner.ledger
	return e != nil && e.Area == area && !e.lost.Load() && (e.index == l.conflicts.stored || !l.partial.Load()) &&
		(soleOwner == nil || !soleOwner.isRivalOf(c.owner))
}

// BelongsTo reports whether the trigger is that tenant's. It takes no lock.
func (c *Claimant) BelongsTo(o *Owner) bool { return c.owner == o }

// Decision is what the leader must write to the version of the trigger that the claimant last took.
type Decision struct {
	// Conditions is empty if the trigger's claim, or lack of one, is to stay as it is. See also [WithoutStale].
	Conditions []metav1.Condition
	// Conflict is empty unless the trigger is refused. It names no tenant.
	Conflict string
	// Undecided is set if nothing may be written yet. The claimant says when to ask again.
	Undecided bool
}

// Decide is for the leader. It confirms the trigger's claim, gives it a new one, or refuses it.
func (c *Claimant) Decide() Decision {
	l := c.owner.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	conflicts, candidate := l.conflicts, c.candidate
	refuse := func(e *entry) Decision {
		conflict := conflicts.explain(e)
		return Decision{Conditions: unclaimed(fv1.HTTPTriggerReasonRouteConflict, conflict), Conflict: conflict}
	}
	switch {
	case c.wants == (Area{}):
		return Decision{Conditions: unclaimed("NothingClaimed", "the trigger keeps no path from other namespaces")}
	case candidate == nil && c.stored.lost.Load():
		return refuse(c.stored)
	case candidate == nil:
		return Decision{Conditions: l.migrateLocked(c.stored.claim).conditions()}
	case candidate.blocked || hasRival(conflicts.stored, candidate, nil):
		return refuse(candidate)
	case c.writing != nil:
		return Decision{Conditions: c.writing.conditions()}
	case candidate.lost.Load(), hasRival(conflicts.writing, candidate, nil):
		// The rival may yet be refused, so whatever claim the trigger has must stay.
		return Decision{Conflict: conflictTaken}
	case conflicts.mustWait(candidate):
		l.waiting[c] = struct{}{}
		return Decision{Undecided: true}
	default:
		c.writing = conflicts.swap(nil, c.newEntry(conflicts.writing, l.newClaimLocked(c.wants)))
		return Decision{Conditions: c.writing.conditions()}
	}
}
