package functions

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// ownerOf is the UID of the function that the object belongs to, or else of the environment.
func ownerOf(object metav1.Object) types.UID {
	return types.UID(cmp.Or(object.GetLabels()[fv1.FUNCTION_UID], object.GetLabels()[fv1.ENVIRONMENT_UID]))
}

// byOwner groups objects by [ownerOf].
type byOwner[T tenancy.Object] map[types.UID]map[types.UID]T

func (index byOwner[T]) replace(before, after T) {
	var none T
	if before != none {
		owner := ownerOf(before)
		if delete(index[owner], before.GetUID()); len(index[owner]) == 0 {
			delete(index, owner)
		}
	}
	if after != none {
		owner := ownerOf(after)
		if index[owner] == nil {
			index[owner] = map[types.UID]T{}
		}
		index[owner][after.GetUID()] = after
	}
}

// of returns the owner's objects, oldest first.
func (index byOwner[T]) of(owner types.UID) []T {
	return slices.SortedFunc(maps.Values(index[owner]), func(a, b T) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), strings.Compare(a.GetName(), b.GetName()))
	})
}

// podState is what we know of a pod beyond its labels, because we are about to change them.
type podState int

const (
	asLabelled podState = iota
	// starting pods are being claimed or specialized.
	starting
	// loaded pods serve, although they are not labelled so yet.
	loaded
	// draining pods get no new request, and are deleted once they are quiet.
	draining
	// broken pods are deleted at once.
	broken
	deleted
)

// pod is the newest that we have seen of one, from the watch or in answer to a write.
type pod struct {
	*corev1.Pod
	state       podState
	specialized time.Time
	lastUsed    time.Time
	// drainBegan is when routers were told to stop using it.
	drainBegan time.Time
	leases     int
	// callLimit is the longest that any call on it may take, by the versions of its functions that it has served.
	callLimit time.Duration
	// stuck is set if it did not recover from a timeout.
	stuck bool
	// handingOver is set until the start that claims the pod has tried to take it out of its pool.
	handingOver bool
}

func (p *pod) leaving() bool {
	return p.state >= draining || p.DeletionTimestamp != nil || podstatus.Ended(p.Pod)
}

func (p *pod) labelledServed() bool { return p.Labels[fv1.SERVED_LABEL] == fv1.SERVED_VALUE }

// serves reports whether the pod of a function may get requests.
func (p *pod) serves() bool {
	return (p.state == loaded || p.state == asLabelled && p.labelledServed()) && podstatus.Reachable(p.Pod) && !podstatus.RuntimeRestarted(p.Pod)
}

type podIndex struct {
	byUID  map[types.UID]*pod
	owners byOwner[*corev1.Pod]
}

func newPodIndex() podIndex {
	return podIndex{byUID: map[types.UID]*pod{}, owners: byOwner[*corev1.Pod]{}}
}

// put ignores a version older than the known one, as the watch delivers after we have written.
func (index podIndex) put(object *corev1.Pod) *pod {
	p := index.byUID[object.UID]
	if p == nil {
		p = &pod{lastUsed: time.Now()}
		index.byUID[object.UID] = p
	} else if order, err := resourceversion.CompareResourceVersion(object.ResourceVersion, p.ResourceVersion); err == nil && order < 0 {
		return p
	}
	index.owners.replace(p.Pod, object)
	p.Pod = object
	return p
}

// written takes in the answer to a write, unless the pod has gone since.
func (index podIndex) written(object *corev1.Pod) {
	if index.byUID[object.UID] != nil {
		trimPod(object)
		object.ManagedFields = nil
		index.put(object)
	}
}

func (index podIndex) remove(uid types.UID) {
	if p := index.byUID[uid]; p != nil {
		p.state = deleted
		index.owners.replace(p.Pod, nil)
		delete(index.byUID, uid)
	}
}

// of returns the owner's pods, oldest first.
func (index podIndex) of(owner types.UID) []*pod {
	objects := index.owners.of(owner)
	pods := make([]*pod, len(objects))
	for i, object := range objects {
		pods[i] = index.byUID[object.UID]
	}
	return pods
}
