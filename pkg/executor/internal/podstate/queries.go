package podstate

import (
	"slices"
	"strconv"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// This file has the questions that more than one of the planners, the cold start and the status ask of a snapshot.

// Filter returns the pods that match, in a new slice.
func Filter(pods []Pod, matches func(Pod) bool) (matching []Pod) {
	for _, p := range pods {
		if matches(p) {
			matching = append(matching, p)
		}
	}
	return matching
}

// UntilUnused is how much longer something that was last used then must stay unused to have been so for the period.
// A new leader has heard of no use yet, so nothing counts as unused until the routers have had time to find it.
func (t Tenant) UntilUnused(lastUsed time.Time, period time.Duration, now time.Time) time.Duration {
	return max(lastUsed.Add(period).Sub(now), t.added.Add(t.Timings.TakeOver).Sub(now))
}

// Reported reports whether every router has told of all calls that began until then. It is false while none is known.
func (t Tenant) Reported(then time.Time) bool {
	return !t.reportedUntil.IsZero() && !t.reportedUntil.Before(then)
}

// Asleep reports whether a workload must have no pod because the tenant is idle, or else when to ask again. The
// workload's Deployment may be nil.
func (t Tenant) Asleep(current *appsv1.Deployment, now time.Time) (asleep bool, again time.Duration) {
	if t.hasWaiters {
		return false, t.IdleTime
	}
	return t.sleep.Due(current, now)
}

// Diagnose says why the pods, or else the Deployments, are not getting ready. It is nil while they may just be slow.
func (w Workloads) Diagnose() *problem.Problem {
	for _, p := range w.Pods {
		if found := problem.OfPod(p.Pod); found != nil && !p.Leaving() {
			return found
		}
	}
	for _, deployment := range w.Deployments {
		if found := problem.OfDeployment(deployment); found != nil {
			return found
		}
	}
	return nil
}

// despiteUnknownProfile makes a request wait if Kubernetes can still bring it a pod. An unknown profile stops our own
// writes, but the Deployments that exist go on making pods, and the watch may not have shown those yet.
func (w Workloads) despiteUnknownProfile(found *problem.Problem) *problem.Problem {
	running := slices.ContainsFunc(w.Deployments, func(d *appsv1.Deployment) bool { return *d.Spec.Replicas > 0 })
	if found.Is(reason.UnknownProfile) && running && w.Diagnose() == nil {
		return found.WithWait(problem.WaitUntilTimeout)
	}
	return found
}

// Available returns the pool's pods that a function can be loaded into now, oldest first. The Environment must exist.
func (s PoolSnapshot) Available() []Pod {
	return Filter(s.Pods, func(p Pod) bool {
		free := p.Phase == Generic || p.Phase == Serving && objects.Infinite(s.Environment.Environment)
		return free && s.isCurrent(p) && p.Labels[fv1.MANAGED] == "true" && podstatus.Reachable(p.Pod)
	})
}

// isCurrent reports whether the pod is as good as one that the pool would make now. The Environment must exist.
func (s PoolSnapshot) isCurrent(p Pod) bool {
	current := p.Annotations[objects.EnvironmentAnnotation] == s.Environment.Hash && p.Annotations[wellknown.CredentialsAnnotation] == s.Credentials
	allowed := !s.Policy.Forbids(p.Annotations, nil) && s.Policy.MayLoad(p.Annotations)
	return current && allowed && podstatus.HasAgent(p.Pod)
}

// Halted reports whether the pool's image may not run. The Environment must exist.
func (s PoolSnapshot) Halted() bool { return s.halts(s.Policy, s.Environment) }

// Halted reports whether the function has a Deployment of its own, whose image may not run. That of a container function
// cannot show that it authenticates its callers.
func (s FunctionSnapshot) Halted() bool {
	switch {
	case s.Gone(), s.Revision.Pooled():
		return false
	case s.Pool != nil:
		return s.halts(s.Policy, s.Pool.Environment)
	default:
		return s.Policy.Exposed
	}
}

// halts reports whether the environment's image has shown, in these workloads, that it may not run. See [podpolicy.Policy.Halts].
func (w Workloads) halts(policy podpolicy.Policy, env *Environment) bool {
	if !policy.Exposed {
		return false
	}
	pods := make([]*corev1.Pod, len(w.Pods))
	for i, p := range w.Pods {
		pods[i] = p.Pod
	}
	return policy.Halts(env.ImageVersion(), w.Deployments, pods)
}

// Problem says why the pool has no pod to give. The Environment must exist.
func (s PoolSnapshot) Problem() *problem.Problem {
	hash := s.Environment.Hash
	current := Workloads{
		Pods:        Filter(s.Pods, func(p Pod) bool { return p.Annotations[objects.EnvironmentAnnotation] == hash }),
		Deployments: s.Deployments,
	}
	if invalid := s.Environment.Validation.Problem; invalid != nil {
		current.Deployments = slices.DeleteFunc(slices.Clone(s.Deployments), func(d *appsv1.Deployment) bool {
			return d.Spec.Template.Annotations[objects.EnvironmentAnnotation] != hash
		})
		return current.despiteUnknownProfile(invalid)
	}
	if s.Halted() {
		return problem.Exposed()
	}
	if slices.ContainsFunc(current.Pods, func(p Pod) bool { return podstatus.Reachable(p.Pod) && !p.Leaving() }) {
		return nil
	}
	return current.Diagnose()
}

// Gone reports whether the function has been deleted, or is about to be.
func (s FunctionSnapshot) Gone() bool {
	return s.Function == nil || s.Function.DeletionTimestamp != nil
}

// Usable returns the pods that may get the function's requests.
func (s FunctionSnapshot) Usable() []Pod {
	return Filter(slices.Concat(s.Pods, s.SharedPods), func(p Pod) bool {
		if p.Pooled() {
			return p.Serves() && !s.Outdated(p)
		}
		// Which of a Deployment's pods are too old is for its rollout to say.
		return p.Serves() && !s.Revision.Pooled()
	})
}

// Outdated reports whether a pod from a pool must give way to the function's present revision. As a rule it need not
// while that cannot start, so that a failed build or a broken image takes no function down.
func (s FunctionSnapshot) Outdated(p Pod) bool {
	fn := s.Revision.Function
	generation, revision := p.Revision(fn.UID)
	_, environmentExists := s.Environments[types.UID(p.Labels[fv1.ENVIRONMENT_UID])]
	environment, annotated := p.Annotations[objects.EnvironmentAnnotation]
	switch {
	case !environmentExists, !s.Revision.Pooled():
		return true
	case s.Revision.Problem != nil:
		return fnspec.NewestOnly(fn) && generation != fn.Generation
	case !annotated:
		// Stock Fission made it.
		return p.Labels[fv1.FUNCTION_GENERATION] != strconv.FormatInt(fn.Generation, 10)
	default:
		superseded := environment != s.Pool.Environment.Hash || p.Annotations[wellknown.CredentialsAnnotation] != s.Credentials
		return revision != s.Revision.ID || superseded && s.Pool.RolledOut
	}
}

// DeploymentProblem says why the function's Deployment does not run the present revision.
func (s FunctionSnapshot) DeploymentProblem() *problem.Problem {
	if invalid := s.Function.Validation.Problem; invalid != nil {
		return s.despiteUnknownProfile(invalid)
	}
	if s.Halted() {
		return problem.Exposed()
	}
	usable := s.Usable()
	// A quota that refuses one more pod is no problem while others serve.
	if found := s.Diagnose(); found != nil && (!found.Is(reason.NotAdmitted) || len(usable) == 0) {
		return found
	}
	if failure := s.Function.FailureOf(s.Revision.ID); failure != nil {
		return failure.Problem
	}
	scaledToZero := len(s.Deployments) > 0 && *s.Deployments[0].Spec.Replicas == 0
	upToDate := func(p Pod) bool { return p.Annotations[objects.RevisionAnnotation] == s.Function.Template }
	if scaledToZero || slices.ContainsFunc(usable, upToDate) {
		return nil
	}
	return problem.Starting()
}

// Problem says why the function is not ready. For a poolmgr function nil means that it has a pod, or that nothing
// known is in the way of a start.
func (s FunctionSnapshot) Problem() *problem.Problem {
	failure := s.Function.FailureOf(s.Revision.ID)
	switch {
	case s.Revision.Problem != nil:
		return s.Revision.Problem
	case !s.Revision.Pooled():
		return s.DeploymentProblem()
	case len(s.Usable()) > 0:
		return nil
	case failure != nil:
		return failure.Problem
	default:
		return s.Pool.Problem()
	}
}
