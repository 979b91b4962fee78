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

	object, refusal := t.verdict(name)
	exposed := object
	// A function that is being replaced, or a rival, is no reason to tear down a load balancer.
	if refusal != nil && refusal.reason != fv1.HTTPTriggerReasonFunctionNotFound && refusal.reason != fv1.HTTPTriggerReasonRouteConflict {
		exposed = nil
	}
	problem, err := term.keeper.Keep(ctx, types.NamespacedName{Namespace: t.handle.Name(), Name: name}, exposed)
	if object == nil || ctx.Err() != nil {
		return 0, err
	}

	merged, changed := status.MergeWithIgnored(object, object.Status.Conditions, ignoredFields(&object.Spec), conditions(refusal, problem)...)
	if changed || object.Status.ObservedGeneration != object.Generation {
		err = errors.Join(err, status.Patch(ctx, t.options.Fission.CoreV1().HTTPTriggers(object.Namespace), object,
			map[string]any{"conditions": merged, "observedGeneration": object.Generation}))
	}
	return 0, err
}

// verdict returns no object if the trigger is gone.
func (t *tenant) verdict(name string) (*fv1.HTTPTrigger, *refusal) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	tr := t.triggers[name]
	if tr == nil {
		return nil, nil
	}
	if tr.route == nil {
		return tr.object, tr.refusal
	}
	rival := tr.route.Rival()
	if rival == nil {
		return tr.object, nil
	}
	who := "an older trigger in another namespace"
	if rival.Namespace == tr.route.Namespace {
		who = fmt.Sprintf("the older trigger %q", rival.Name)
	}
	return tr.object, refuse(fv1.HTTPTriggerReasonRouteConflict, "%s has the same host and path, and gets the methods that both name", who)
}

func conditions(refusal *refusal, problem expose.Problem) []metav1.Condition {
	if refusal != nil {
		return []metav1.Condition{
			status.Condition(fv1.HTTPTriggerConditionRouteAdmitted, false, refusal.reason, refusal.message),
			status.Condition(fv1.HTTPTriggerConditionReady, false, refusal.reason, refusal.message),
		}
	}
	admitted := status.Condition(fv1.HTTPTriggerConditionRouteAdmitted, true, fv1.HTTPTriggerReasonRouteAdmitted, "the router serves this trigger")
	ready := status.Condition(fv1.HTTPTriggerConditionReady, true, admitted.Reason, admitted.Message)
	if problem != "" {
		ready = status.Condition(fv1.HTTPTriggerConditionReady, false, fv1.HTTPTriggerReasonInvalidIngressConfig, string(problem))
	}
	return []metav1.Condition{admitted, ready}
}
