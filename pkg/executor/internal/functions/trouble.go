package functions

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
)

const (
	// troublePatience lets a pod get over a first failed pull, or a quota that another pod is about to free.
	troublePatience = 3 * time.Second

	reasonNotAdmitted    = "NotAdmitted"
	reasonUnknownProfile = "UnknownProfile"
	reasonValidating     = "Validating"

	firstFailurePause   = time.Second
	longestFailurePause = 10 * time.Second
)

// problem is a reason for a condition, and for refusing a demand.
type problem struct {
	reason, message string
	// hint is for the function's callers, and so quotes nothing.
	hint string
	// patience is how long a demand waits for the problem to pass.
	patience time.Duration
	// fleeting problems normally pass before they are worth a write of status.
	fleeting bool
}

const (
	// watchLag covers objects that were written together and reach us through different watches.
	watchLag = time.Second
	// unbounded patience ends with the specialization timeout.
	unbounded = time.Duration(math.MaxInt64)
)

func invalid(err error) *problem {
	switch {
	case errors.Is(err, podpolicy.ErrRefused):
		return &problem{reason: "PodRefused", message: err.Error(), hint: "the function's pod is not allowed; its conditions say why"}
	case errors.Is(err, podpolicy.ErrUnknownProfile):
		return &problem{reason: reasonUnknownProfile, message: err.Error(), hint: "the namespace's profile does not exist", patience: watchLag}
	default:
		return &problem{reason: "InvalidSpec", message: err.Error(), hint: "the function or its environment is not valid"}
	}
}

// validating stands for the verdict on a spec that the reconciler has not checked yet. Until it has, a demand waits,
// and is not refused for what was wrong with an earlier spec or profile.
func validating() *problem {
	return pending(reasonValidating, "the executor has not checked the present spec yet", "")
}

// despiteUnknownProfile makes a demand wait if Kubernetes can still bring it a pod. An unknown profile stops our own
// writes, but the Deployments that exist go on making pods, and the watch may not have shown those yet.
func despiteUnknownProfile(found *problem, deployments []*appsv1.Deployment, pods []*pod) *problem {
	running := slices.ContainsFunc(deployments, func(d *appsv1.Deployment) bool { return *d.Spec.Replicas > 0 })
	if found.reason != reasonUnknownProfile || !running || trouble(deployments, pods) != nil {
		return found
	}
	waiting := *found
	waiting.patience = unbounded
	return &waiting
}

func pending(reason, message, hint string) *problem {
	return &problem{reason: reason, message: message, hint: hint, patience: unbounded, fleeting: true}
}

func missing(kind, name string, listed bool) *problem {
	if !listed {
		return pending("Listing", "the executor has not listed the kind "+kind+" yet", "")
	}
	return &problem{
		reason:   kind + "NotFound",
		message:  fmt.Sprintf("%s %q does not exist", kind, name),
		hint:     "the function's " + kind + " does not exist",
		patience: watchLag,
	}
}

// failure is the last start of a revision that went wrong. It stays until one succeeds.
type failure struct {
	*problem
	revision string
	count    int
	// until holds further starts back, so that broken code does not use up the pool.
	until time.Time
}

// fail needs the lock.
func (t *tenant) fail(f *function, revision string, cause *problem) {
	next := &failure{problem: cause, revision: revision, count: 1}
	if last := f.failureOf(revision); last != nil {
		next.count += last.count
	}
	next.until = time.Now().Add(min(firstFailurePause<<min(next.count-1, 8), longestFailurePause))
	f.failure = next
	if t.functions[f.UID] == f {
		t.Metrics.coldStartErrors.WithLabelValues(f.Namespace, f.Name).Inc()
	}
}

func (f *function) failureOf(revision string) *failure {
	if f.failure != nil && f.failure.revision == revision {
		return f.failure
	}
	return nil
}

func startFailed(err error) *problem {
	return &problem{reason: "SpecializationFailed", message: err.Error(), hint: "the function did not load; its conditions say why"}
}

// refused turns the API server's verdict on an object that a tenant's spec led to into a problem. Other
// errors give nil.
func refused(err error) *problem {
	switch {
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err):
		return invalid(err)
	case apierrors.IsForbidden(err):
		return notAdmitted(err.Error())
	default:
		return nil
	}
}

// unlessInvalid drops an error that only a change of the tenant's spec can mend. It is in the conditions.
func unlessInvalid(err error) error {
	if verdict := refused(err); verdict != nil && verdict.patience == 0 {
		return nil
	}
	return err
}

// quotaName finds the ResourceQuota in the API server's refusal.
var quotaName = regexp.MustCompile(` quota: ([a-z0-9.-]+)`)

func notAdmitted(message string) *problem {
	hint := "the function's pods are not admitted"
	if found := quotaName.FindStringSubmatch(message); found != nil {
		hint = "the namespace's quota " + found[1] + " does not admit another pod"
	}
	return &problem{reason: reasonNotAdmitted, message: message, hint: hint, patience: troublePatience}
}

// trouble says why Deployments, or pods, are not getting ready. It is nil while they may just be slow.
func trouble(deployments []*appsv1.Deployment, pods []*pod) *problem {
	for _, p := range pods {
		if found := podTrouble(p.Pod); found != nil && !p.leaving() {
			return found
		}
	}
	for _, deployment := range deployments {
		for _, condition := range deployment.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
				return notAdmitted(condition.Message)
			}
		}
	}
	return nil
}

func podTrouble(p *corev1.Pod) *problem {
	for _, condition := range p.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			// A cluster autoscaler may yet bring a node.
			return pending(corev1.PodReasonUnschedulable, condition.Message, "no node has room for the function's pod")
		}
	}
	for _, container := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		if ended := container.State.Terminated; container.State.Running != nil || ended != nil && ended.ExitCode == 0 && container.Ready {
			continue
		}
		stuck := func(reason, what string) *problem {
			message := fmt.Sprintf("container %s %s", container.Name, what)
			return &problem{reason: reason, message: message, hint: "the function's pod cannot start", patience: troublePatience}
		}
		// The messages leave out what changes at each of the kubelet's retries, or each would be a write.
		switch waiting := cmp.Or(container.State.Waiting, &corev1.ContainerStateWaiting{}); waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
			return stuck("ImagePullFailed", fmt.Sprintf("cannot pull its image %q", container.Image))
		case "CreateContainerConfigError", "CreateContainerError":
			return stuck("ContainerFailed", "cannot be created: "+waiting.Message)
		}
		if last := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); last != nil && container.RestartCount > 0 {
			return stuck("ContainerFailed", strings.TrimSpace(fmt.Sprintf("keeps exiting with code %d (%s) %s", last.ExitCode, last.Reason, last.Message)))
		}
	}
	return nil
}
