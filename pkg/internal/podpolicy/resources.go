package podpolicy

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// accounting says what a container must declare of one resource.
type accounting struct {
	// request and limit are set if the quota refuses a container without one, and nothing fills it in.
	request, limit bool
	// defaulted is set if the LimitRange gives each container a limit.
	defaulted bool
}

func accountingOf(quota corev1.ResourceList, containers profile.Containers, name corev1.ResourceName) accounting {
	has := func(list corev1.ResourceList, prefix corev1.ResourceName) bool {
		_, found := list[prefix+name]
		return found
	}
	defaulted := has(containers.DefaultLimits, "") || has(containers.Max, "")
	limit := !defaulted && has(quota, "limits.")
	counted := limit || has(quota, "") || has(quota, "requests.")
	return accounting{request: counted && !defaulted && !has(containers.DefaultRequests, ""), limit: limit, defaulted: defaulted}
}

// amounts are the fallbacks for one resource.
type amounts struct{ request, limit, agentLimit string }

// declare gives each container the request and the limit that it lacks and that the quota would refuse it without.
func (a accounting) declare(spec *corev1.PodSpec, name corev1.ResourceName, fallback amounts) {
	_, mainLimited := spec.Containers[0].Resources.Limits[name]
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			resources := &containers[i].Resources
			agent := containers[i].Name == wellknown.AgentContainer
			if _, limited := resources.Limits[name]; limited {
				continue
			}
			request, requested := resources.Requests[name]
			// A limit on the main container may be there for a ResourceQuota that we know nothing of.
			limit := a.limit || agent && mainLimited && !a.defaulted
			if !requested && (a.request || limit) {
				request = resource.MustParse(fallback.request)
				resources.Requests = withQuantity(resources.Requests, name, request)
			}
			if limit {
				amount := resource.MustParse(fallback.limit)
				if agent {
					amount = resource.MustParse(fallback.agentLimit)
				}
				if request.Cmp(amount) > 0 {
					amount = request
				}
				resources.Limits = withQuantity(resources.Limits, name, amount)
			}
		}
	}
}

func withQuantity(list corev1.ResourceList, name corev1.ResourceName, quantity resource.Quantity) corev1.ResourceList {
	if list == nil {
		list = corev1.ResourceList{}
	}
	list[name] = quantity
	return list
}
