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

	claim *routeclaim.Claimant
	wants routeclaim.Area
	// listed is the route while it is in the table. One that is refused stays out, and so slows no lookup.
	listed *table.Route[*Target]
}

func (t *tenant) rerouteUsers(function string) {
	for _, tr := range t.triggers {
		reference := tr.object.Spec.FunctionReference
		if _, weighted := reference.FunctionWeights[function]; weighted || reference.Name == function {
			t.reroute(tr)
		}
	}
}

func (t *tenant) triggerChanged(before, after *fv1.HTTPTrigger) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case after == nil:
		t.removeTrigger(before.Name)
	case after.DeletionTimestamp != nil:
		t.removeTrigger(after.Name)
	default:
		t.setTrigger(after)
	}
}

func (t *tenant) setTrigger(object *fv1.HTTPTrigger) {
	name := object.Name
	tr := t.triggers[name]
	if tr == nil {
		tr = &trigger{claim: t.owner.NewClaimant(name, func() { t.changed(name) })}
		t.triggers[name] = tr
	}
	edited := tr.object == nil || tr.object.Generation != object.Generation || isPrivate(tr.object) != isPrivate(object)
	if tr.object = object; !edited {
		t.list(tr)
		return
	}
	t.rerouteAll(t.inForce.Set(name, object.CreationTimestamp.Time, cost(object)))
	t.reroute(tr)
}

func (t *tenant) removeTrigger(name string) {
	if tr := t.triggers[name]; tr != nil {
		t.drop(tr)
		t.changed(name)
		t.rerouteAll(t.inForce.Remove(name))
	}
}

func (t *tenant) drop(tr *trigger) {
	delete(t.triggers, tr.object.Name)
	tr.claim.Drop()
	if tr.listed != nil {
		t.routes.Replace(tr.listed, nil)
	}
	if tr.route != nil {
		tr.route.Target.release()
	}
}

func (t *tenant) rerouteAll(names []string) {
	for _, name := range names {
		t.reroute(t.triggers[name])
	}
}

// reroute lets go of the old route's series only after the new one holds its own, so that counters carry on.
func (t *tenant) reroute(tr *trigger) {
	old := tr.route
	tr.route, tr.wants, tr.refusal = t.compile(tr.object, tr.claim)
	t.list(tr)
	if old != nil {
		old.Target.release()
	}
}

// list brings the ledger and the table in line with the trigger's route and status.
func (t *tenant) list(tr *trigger) {
	var listed *table.Route[*Target]
	if tr.claim.Update(tr.object, tr.wants, !t.added.Load()) {
		listed = tr.route
	}
	if listed != tr.listed {
		t.routes.Replace(tr.listed, listed)
		tr.listed = listed
	}
	t.changed(tr.object.Name)
}
