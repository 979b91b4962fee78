package plan

import (
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

// Limits bound how many objects a tenant may have.
type Limits struct {
	// Quota is what the tenant's ResourceQuota allows.
	Quota corev1.ResourceList
	// Profile bounds triggers beside the quota. One more than it allows would be stored, and then do nothing.
	Profile profile.Limits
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
		count := len(list[metav1.Object](s, resource))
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
