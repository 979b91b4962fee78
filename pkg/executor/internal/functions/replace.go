package functions

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// This file is about the pods that a Deployment makes: those of pools, and of newdeploy and container functions.
//
// To retire one, the executor first detaches it from its ReplicaSet, which makes another at once. The pod is then
// ours, like a specialized one, and is deleted when it has no call left.

const (
	// detachedAnnotation marks a pod that has been taken from its ReplicaSet.
	detachedAnnotation = "fission.io/detached"
	// templateHashLabel is how a ReplicaSet tells its pods from the others of its Deployment.
	templateHashLabel = appsv1.DefaultDeploymentUniqueLabelKey

	// A pod that has turned unready is replaced after one of these times. One that holds a function gets longer,
	// because it may fail its readiness probe only while it is overloaded.
	idleUnreadyTimeout    = 5 * time.Second
	servingUnreadyTimeout = 15 * time.Second
)

// podOwner is the Function or Environment of a Deployment.
type podOwner struct {
	uid types.UID
	// references is nil if the owner is gone.
	references []metav1.OwnerReference
	callLimit  time.Duration
}

func (t *tenant) functionAsOwner(fn *fv1.Function) podOwner {
	return podOwner{uid: fn.UID, references: t.Objects.Owner("Function", fn), callLimit: fnspec.CallLimit(fn)}
}

// environmentAsOwner needs the lock.
func (t *tenant) environmentAsOwner(env *environment) podOwner {
	owner := podOwner{uid: env.UID, references: t.Objects.Owner("Environment", env.Environment)}
	if !objects.Infinite(env.Environment) {
		return owner
	}
	for _, f := range t.functions {
		if f.Spec.Environment.Name == env.Name && pooled(f.Function) {
			owner.callLimit = max(owner.callLimit, fnspec.CallLimit(f.Function))
		}
	}
	return owner
}

func (p *pod) detached() bool { return p.Annotations[detachedAnnotation] != "" }

// deploymentPods are those that the owner's Deployment has made, oldest first. It needs the lock.
func (t *tenant) deploymentPods(owner types.UID) []*pod {
	return slices.DeleteFunc(t.pods.of(owner), func(p *pod) bool { return p.pooled() && p.Labels[fv1.FUNCTION_UID] != "" })
}

// planReplacements deletes the pods that have ended, and retires those that are stuck or stay unready. It also keeps
// a rollout from ending a pod under a call. It needs the lock.
func (t *tenant) planReplacements(todo *plan, owner podOwner) {
	pods := t.deploymentPods(owner.uid)
	// Detached pods serve on in place of those that the Deployment still lacks.
	var lacking int32
	for _, deployment := range t.deployments.of(owner.uid) {
		lacking += *deployment.Spec.Replicas
	}
	for _, p := range pods {
		if !p.detached() && !p.leaving() && podstatus.Reachable(p.Pod) {
			lacking--
		}
	}

	for _, p := range pods {
		p.callLimit = max(p.callLimit, owner.callLimit)
		idle := p.pooled() && !p.labelledServed() && !p.detached()
		switch {
		case p.state == starting, p.state == deleted, p.DeletionTimestamp != nil:
		case p.state == broken, podstatus.Ended(p.Pod), idle && staysUnready(todo, p, idleUnreadyTimeout):
			t.deletePod(todo, p)
		case p.state == draining, staysUnready(todo, p, servingUnreadyTimeout), p.detached() && (lacking <= 0 || !p.serves()):
			p.state = draining
			t.retireDeploymentPod(todo, p, owner)
		case p.detached():
			lacking--
		case p.needsRescue(pods):
			t.rescue(todo, p, owner)
		}
	}
}

// staysUnready reports whether the pod has been unready for that long, and otherwise plans to look again.
func staysUnready(todo *plan, p *pod, timeout time.Duration) bool {
	since, lost := podstatus.UnreadySince(p.Pod)
	if !lost {
		return false
	}
	left := time.Until(since.Add(timeout))
	todo.revisit(left)
	return left <= 0
}

func (t *tenant) retireDeploymentPod(todo *plan, p *pod, owner podOwner) {
	if p.detached() {
		t.drain(todo, p)
		return
	}
	object := p.Pod
	todo.do(func(ctx context.Context) error {
		return t.detach(ctx, object, owner, map[string]any{templateHashLabel: nil, fv1.SERVED_LABEL: nil})
	})
}

func (t *tenant) detach(ctx context.Context, object *corev1.Pod, owner podOwner, labels map[string]any) error {
	return t.patchPodMetadata(ctx, object.Name, map[string]any{
		"uid":             object.UID,
		"labels":          labels,
		"annotations":     map[string]any{detachedAnnotation: "true"},
		"ownerReferences": owner.references,
	})
}

// drainsTooBriefly reports whether Kubernetes, were it to delete the pod, could end a call that is within its timeout.
// That is so if the timeout was raised after the pod was made, if an earlier release made it, or if functions share it.
func (p *pod) drainsTooBriefly() bool {
	seconds, _ := strconv.Atoi(p.Annotations[drainAnnotation])
	return !p.detached() && !p.leaving() && p.labelledServed() && time.Duration(seconds)*time.Second < p.callLimit
}

// needsRescue reports whether a rollout is about to delete a pod that drains too briefly.
func (p *pod) needsRescue(siblings []*pod) bool {
	return p.drainsTooBriefly() && slices.ContainsFunc(siblings, p.isSucceededBy)
}

// isSucceededBy reports whether the other pod shows that a rollout has begun, and that there is room for it.
func (p *pod) isSucceededBy(other *pod) bool {
	own, others := p.Labels[templateHashLabel], other.Labels[templateHashLabel]
	return own != "" && others != "" && own != others && !other.leaving() && !other.CreationTimestamp.Before(&p.CreationTimestamp)
}

// rescue takes a pod out of a rollout, and lets it serve on. Its ReplicaSet is deleted first, but not that one's pods:
// it would otherwise make another pod with the same short grace period.
func (t *tenant) rescue(todo *plan, p *pod, owner podOwner) {
	object, ownerLabel := p.Pod, fv1.FUNCTION_UID
	if p.pooled() {
		ownerLabel = fv1.ENVIRONMENT_UID
	}
	replicaSet := labels.Set{ownerLabel: string(owner.uid), templateHashLabel: p.Labels[templateHashLabel]}
	todo.do(func(ctx context.Context) error {
		err := t.Kube.AppsV1().ReplicaSets(t.namespace).DeleteCollection(ctx,
			metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}, metav1.ListOptions{LabelSelector: replicaSet.String()})
		if err != nil {
			return fmt.Errorf("deleting the ReplicaSet of pod %s: %w", object.Name, err)
		}
		return t.detach(ctx, object, owner, map[string]any{templateHashLabel: nil})
	})
}

// retireStuck takes a router's word that pods did not recover from a timeout.
func (t *tenant) retireStuck(report executorapi.FunctionActivity) {
	t.change(func() {
		for _, uid := range report.Pods {
			p := t.pods.byUID[uid]
			if p == nil || p.stuck || p.state == starting {
				continue
			}
			t.handle.Logger().Info("replacing a pod that did not recover from a timeout", "pod", p.Name, "function", report.Function.Name)
			p.stuck, p.state = true, max(p.state, draining)
			reconcileOwners(t, p.Pod)
		}
	})
}
