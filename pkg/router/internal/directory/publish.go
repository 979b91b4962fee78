package directory

import (
	"context"
	"errors"
	"fmt"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/router/internal/expose"
	"github.com/fission-mt/fission-mt/pkg/router/internal/routeclaim"
)

const publishTimeout = 30 * time.Second

// changed takes no lock of the tenant's, since other tenants' routes call it too.
func (t *tenant) changed(trigger string) {
	if t.term.Load() != nil {
		t.queue.Add(trigger)
	}
}

func (t *tenant) publishAll() {
	term := t.term.Load()
	if term == nil {
		return
	}
	for _, name := range term.keeper.Triggers(t.handle.Name()) {
		t.queue.Add(name)
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	for name := range t.triggers {
		t.queue.Add(name)
	}
}

// publish brings a trigger's Ingress or HTTPRoute, and then its conditions, in line with its route.
func (t *tenant) publish(ctx context.Context, name string) (time.Duration, error) {
	term := t.term.Load()
	if term == nil || term.ctx.Err() != nil {
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	defer context.AfterFunc(term.ctx, cancel)()

	t.ledger.Prune(t.options.Wanted)
	v := t.decision(name, term.keeper)
	if v.undecided {
		return 0, nil
	}
	problem, err := term.keeper.Keep(ctx, types.NamespacedName{Namespace: t.handle.Name(), Name: name}, v.exposed)
	object := v.object
	if object == nil || ctx.Err() != nil {
		return 0, err
	}

	current := routeclaim.WithoutStale(object.Status.Conditions, v.claimed)
	merged, changed := status.MergeWithIgnored(object, current, ignoredFields(&object.Spec), v.conditions(problem)...)
	changed = changed || len(current) < len(object.Status.Conditions)
	if !changed && object.Status.ObservedGeneration == object.Generation {
		return 0, err
	}
	if failure := status.Patch(ctx, t.options.Fission.CoreV1().HTTPTriggers(object.Namespace), object,
		map[string]any{"conditions": merged, "observedGeneration": object.Generation}); failure != nil {
		return 0, errors.Join(err, failure)
	}
	t.written(object, merged)
	return 0, err
}

// written lets the leader serve a trigger that it has called ready without waiting for its own watch.
func (t *tenant) written(object *fv1.HTTPTrigger, conditions []metav1.Condition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if tr := t.triggers[object.Name]; tr != nil && tr.object == object {
		tr.object = object.DeepCopy()
		tr.object.Status.Conditions, tr.object.Status.ObservedGeneration = conditions, object.Generation
		t.listLocked(tr)
	}
}

// decision has no object if the trigger is gone, and none exposed if it is to have no Ingress or HTTPRoute.
type decision struct {
	object, exposed *fv1.HTTPTrigger
	refusal         *refusal
	ungranted       expose.Problem
	// claimed is empty if the conditions of the route claim are to stay as they are.
	claimed []metav1.Condition
	// undecided leaves everything as it is.
	undecided bool
}

func (t *tenant) decision(name string, keeper *expose.Keeper) (v decision) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	tr := t.triggers[name]
	if tr == nil {
		return v
	}
	claim := tr.claimant.Decide()
	v = decision{object: tr.object, refusal: tr.refusal, claimed: claim.Conditions, undecided: claim.Undecided}
	if t.limit.provisional && !t.inForce.Has(name) {
		v.claimed = nil
	}
	if claim.Undecided {
		return v
	}
	if claim.Conflict != "" {
		v.refusal = refuse(fv1.HTTPTriggerReasonRouteConflict, "%s", claim.Conflict)
		return v
	}
	// A function that is being replaced, or a rival of the tenant's own, is no reason to tear down a load balancer.
	if !isPrivate(tr.object) && (tr.refusal == nil || tr.refusal.reason == fv1.HTTPTriggerReasonFunctionNotFound) {
		if v.ungranted = keeper.Ungranted(tr.object, t.grants); v.ungranted == "" {
			v.exposed = tr.object
		}
	}
	if tr.listed == nil {
		return v
	}
	if rival := tr.listed.Rival(); rival != nil {
		who := "an older trigger in another namespace"
		if rival.Namespace == tr.listed.Namespace {
			who = fmt.Sprintf("the older trigger %q", rival.Name)
		}
		v.refusal = refuse(fv1.HTTPTriggerReasonRouteConflict, "%s has the same host and path, and gets the methods that both name", who)
	}
	return v
}

func (v decision) conditions(problem expose.Problem) []metav1.Condition {
	admitted := status.Condition(fv1.HTTPTriggerConditionRouteAdmitted, true, fv1.HTTPTriggerReasonRouteAdmitted, "the router serves this trigger")
	switch {
	case v.refusal != nil:
		admitted = status.Condition(admitted.Type, false, v.refusal.reason, v.refusal.message)
	case isPrivate(v.object):
		admitted.Message = "the trigger is private: its function is served only on the internal listener"
	}
	ready := admitted
	ready.Type = fv1.HTTPTriggerConditionReady
	switch {
	case v.refusal != nil:
	case v.ungranted != "":
		ready = status.Condition(ready.Type, false, reasonIngress, string(v.ungranted))
	case problem != "":
		ready = status.Condition(ready.Type, false, fv1.HTTPTriggerReasonInvalidIngressConfig, string(problem))
	}
	return append([]metav1.Condition{admitted, ready}, v.claimed...)
}
