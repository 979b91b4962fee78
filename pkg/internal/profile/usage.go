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

// ShortName is a quota's resource as tenants see it, such as functions or limits.cpu.
func ShortName(resource corev1.ResourceName) string {
	return strings.TrimSuffix(strings.TrimPrefix(string(resource), "count/"), ".fission.io")
}

// UsageOf returns the quota's usage, as Kubernetes last counted it.
func UsageOf(quota *corev1.ResourceQuota) Usage {
	usage := Usage{}
	for resource, limit := range LimitsOf(quota) {
		used := quota.Status.Used[resource]
		usage[ShortName(resource)] = Amount{Used: used.String(), Limit: limit.String()}
	}
	return usage
}
