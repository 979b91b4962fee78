package directory

import (
	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/router/internal/routeclaim"
	"github.com/fission-mt/fission-mt/pkg/router/internal/table"
)

// trigger is an HTTPTrigger with what came of it: a route, a refusal, or neither if it is private.
type trigger struct {
	object  *fv1.HTTPTrigger
	route   *table.Route[*Target]
	refusal *refusal

	claimant *routeclaim.Claimant
	wants    routeclaim.Area
	// listed is the route while it is in the table. One that is refused stays out, and so slows no lookup.
	listed *table.Route[*Target]
}

func (t *tenant) rerouteUsersLocked(function string) {
	for _, tr := range t.triggers {
		reference := tr.object.Spec.FunctionReference
		if _, weighted := reference.FunctionWeights[function]; weighted || reference.Name == function {
			t.rerouteLocked(tr)
		}
	}
}

func (t *tenant) triggerChanged(before, after *fv1.HTTPTrigger) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case after == nil:
		t.removeTriggerLocked(before.Name)
	case after.DeletionTimestamp != nil:
		t.removeTriggerLocked(after.Name)
	default:
		t.setTriggerLocked(after)
	}
}

func (t *tenant) setTriggerLocked(object *fv1.HTTPTrigger) {
	name := object.Name
	tr := t.triggers[name]
	if tr == nil {
		tr = &trigger{claimant: t.owner.NewClaimant(name, func() { t.changed(name) })}
		t.triggers[name] = tr
	}
	edited := tr.object == nil || !compilesAlike(tr.object, object)
	tr.object = object
	if !edited {
		t.listLocked(tr)
		return
	}
	t.rerouteAllLocked(t.inForce.Set(name, object.CreationTimestamp.Time, cost(object)))
	t.rerouteLocked(tr)
}

func (t *tenant) removeTriggerLocked(name string) {
	if tr := t.triggers[name]; tr != nil {
		t.dropLocked(tr)
		t.changed(name)
		t.rerouteAllLocked(t.inForce.Remove(name))
	}
}

func (t *tenant) dropLocked(tr *trigger) {
	delete(t.triggers, tr.object.Name)
	tr.claimant.Drop()
	if tr.listed != nil {
		t.routes.Replace(tr.listed, nil)
	}
	if tr.route != nil {
		tr.route.Target.release()
	}
}

func (t *tenant) rerouteAllLocked(names []string) {
	for _, name := range names {
		t.rerouteLocked(t.triggers[name])
	}
}

// rerouteLocked compiles the trigger anew. It lets go of the old route's series only after the new one
// holds its own, so that counters carry on.
func (t *tenant) rerouteLocked(tr *trigger) {
	old := tr.route
	tr.route, tr.wants, tr.refusal = t.compileLocked(tr.object, tr.claimant)
	t.listLocked(tr)
	if old != nil {
		old.Target.release()
	}
}

// listLocked brings the ledger and the table in line with the trigger's route and status.
func (t *tenant) listLocked(tr *trigger) {
	var listed *table.Route[*Target]
	if tr.claimant.Update(tr.object, tr.wants, !t.added.Load()) {
		listed = tr.route
	}
	if listed != tr.listed {
		t.routes.Replace(tr.listed, listed)
		tr.listed = listed
	}
	t.changed(tr.object.Name)
}
