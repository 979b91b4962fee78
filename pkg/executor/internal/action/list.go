package action

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
)

// List collects the actions of one plan, and has the steps that several planners take. The zero List is empty.
type List struct {
	actions []Action
	requeue time.Duration
	deleted map[types.UID]bool
}

// Add appends an action.
func (l *List) Add(action Action) { l.actions = append(l.actions, action) }

// Actions returns the plan. Its one [Requeue], if any, comes last.
func (l *List) Actions() []Action {
	if l.requeue > 0 {
		return append(l.actions, Requeue{After: l.requeue})
	}
	return l.actions
}

// Requeue asks for another plan no later than after the delay, if that is positive.
func (l *List) Requeue(delay time.Duration) { l.requeue = Sooner(l.requeue, delay) }

// Sooner returns the shorter of two delays. One that is not positive means never.
func Sooner(a, b time.Duration) time.Duration {
	if a > 0 && b > 0 {
		return min(a, b)
	}
	return max(a, b, 0)
}

// DeletePod deletes the pod whatever it is doing, unless that has been done or planned.
func (l *List) DeletePod(p podstate.Pod) {
	if p.Terminating() || l.Deletes(p) {
		return
	}
	if l.deleted == nil {
		l.deleted = map[types.UID]bool{}
	}
	l.deleted[p.UID] = true
	l.Add(DeletePod{Pod: p.Ref(), From: p.Phase})
}

// Deletes reports whether [List.DeletePod] has been called for the pod.
func (l *List) Deletes(p podstate.Pod) bool { return l.deleted[p.UID] }

// DeleteAll deletes those of the objects that are not being deleted yet.
func DeleteAll[T metav1.Object](l *List, objects []T) {
	for _, object := range objects {
		if object.GetDeletionTimestamp() == nil {
			l.Add(DeleteObject{Object: object})
		}
	}
}

// Asleep is [podstate.Tenant.Asleep] for a plan that acts on the answer.
func (l *List) Asleep(tenant podstate.Tenant, current *appsv1.Deployment, now time.Time) bool {
	asleep, again := tenant.Asleep(current, now)
	l.Requeue(again)
	if asleep {
		l.Add(Sleep{Deployment: current})
	}
	return asleep
}

// EndForbidden deletes an owner's Deployments and their pods if the policy ends any of them, and returns the Deployments
// that stay. A rollout would not do: it keeps the old pods until new ones are ready, which may be never. The buildError
// is that of making their successor.
func (l *List) EndForbidden(policy podpolicy.Policy, owned podstate.Workloads, buildError error) []*appsv1.Deployment {
	pods := podstate.Filter(owned.Pods, func(p podstate.Pod) bool {
		return !p.Specialized() && !p.Terminating() && policy.Forbids(p.Annotations, buildError)
	})
	forbidden := func(d *appsv1.Deployment) bool { return policy.Forbids(d.Spec.Template.Annotations, buildError) }
	if len(pods) == 0 && !slices.ContainsFunc(owned.Deployments, forbidden) {
		return owned.Deployments
	}
	DeleteAll(l, owned.Deployments)
	for _, p := range pods {
		l.DeletePod(p)
	}
	return nil
}

// Halt keeps a Deployment whose image may not run from making pods. Those that serve go on, as when a cluster turns out to
// enforce no NetworkPolicy. So it is paused until the reaper has detached them, and only then scaled to zero.
func Halt(owned podstate.Workloads, deployment Change[*appsv1.Deployment]) {
	if deployment.Current != nil && slices.ContainsFunc(owned.Pods, func(p podstate.Pod) bool { return p.Serves() && !p.Detached() }) {
		deployment.Wanted.Spec.Paused = true
		deployment.Wanted.Spec.Replicas = nil
	} else {
		deployment.Wanted.Spec.Replicas = new(int32(0))
	}
}

// Adopt returns the Deployment that can become the wanted one, whoever made it, and deletes the others. It gives wanted
// that Deployment's name and selector, which cannot change.
func (l *List) Adopt(existing []*appsv1.Deployment, wanted *appsv1.Deployment) (current *appsv1.Deployment) {
	var others []*appsv1.Deployment
	for _, candidate := range existing {
		selector, err := metav1.LabelSelectorAsSelector(candidate.Spec.Selector)
		if current == nil && err == nil && candidate.DeletionTimestamp == nil && selector.Matches(labels.Set(wanted.Spec.Template.Labels)) {
			current = candidate
			wanted.Name = candidate.Name
			wanted.Spec.Selector = candidate.Spec.Selector
		} else {
			others = append(others, candidate)
		}
	}
	DeleteAll(l, others)
	return current
}
