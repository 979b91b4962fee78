package builders

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

const (
	// ReasonNoBuilder is the [NotReadyReason] that only a change of the Environment, the profile or the cluster can remove.
	ReasonNoBuilder = "NoBuilder"

	reasonNoEnvironment = "EnvironmentNotFound"
	reasonNotReady      = "BuilderNotReady"
)

// Builder is a pod that can take a build.
type Builder struct {
	Environment *fv1.Environment
	Pod         *corev1.Pod
}

// NotReadyReason says, in the terms of a condition, why there is no [Builder].
type NotReadyReason struct {
	Reason, Message string
}

// Find returns a ready pod that was made from the Environment as it is now. It wakes a builder that sleeps.
func (f *Fleet) Find(environment string) (Builder, *NotReadyReason) {
	f.mu.Lock()
	defer f.mu.Unlock()
	env := f.environments.Get(environment)
	if env == nil {
		return Builder{}, &NotReadyReason{reasonNoEnvironment, fmt.Sprintf("waiting for environment %q, which does not exist", environment)}
	}
	if err := whyNoBuilder(env); err != nil {
		return Builder{}, &NotReadyReason{ReasonNoBuilder, err.Error()}
	}
	waiting := func(why string) (Builder, *NotReadyReason) {
		return Builder{}, &NotReadyReason{reasonNotReady, fmt.Sprintf("waiting for the builder of environment %q: %s", env.Name, cmp.Or(why, "it is starting"))}
	}
	if f.sleepTimerLocked(env.Name).Use(time.Now()) {
		f.queue.Add(env.Name)
	}
	state := f.states[env.Name]
	switch {
	case state.environment != env.UID || state.generation != env.Generation || state.policy != f.policy || state.asleep:
		return waiting("")
	case state.halted:
		return Builder{}, &NotReadyReason{ReasonNoBuilder, fmt.Sprintf("the builder of environment %q cannot start: %v", env.Name, podpolicy.ErrExposed)}
	case state.invalid:
		return Builder{}, &NotReadyReason{ReasonNoBuilder, fmt.Sprintf("the builder of environment %q is invalid: %v", env.Name, state.err)}
	}

	var diagnosis string
	for _, pod := range f.pods.List() {
		if pod.Labels[environmentLabel] != string(env.UID) || pod.Annotations[templateAnnotation] != state.template || isGone(pod) {
			continue
		}
		if podstatus.Reachable(pod) {
			return Builder{Environment: env, Pod: pod}, nil
		}
		// The cache has no order, so the greatest is taken. Otherwise the message would flap between pods.
		diagnosis = max(diagnosis, diagnosePod(pod))
	}
	if state.err != nil {
		return waiting(state.err.Error())
	}
	return waiting(cmp.Or(diagnosis, diagnoseDeployment(f.deployments.Get(objectName(env)))))
}

// Exists reports whether a pod that [Fleet.Find] returned is still there.
func (f *Fleet) Exists(pod *corev1.Pod) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	current := f.pods.Get(pod.Name)
	return current != nil && current.UID == pod.UID && !isGone(current)
}

// isGone is also true of a pod that is only marked as deleted. Such a pod stays for as long as its node is lost.
func isGone(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil || podstatus.Ended(pod) }

// diagnosePod says why a pod is not ready, if it can tell. It says the same through all stages of the kubelet's
// back-off, since each new message costs a write of every waiting Package.
func diagnosePod(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "its pod cannot be scheduled: " + condition.Message
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if ended := container.LastTerminationState.Terminated; ended != nil && !container.Ready {
			return fmt.Sprintf("container %q ended with code %d (%s)", container.Name, ended.ExitCode, ended.Reason)
		}
		switch waiting := cmp.Or(container.State.Waiting, &corev1.ContainerStateWaiting{}); waiting.Reason {
		case "", "ContainerCreating", "PodInitializing":
		case "ErrImagePull", "ImagePullBackOff":
			return fmt.Sprintf("container %q cannot pull the image %q", container.Name, container.Image)
		default:
			return fmt.Sprintf("container %q: %s: %s", container.Name, waiting.Reason, waiting.Message)
		}
	}
	return ""
}

func diagnoseDeployment(deployment *appsv1.Deployment) string {
	if deployment == nil {
		return ""
	}
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return condition.Message
		}
	}
	return ""
}
