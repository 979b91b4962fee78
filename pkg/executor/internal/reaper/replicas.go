package reaper

import (
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// templateHashLabel is how a ReplicaSet tells its pods from the others of its Deployment.
const templateHashLabel = appsv1.DefaultDeploymentUniqueLabelKey

// replicaPods decides on the pods that a Deployment has made: those of a pool, or of a newdeploy or container function.
// It deletes those that have ended, and retires those that are stuck or stay unready.
//
// To retire one, it first detaches it from its ReplicaSet, which makes another at once. The pod is then ours, like a
// specialized one, and gets the given owners.
//
// It also keeps a rollout from ending a pod under a call. Say a function's timeout is raised from 60 s to 600 s. Its
// running pod was made to outlast its deletion by 62 s, so the rollout could cut off a call. The pod is therefore
// rescued: it is detached but keeps its label, serves until the Deployment has all its new pods, and then drains.
// As many detached pods as kept says stay in any case.
func (r *reaper) replicaPods(owned podstate.Workloads, owners []metav1.OwnerReference, kept int32) {
	pods := podstate.Filter(owned.Pods, func(p podstate.Pod) bool { return !p.Specialized() })
	// Detached pods serve on in place of those that the Deployment still lacks.
	var lacking int32
	for _, deployment := range owned.Deployments {
		lacking += *deployment.Spec.Replicas
	}
	for _, p := range pods {
		if !p.Detached() && !p.Leaving() && podstatus.Reachable(p.Pod) {
			lacking--
		}
	}
	lacking = max(lacking, kept)

	for _, p := range pods {
		holdsNoCode := p.Pooled() && !p.Published() && !p.Detached()
		switch {
		case p.Phase == podstate.Claimed, p.Terminating():
		case p.Phase == podstate.Deleting, podstatus.Ended(p.Pod), holdsNoCode && r.staysUnready(p, r.tenant.Timings.IdleUnready):
			r.plan.DeletePod(p)
		case p.Phase == podstate.Draining, r.staysUnready(p, r.tenant.Timings.ServingUnready), p.Detached() && (lacking <= 0 || !p.Serves()):
			r.beginDrain(p, time.Time{})
			if p.Detached() {
				r.continueDrain(p)
			} else {
				r.plan.Add(action.DetachPod{Pod: p.Ref(), Owners: owners})
			}
		case p.Detached():
			lacking--
		case p.DrainsTooBriefly() && hasSuccessor(p, pods):
			r.plan.Add(action.RescuePod{Pod: p.Ref(), ReplicaSet: replicaSetOf(p), Owners: owners})
		}
	}
}

// hasSuccessor reports whether a newer pod of another template shows that a rollout has begun, and that there is room for it.
func hasSuccessor(p podstate.Pod, siblings []podstate.Pod) bool {
	own := p.Labels[templateHashLabel]
	return own != "" && slices.ContainsFunc(siblings, func(other podstate.Pod) bool {
		template := other.Labels[templateHashLabel]
		return template != "" && template != own && !other.Leaving() && !other.CreationTimestamp.Before(&p.CreationTimestamp)
	})
}

// replicaSetOf returns labels that only the pod's ReplicaSet has.
func replicaSetOf(p podstate.Pod) map[string]string {
	ownerLabel := fv1.FUNCTION_UID
	if p.Pooled() {
		ownerLabel = fv1.ENVIRONMENT_UID
	}
	return map[string]string{ownerLabel: string(podstate.OwnerOf(p)), templateHashLabel: p.Labels[templateHashLabel]}
}
