package plan

import (
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

// Limits bound how many objects a tenant may have.
type Limits struct {
	// Quota is the tenant's own. Its ResourceQuota has more room for Functions and Packages, since Kubernetes counts
	// stand-ins and kept releases too.
	Quota corev1.ResourceList
	// Profile bounds triggers beside the quota. One more than it allows would be stored, and then do nothing.
	Profile profile.Limits
	// MaxMemory is the profile's most for one container, or zero.
	MaxMemory resource.Quantity
}

// QuotaName is the resource's line in a ResourceQuota.
func (r Resource) QuotaName() corev1.ResourceName {
	return corev1.ResourceName("count/" + r + ".fission.io")
}

// ProfileLimit returns the profile's limit on a resource and the name of its field, which is empty if there is none.
func (l Limits) ProfileLimit(resource Resource) (limit int, field string) {
	switch resource {
	case HTTPTriggers:
		return l.Profile.Routes, "routes"
	case TimeTriggers:
		return l.Profile.Timers, "timers"
	default:
		return 0, ""
	}
}

// checkQuota refuses unless there is room for one more of each resource.
//
// Kubernetes enforces the quota too, but not exactly: its count lags behind deletions, and its controller can
// overwrite a new count with an old one. This counts the snapshot, which is exact while the tenant's lock is held.
func (s *Snapshot) checkQuota(resources ...Resource) error {
	for _, resource := range resources {
		count := s.count(resource) + s.creations(resource)
		if limit, limited := s.Limits.Quota[resource.QuotaName()]; limited && int64(count) >= limit.Value() {
			return problem.New(http.StatusForbidden, "the quota of %s is used up: the limit is %d; delete one first", resource, limit.Value())
		}
		if limit, field := s.Limits.ProfileLimit(resource); field != "" && count >= limit {
			return problem.New(http.StatusForbidden, "the quota of %s is used up: the limit is %d, by the field %s of your profile; delete one first",
				resource, limit, field)
		}
	}
	return nil
}

func (s *Snapshot) count(resource Resource) int {
	return len(slices.DeleteFunc(list[metav1.Object](s, resource), func(object metav1.Object) bool { return !Counts(object) }))
}

// Counts reports whether an object counts against its tenant's quota. A stand-in does not, nor a release that is not current.
func Counts(object metav1.Object) bool {
	state, isRelease := object.GetLabels()[objects.StateLabel]
	return !objects.IsStandIn(object) && (!isRelease || state == string(objects.Current))
}

// Counted selects the objects that [Counts].
const Counted = objects.NoStandIns + "," + objects.StateLabel + " notin (pending,failed,kept)"

// creations is how many objects of the resource the functions whose first release is under way will add.
func (s *Snapshot) creations(resource Resource) int {
	coming := sets.New[string]()
	for _, release := range s.Pending() {
		// A commit that was cut short may have created the trigger already.
		adds := resource == Functions || resource == Packages || resource == HTTPTriggers && s.Get(resource, objects.TriggerName(release.Function)) == nil
		if adds && s.Function(release.Function) == nil {
			coming.Insert(release.Function)
		}
	}
	return coming.Len()
}
