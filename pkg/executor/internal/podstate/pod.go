package podstate

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/metering"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// drainAnnotation holds [podspec.DrainSeconds] of a pod, whose spec is dropped. It exists only in our cache.
const drainAnnotation = "drain seconds"

// Pod is the newest version of a pod that we have seen, from the watch or in answer to a write, and what we know of it
// besides. The object is shared and must not be changed.
type Pod struct {
	*corev1.Pod
	Phase Phase
	// LastUsed is when the pod was last handed to a router or reported as busy, or else when it was first seen.
	LastUsed time.Time
	// Reservations counts the requests for which [Pods.Reserve] holds room.
	Reservations int
	// LoadedAt is when this leader specialized the pod, if it did.
	LoadedAt time.Time
	// HiddenAt is since when the pod has been draining without the label that routers look for.
	HiddenAt time.Time
	// CallLimit is the longest that any call on the pod may take, by the versions of the functions that it has served.
	CallLimit time.Duration
	// WasReachable is set once the pod has been seen ready.
	WasReachable bool
	// Stuck is set if the pod did not recover from a timeout.
	Stuck bool
	// HandingOver is set until the cold start that claimed the pod has tried to take it out of its pool.
	HandingOver bool
	// Transferring is set while a cold start is giving the pod to another function. No planner may touch it meanwhile.
	Transferring bool
	// TransferFailed is set once that has failed for a cause that another try would meet too.
	TransferFailed bool
}

// Ref names one pod, and no later one of the same name.
type Ref struct {
	Name string
	UID  types.UID
}

// Ref returns the pod's name and UID.
func (p Pod) Ref() Ref { return Ref{Name: p.Name, UID: p.UID} }

// Pooled reports whether the pod is in a pool, or comes from one.
func (p Pod) Pooled() bool { return p.Labels[fv1.EXECUTOR_TYPE] == string(fv1.ExecutorTypePoolmgr) }

// Specialized reports whether the pod is a poolmgr function's own. All other pods were made by a Deployment that
// still accounts for them.
func (p Pod) Specialized() bool { return p.Pooled() && p.Labels[fv1.FUNCTION_UID] != "" }

// Published reports whether the pod has the label that routers look for.
func (p Pod) Published() bool { return p.Labels[fv1.SERVED_LABEL] == fv1.SERVED_VALUE }

// Detached reports whether the pod has been taken from its ReplicaSet.
func (p Pod) Detached() bool { return p.Annotations[objects.DetachedAnnotation] != "" }

// Terminating reports whether the API server has accepted the pod's deletion.
func (p Pod) Terminating() bool { return p.Phase == Deleted || p.DeletionTimestamp != nil }

// Leaving reports whether the pod will never get another request.
func (p Pod) Leaving() bool {
	return p.Phase == Draining || p.Phase == Deleting || p.Terminating() || podstatus.Ended(p.Pod)
}

// Serves reports whether the pod may get requests now.
func (p Pod) Serves() bool {
	return p.Phase == Serving && podstatus.Reachable(p.Pod) && !podstatus.RuntimeRestarted(p.Pod)
}

// DrainsTooBriefly reports whether Kubernetes, were it to delete the pod, could end a call that is within its timeout.
// That is so if the timeout was raised after the pod was made, if an earlier release made it, or if functions share it.
func (p Pod) DrainsTooBriefly() bool {
	seconds, _ := strconv.Atoi(p.Annotations[drainAnnotation])
	return !p.Detached() && !p.Leaving() && p.Published() && time.Duration(seconds)*time.Second < p.CallLimit
}

// Holds reports whether the pod is one that functions share, and has this one loaded.
func (p Pod) Holds(function types.UID) bool {
	return p.Annotations[objects.LoadedAnnotation(function)] != ""
}

// Revision returns the generation and the revision that the pod runs of the function, which must be its own or one that it holds.
func (p Pod) Revision(function types.UID) (generation int64, revision string) {
	number, revision, shared := strings.Cut(p.Annotations[objects.LoadedAnnotation(function)], "/")
	if !shared {
		number = p.Labels[fv1.FUNCTION_GENERATION]
		revision = p.Annotations[objects.RevisionAnnotation]
	}
	generation, _ = strconv.ParseInt(number, 10, 64)
	return generation, revision
}

// Endpoint is how a router reaches the function in this pod.
func (p Pod) Endpoint(function types.UID) podstatus.Endpoint {
	generation, _ := p.Revision(function)
	return podstatus.Endpoint{Function: function, Generation: generation, Pod: p.UID, Address: podstatus.Address(p.Pod), Agent: podstatus.HasAgent(p.Pod)}
}

// ClaimLabels returns the labels that a claimed pod is about to get. It is nil unless the pod is still in its pool.
func ClaimLabels(pod *corev1.Pod) (labels map[string]string) {
	if claim, claimed := pod.Annotations[objects.ClaimAnnotation]; claimed {
		// Only we write the annotation.
		_ = json.Unmarshal([]byte(claim), &labels)
	}
	return labels
}

// TrimPod drops what the executor does not need of a pod. It also shows a claimed pod with the labels that it is about
// to get, so that all other code takes it for the function's, whichever leader claimed it. It can be repeated.
func TrimPod(pod *corev1.Pod) {
	if len(pod.Spec.Containers) > 0 {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, drainAnnotation, strconv.FormatInt(podspec.DrainSeconds(pod), 10))
	}
	podstatus.NoteMemoryLimit(pod)
	metering.TrimMeteredPod(pod)
	metered := pod.Spec
	podstatus.TrimPod(pod)
	pod.Spec = metered
	pod.ManagedFields = nil
	if labels := ClaimLabels(pod); labels != nil {
		pod.Labels = maputil.Merge(pod.Labels, labels)
	}
}
