package profile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
)

// QuotaAnnotation on a Namespace overrides limits of its profile's quota, as in "pods=50,limits.cpu=4".
const QuotaAnnotation = "fission.io/quota"

// ParseQuota reads the value of a [QuotaAnnotation].
func ParseQuota(text string) (corev1.ResourceList, error) {
	limits := corev1.ResourceList{}
	for _, entry := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		name, value, _ := strings.Cut(entry, "=")
		limit, err := resource.ParseQuantity(value)
		if err != nil || limit.Sign() < 0 || !validLimit(name, limit) {
			return nil, fmt.Errorf("%q is not a resource and its limit, such as pods=50", entry)
		}
		limits[corev1.ResourceName(name)] = limit
	}
	return limits, nil
}

// validLimit keeps a typo from making the API server refuse the whole ResourceQuota.
func validLimit(name string, limit resource.Quantity) bool {
	amount := strings.TrimPrefix(strings.TrimPrefix(name, "requests."), "limits.")
	if slices.Contains([]string{"cpu", "memory", "ephemeral-storage"}, amount) || name == "requests.storage" {
		return true
	}
	counted := []string{"pods", "services", "secrets", "configmaps", "persistentvolumeclaims", "services.nodeports", "services.loadbalancers"}
	qualified := strings.Contains(name, "/") && len(validation.IsQualifiedName(name)) == 0
	return (qualified || slices.Contains(counted, name)) && limit.MilliValue()%1000 == 0
}

// QuotaOf returns the profile's quota with the namespace's overrides. With an error it returns the profile's alone.
func (p *Profile) QuotaOf(namespace *corev1.Namespace) (corev1.ResourceList, error) {
	overrides, err := ParseQuota(namespace.Annotations[QuotaAnnotation])
	if err != nil {
		return p.Quota, fmt.Errorf("the annotation %s: %w", QuotaAnnotation, err)
	}
	quota := corev1.ResourceList{}
	maps.Copy(quota, p.Quota)
	maps.Copy(quota, overrides)
	return quota, nil
}
