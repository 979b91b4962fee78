package directory

import (
	"context"
	"errors"
	"fmt"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/router/internal/expose"
	"github.com/fission-mt/fission-mt/pkg/router/internal/routeclaim"
	"github.com/fission-mt/fission-mt/pkg/router/internal/table"
)

const (
	publishWorkers = 4
	publishTimeout = 30 * time.Second
)

// publisher writes the status, and the Ingresses and HTTPRoutes, of one tenant's triggers while this replica leads.
type publisher struct {
	tenant *tenant
	// queue holds the triggers for which any of that may be out of date.
	queue *reconcile.Queue
}

func newPublisher(t *tenant) *publisher {
	p := &publisher{tenant: t}
	p.queue = reconcile.NewQueue(t.handle, "HTTPTrigger", publishWorkers, p.publish)
	return p
}

// changed has the trigger published, and looked at by those who wait for it. It takes no lock of the tenant's, since
// other tenants' changes call it too.
func (t *tenant) changed(trigger string) {
	namespace, _ := t.owner.Namespace()
	t.waiters.wake(namespace)
	if t.term.Load() != nil {
		t.publisher.queue.Add(trigger)
	}
}

// addAll queues every trigger, and those that are gone but still have an Ingress or HTTPRoute.
func (p *publisher) addAll() {
	t := p.tenant
	term := t.term.Load()
	if term == nil {
		return
	}
	for _, name := range term.exposer.Triggers(t.handle.Name()) {
		p.queue.Add(name)
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	for name := range t.triggers {
		p.queue.Add(name)
	}
}

// publish brings a trigger's Ingress or HTTPRoute, and then its conditions, in line with its route.
func (p *publisher) publish(ctx context.Context, name string) (time.Duration, error) {
	t := p.tenant
	term := t.term.Load()
	if term == nil || term.ctx.Err() != nil {
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	defer context.AfterFunc(term.ctx, cancel)()

	t.ledger.Prune(t.options.Wanted)
	d := p.decide(name, term.exposer)
	if d.undecided {
		return 0, nil
	}
	problem, err := term.exposer.Ensure(ctx, types.NamespacedName{Namespace: t.handle.Name(), Name: name}, d.exposed)
	object := d.object
	if object == nil || ctx.Err() != nil {
		return 0, err
	}

	current := routeclaim.WithoutStale(object.Status.Conditions, d.claimed)
	merged, changed := status.MergeWithIgnored(object, current, ignoredFields(&object.Spec), d.conditions(problem)...)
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
		tr.object.Status.Conditions = conditions
		tr.object.Status.ObservedGeneration = object.Generation
		t.listLocked(tr)
	}
}

// decision is what to publish for a trigger. It has no object if the trigger is gone, and none exposed if
// it is to have no Ingress or HTTPRoute.
type decision struct {
	object, exposed *fv1.HTTPTrigger
	refusal         *refusal
	ungranted       expose.Problem
	// claimed is empty if the conditions of the route claim are to stay as they are.
	claimed []metav1.Condition
	// undecided leaves everything as it is.
	undecided bool
}

func (p *publisher) decide(name string, exposer *expose.Reconciler) (d decision) {
	t := p.tenant
	t.mu.RLock()
	defer t.mu.RUnlock()
	tr := t.triggers[name]
	if tr == nil {
		return d
	}
	claim := tr.claimant.Decide()
	d = decision{object: tr.object, refusal: tr.refusal, claimed: claim.Conditions, undecided: claim.Undecided}
	if t.limit.provisional && !t.inForce.Has(name) {
		d.claimed = nil
	}
	if claim.Undecided {
		return d
	}
	if claim.Conflict != "" {
		d.refusal = refuse(fv1.HTTPTriggerReasonRouteConflict, "%s", claim.Conflict)
		return d
	}
	// A function that is being replaced, or a rival of the tenant's own, is no reason to tear down a load balancer.
	if !isPrivate(tr.object) && (tr.refusal == nil || tr.refusal.reason == fv1.HTTPTriggerReasonFunctionNotFound) {
		d.ungranted = exposer.Ungranted(tr.object, t.grants)
		if d.ungranted == "" {
			d.exposed = tr.object
		}
	}
	if tr.listed == nil {
		return d
	}
	if rival := tr.listed.Rival(); rival != nil {
		d.refusal = refuse(fv1.HTTPTriggerReasonRouteConflict, "%s has the same host and path, and gets the methods that both name", describeRival(tr.listed, rival))
	}
	return d
}

// describeRival names no trigger of another namespace.
func describeRival(route, rival *table.Route[*Target]) string {
	switch own, outranks := rival.Namespace == route.Namespace, rival.Priority > route.Priority; {
	case own && outranks:
		return fmt.Sprintf("the trigger %q, whose priority is higher,", rival.Name)
	case own:
		return fmt.Sprintf("the older trigger %q", rival.Name)
	case outranks:
		return "a trigger of higher priority in another namespace"
	default:
		return "an older trigger in another namespace"
	}
}

func (d decision) conditions(problem expose.Problem) []metav1.Condition {
	admitted := status.Condition(fv1.HTTPTriggerConditionRouteAdmitted, true, fv1.HTTPTriggerReasonRouteAdmitted, "the router serves this trigger")
	switch {
	case d.refusal != nil:
		admitted = status.Condition(admitted.Type, false, d.refusal.reason, d.refusal.message)
	case isPrivate(d.object):
		admitted.Message = "the trigger is private: its function is served only on the internal listener"
	}
	ready := admitted
	ready.Type = fv1.HTTPTriggerConditionReady
	switch {
	case d.refusal != nil:
	case d.ungranted != "":
		ready = status.Condition(ready.Type, false, reasonIngress, string(d.ungranted))
	case problem != "":
		ready = status.Condition(ready.Type, false, fv1.HTTPTriggerReasonInvalidIngressConfig, string(problem))
	}
	return append([]metav1.Condition{admitted, ready}, d.claimed...)
}
