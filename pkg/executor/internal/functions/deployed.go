package functions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// planDeployment keeps the Deployment, Service and autoscaler of a newdeploy or container function.
func (t *tenant) planDeployment(todo *plan, f *function, v version) {
	if f.waking && len(t.usable(f, v)) > 0 {
		t.endWaking(f)
	}
	if v.problem != nil {
		// What runs goes on running, unless the policy ends it or its environment is gone.
		if slices.ContainsFunc(t.endForbidden(todo, f.UID, nil), t.lostItsEnvironment) {
			t.deleteDeployed(todo, f.UID)
		}
		return
	}
	var wanted *appsv1.Deployment
	var err error
	if v.env == nil {
		wanted, err = t.Objects.Container(v.fn, v.content, t.policy)
	} else {
		wanted, err = t.Objects.NewDeploy(v.fn, v.env.Environment, v.credentials, v.content, t.policy)
	}
	existing := t.endForbidden(todo, f.UID, err)
	if err != nil {
		f.invalid = invalid(err)
		return
	}
	f.template = wanted.Spec.Template.Annotations[objects.RevisionAnnotation]
	t.replaceDeadPods(todo, f, v)

	deployments := t.Kube.AppsV1().Deployments(t.namespace)
	services := t.Kube.CoreV1().Services(t.namespace)
	autoscalers := t.Kube.AutoscalingV2().HorizontalPodAutoscalers(t.namespace)
	current, others := pickDeployment(existing, wanted)
	deleteAll(todo, deployments, others)
	service, otherServices := named(t.services.of(f.UID), wanted.Name)
	deleteAll(todo, services, otherServices)
	autoscaler, otherAutoscalers := named(t.autoscalers.of(f.UID), wanted.Name)
	deleteAll(todo, autoscalers, otherAutoscalers)

	// Kubernetes would wake only the newest version, so the pods of one that works stay while that does not.
	lastWorking := t.sleep.IdleTime > 0 && len(t.usable(f, v)) > 0 && t.deploymentProblem(f, v) != nil
	if !lastWorking && t.sleeps(todo, current) {
		wanted.Spec.Replicas = new(int32(0))
	} else {
		wanted.Spec.Replicas = t.scale(todo, f, current)
	}
	stuck := trouble(existing, nil)
	if slices.ContainsFunc(t.deploymentPods(f.UID), (*pod).drainsTooBriefly) && (stuck == nil || stuck.reason != reasonNotAdmitted) {
		// The rollout must not delete a pod before [tenant.rescue] has had its chance. Under a full quota that never comes.
		wanted.Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(0))
	}
	wantedService, wantedAutoscaler := objects.Service(wanted), objects.Autoscaler(t.podLimit.Scale(v.fn), wanted)
	woken := current != nil && *current.Spec.Replicas == 0 && wanted.Spec.Replicas != nil && f.demands > 0
	specChanges := f.specChanges
	todo.do(func(ctx context.Context) error {
		err := managed.EnsureDeployment(ctx, deployments, current, wanted)
		if err == nil {
			if woken {
				t.Metrics.coldStarts.WithLabelValues(v.fn.Namespace, v.fn.Name).Inc()
				t.coldStarts.Inc()
			}
			err = errors.Join(
				managed.EnsureService(ctx, services, service, wantedService),
				managed.EnsureAutoscaler(ctx, autoscalers, autoscaler, wantedAutoscaler),
			)
		}
		if verdict := refused(err); verdict != nil || err == nil {
			t.change(func() {
				// Otherwise the verdict is out of date, and the function is queued again.
				if f.specChanges == specChanges {
					f.invalid = verdict
				}
			})
		}
		return unlessInvalid(err)
	})
}

// forgetVerdict follows a change of anything that the function's Deployment is made from. It needs the lock.
func (f *function) forgetVerdict() {
	f.specChanges++
	if f.invalid != nil {
		f.invalid = validating()
	}
}

func (t *tenant) lostItsEnvironment(deployment *appsv1.Deployment) bool {
	uid, has := deployment.Labels[fv1.ENVIRONMENT_UID]
	return has && t.environments[types.UID(uid)] == nil
}

// scale returns the replica count to write, or nil to leave it to the autoscaler.
func (t *tenant) scale(todo *plan, f *function, current *appsv1.Deployment) *int32 {
	least := objects.MinScale(t.podLimit.Scale(f.Function))
	if current == nil {
		// Even a function that may scale to zero starts once, so that its first caller finds a pod.
		f.lastActive, f.rested = time.Now(), false
		return new(max(least, 1))
	}
	replicas := *current.Spec.Replicas
	left := t.untilUnused(f.lastActive, idleTimeout(f.Function))
	switch {
	case replicas < least, replicas == 0 && f.demands > 0 && t.beginWaking(f):
		return new(max(least, 1))
	case int(replicas) > int(t.podLimit):
		return new(int32(t.podLimit))
	case f.demands > 0:
		// The last demand to leave queues the function.
	case left > 0:
		todo.revisit(left)
	case replicas <= least:
		f.rested = true
	case !f.rested || least == 0:
		// Only once in each idle time, or we would fight an autoscaler that follows something other than requests.
		return &least
	}
	return nil
}

// replaceDeadPods deletes the pods that will never serve: a fetcher loads its function only once, at its start,
// and stays up if that fails.
func (t *tenant) replaceDeadPods(todo *plan, f *function, v version) {
	for _, p := range t.pods.of(f.UID) {
		began := fetcherStart(p.Pod)
		_, wasReady := podstatus.UnreadySince(p.Pod)
		switch {
		case p.pooled(), p.leaving(), wasReady:
		case podstatus.Reachable(p.Pod) && podstatus.RuntimeRestarted(p.Pod):
			t.deletePod(todo, p)
		case podstatus.Reachable(p.Pod):
			p.specialized = began
			if p.Annotations[objects.RevisionAnnotation] == f.template {
				f.failure = nil
			}
		case began.IsZero(), !p.specialized.IsZero() && !podstatus.RuntimeRestarted(p.Pod):
		case time.Since(began) < specializationTimeout(v.fn):
			todo.revisit(specializationTimeout(v.fn) - time.Since(began))
		default:
			cause := podTrouble(p.Pod)
			if cause == nil {
				cause = startFailed(fmt.Errorf("no pod loaded the function within %s; the log of a pod's container %s says why",
					specializationTimeout(v.fn), wellknown.FetcherContainer))
			}
			t.fail(f, v.revision, cause)
			t.deletePod(todo, p)
		}
	}
}

func fetcherStart(p *corev1.Pod) time.Time {
	for _, container := range p.Status.ContainerStatuses {
		if container.Name == wellknown.FetcherContainer && container.State.Running != nil {
			return container.State.Running.StartedAt.Time
		}
	}
	return time.Time{}
}

// deploymentProblem says why the function's Deployment does not run the version. It needs the lock.
func (t *tenant) deploymentProblem(f *function, v version) *problem {
	deployments, pods := t.deployments.of(f.UID), t.pods.of(f.UID)
	if f.invalid != nil {
		return despiteUnknownProfile(f.invalid, deployments, pods)
	}
	if stuck := trouble(deployments, pods); stuck != nil && (stuck.reason != reasonNotAdmitted || len(t.usable(f, v)) == 0) {
		return stuck
	}
	if failed := f.failureOf(v.revision); failed != nil {
		return failed.problem
	}
	asleep := len(deployments) > 0 && *deployments[0].Spec.Replicas == 0
	upToDate := func(p *pod) bool { return p.Annotations[objects.RevisionAnnotation] == f.template }
	if asleep || slices.ContainsFunc(t.usable(f, v), upToDate) {
		return nil
	}
	return rollingOut()
}

// rollingOut is fleeting. It follows each update, but only once the Deployment is written, which is about when a
// script's next `fission fn update` has read the Function.
func rollingOut() *problem {
	return pending("Starting", "no pod of the present version is ready yet", "the function's pod did not get ready")
}

// deleteDeployed needs the lock.
func (t *tenant) deleteDeployed(todo *plan, function types.UID) {
	deleteAll(todo, t.Kube.AutoscalingV2().HorizontalPodAutoscalers(t.namespace), t.autoscalers.of(function))
	deleteAll(todo, t.Kube.CoreV1().Services(t.namespace), t.services.of(function))
	deleteAll(todo, t.Kube.AppsV1().Deployments(t.namespace), t.deployments.of(function))
}

func named[T tenancy.Object](all []T, name string) (found T, others []T) {
	for _, object := range all {
		if object.GetName() == name {
			found = object
		} else {
			others = append(others, object)
		}
	}
	return found, others
}
