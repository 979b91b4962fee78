// Package podpolicy decides whether a pod may run in a tenant's namespace: by our own rules, by the Pod Security
// level, and by the tenant's profile.
package podpolicy

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	psa "k8s.io/pod-security-admission/api"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// validatedAnnotation on a pod holds "<the strictest level that it meets>/<its RuntimeClass>". The pod itself would
// not do for a later verdict: admission may have added to it, as a service mesh does.
const validatedAnnotation = "fission.io/judged"

// Policy is what one tenant's pods are held to. The zero Policy is that of the default profile.
type Policy struct {
	level        psa.Level
	runtimeClass string
	cpu, memory  accounting
	// unknown makes no pod and ends none, since the profile that was meant may be stricter or laxer.
	unknown bool
}

// accounting says what a container must declare of one resource.
type accounting struct {
	// request and limit are set if the quota refuses a container without one, and nothing fills it in.
	request, limit bool
	// defaulted is set if the LimitRange gives each container a limit.
	defaulted bool
}

// For takes the stricter of the profile's Pod Security level and the one that the Namespace enforces.
func For(given *profile.Profile, namespace *corev1.Namespace) Policy {
	// The executor reports a malformed override, in whose place the profile's own quota holds.
	quota, _ := given.QuotaOf(namespace)
	policy := Policy{
		level:        psa.Level(given.PodSecurity),
		runtimeClass: given.RuntimeClassName,
		unknown:      given.Unknown,
		cpu:          accountingOf(quota, given.Containers, corev1.ResourceCPU),
		memory:       accountingOf(quota, given.Containers, corev1.ResourceMemory),
	}
	if label, set := namespace.Labels[psa.EnforceLevelLabel]; set {
		// As for the API server, what is no level means restricted.
		if enforced, _ := psa.ParseLevel(label); psa.CompareLevels(enforced, policy.level) > 0 {
			policy.level = enforced
		}
	}
	return policy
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

func (p Policy) podSecurity() psa.Level { return cmp.Or(p.level, psa.LevelBaseline) }

// Ends reports whether a pod with these annotations may run no longer. The verdict is the error, if any, of making
// its successor. It counts only for a pod that was never judged, such as stock Fission's.
func (p Policy) Ends(annotations map[string]string, successorErr error) bool {
	if p.unknown {
		return false
	}
	level, runtimeClass, validated := strings.Cut(annotations[validatedAnnotation], "/")
	if !validated {
		if errors.Is(successorErr, ErrRefused) {
			return true
		}
		level = string(psa.LevelBaseline)
	}
	return psa.CompareLevels(psa.Level(level), p.podSecurity()) < 0 || p.runtimeClass != "" && runtimeClass != p.runtimeClass
}

// complete forces the RuntimeClass, and fills in what the level and the quota need and the pod leaves unset.
func (p Policy) complete(spec *corev1.PodSpec) {
	if p.runtimeClass != "" {
		spec.RuntimeClassName = new(p.runtimeClass)
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			if p.podSecurity() == psa.LevelRestricted {
				restrict(&containers[i], cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{}))
			}
		}
	}
	p.cpu.declare(spec, corev1.ResourceCPU, amounts{request: "10m", limit: "500m", fetcherLimit: "500m"})
	p.memory.declare(spec, corev1.ResourceMemory, amounts{request: "32Mi", limit: "256Mi", fetcherLimit: "128Mi"})
}

func restrict(container *corev1.Container, pod *corev1.PodSecurityContext) {
	own := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
	container.SecurityContext = own
	own.AllowPrivilegeEscalation = cmp.Or(own.AllowPrivilegeEscalation, new(false))
	if own.Capabilities = cmp.Or(own.Capabilities, &corev1.Capabilities{}); !slices.Contains(own.Capabilities.Drop, "ALL") {
		own.Capabilities.Drop = append(own.Capabilities.Drop, "ALL")
	}
	if pod.RunAsNonRoot == nil {
		own.RunAsNonRoot = cmp.Or(own.RunAsNonRoot, new(true))
	}
	if pod.SeccompProfile == nil {
		own.SeccompProfile = cmp.Or(own.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	}
}

type amounts struct{ request, limit, fetcherLimit string }

func (a accounting) declare(spec *corev1.PodSpec, name corev1.ResourceName, fallback amounts) {
	mainLimit, mainLimited := spec.Containers[0].Resources.Limits[name]
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			resources, fetcher := &containers[i].Resources, containers[i].Name == wellknown.FetcherContainer
			if _, limited := resources.Limits[name]; limited {
				continue
			}
			request, requested := resources.Requests[name]
			// A limit on the main container may be there for a ResourceQuota that we know nothing of.
			limit := a.limit || fetcher && mainLimited && !a.defaulted
			if !requested && (a.request || limit) {
				request = resource.MustParse(fallback.request)
				resources.Requests = withQuantity(resources.Requests, name, request)
			}
			if limit {
				amount := resource.MustParse(fallback.limit)
				if fetcher {
					amount = resource.MustParse(fallback.fetcherLimit)
				}
				// A builder's fetcher holds the result in memory while it uploads it.
				if fetcher && spec.ServiceAccountName == fv1.FissionBuilderSA && mainLimit.Cmp(amount) > 0 {
					amount = mainLimit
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
