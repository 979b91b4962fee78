package provision

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// quotaSpec is all that a profile decides of a ResourceQuota. Its fields are exported for its digest.
type quotaSpec struct {
	corev1.ResourceQuotaSpec
	// OwnLimits is the value of the [profile.LimitsAnnotation], or empty for none.
	OwnLimits string
}

// newQuotaSpec returns nil for no quota.
func newQuotaSpec(limits corev1.ResourceList, namespace *corev1.Namespace) *quotaSpec {
	if len(limits) == 0 {
		return nil
	}
	spec := &quotaSpec{}
	spec.Hard = mergeAndRound(limits)
	if wellknown.MadeByConsole(namespace) {
		spec.Hard, spec.OwnLimits = profile.WithRoomForReleases(spec.Hard)
	}
	return spec
}

func quotaSpecOf(quota *corev1.ResourceQuota) quotaSpec {
	return quotaSpec{quota.Spec, quota.Annotations[profile.LimitsAnnotation]}
}

func buildQuota(meta metav1.ObjectMeta, spec quotaSpec) *corev1.ResourceQuota {
	if spec.OwnLimits != "" {
		metav1.SetMetaDataAnnotation(&meta, profile.LimitsAnnotation, spec.OwnLimits)
	}
	return &corev1.ResourceQuota{ObjectMeta: meta, Spec: spec.ResourceQuotaSpec}
}

// isEnforced goes by a quota's status, as admission does. The quota controller fills that in some time after the create.
func isEnforced(quota *corev1.ResourceQuota) bool { return quota != nil && len(quota.Status.Hard) > 0 }
