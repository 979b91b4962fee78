package profile

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Amount is one line of a tenant's usage.
type Amount struct {
	Used  string `json:"used" example:"3" doc:"A Kubernetes quantity"`
	Limit string `json:"limit,omitempty" example:"20" doc:"Left out if there is none"`
}

// Usage holds a tenant's amounts by the [ShortName] of their resource.
type Usage map[string]Amount

// UsageOf returns the tenant's own limits, and their usage as Kubernetes last counted it. In the lines of the
// [LimitsAnnotation] that count includes releases, so their Used is left empty, for the caller to count.
func UsageOf(quota *corev1.ResourceQuota) Usage {
	usage, own := Usage{}, ownLimits(quota)
	for resource, limit := range LimitsOf(quota) {
		amount := Amount{Limit: limit.String()}
		if _, hasRoom := own[resource]; !hasRoom {
			amount.Used = new(quota.Status.Used[resource]).String()
		}
		usage[ShortName(resource)] = amount
	}
	return usage
}

// HasCountedFissionKinds reports whether Kubernetes has counted each of Fission's kinds that the quota limits, without which
// it admits none. That takes milliseconds, but up to 30 s after the CRDs were installed.
func HasCountedFissionKinds(quota *corev1.ResourceQuota) bool {
	for line := range quota.Spec.Hard {
		if _, known := quota.Status.Used[line]; !known && strings.HasSuffix(string(line), ".fission.io") {
			return false
		}
	}
	return true
}
