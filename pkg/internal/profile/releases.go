package profile

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// LimitsAnnotation on a ResourceQuota holds the tenant's own limits, where the spec has room for releases beyond them.
// It is written as an [annotation.Quota] is.
const LimitsAnnotation = "fission.io/tenant-limits"

const (
	// releasesPerFunction is the ten that the console keeps, and one that has failed or is about to be dropped.
	releasesPerFunction = 11
	// deploysUnderWay is room for the Packages and the stand-ins of a tenant's deploys that have yet to end.
	deploysUnderWay = 64
)

// WithRoomForReleases returns the hard limits and the [LimitsAnnotation] for a tenant of the console. Its kept releases
// are Packages, and its stand-ins are Functions. Neither counts against its limits, but Kubernetes counts every object.
// So the console holds the tenant to those two limits, and the ResourceQuota only bounds what it can store.
func WithRoomForReleases(limits corev1.ResourceList) (hard corev1.ResourceList, annotation string) {
	hard = maps.Clone(limits)
	var own []string
	for _, name := range []corev1.ResourceName{functions, packages} {
		if limit, limited := limits[name]; limited {
			own = append(own, ShortName(name)+"="+limit.String())
		}
	}
	functionLimit, limited := limits[functions]
	if !limited {
		// Any number of functions have any number of releases.
		delete(hard, packages)
		return hard, strings.Join(own, ",")
	}
	// Each function may have a stand-in for a split.
	hard[functions] = quantity(2*count(functionLimit) + deploysUnderWay)
	if limit, limited := limits[packages]; limited {
		hard[packages] = quantity(count(limit) + releasesPerFunction*count(functionLimit) + deploysUnderWay)
	}
	return hard, strings.Join(own, ",")
}

// LimitsOf returns the tenant's own limits: the quota's hard ones, with those of its [LimitsAnnotation] in their place.
func LimitsOf(quota *corev1.ResourceQuota) corev1.ResourceList {
	limits := corev1.ResourceList{}
	maps.Copy(limits, quota.Spec.Hard)
	maps.Copy(limits, ownLimits(quota))
	return limits
}

func ownLimits(quota *corev1.ResourceQuota) corev1.ResourceList {
	// The executor repairs a malformed annotation. The hard limits hold until then.
	own, _ := ParseQuota(quota.Annotations[LimitsAnnotation])
	return own
}
