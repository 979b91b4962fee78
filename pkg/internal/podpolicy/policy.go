// Package podpolicy decides whether a pod may run in a tenant's namespace: by our own rules, by the Pod Security
// level, and by the tenant's profile.
package podpolicy

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	psa "k8s.io/pod-security-admission/api"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

// validatedAnnotation on a pod holds "<the strictest level that it meets>/<its RuntimeClass>". [Policy.Ends] goes
// by this and not by the pod's spec, to which admission may have added, as a service mesh does.
const validatedAnnotation = "fission.io/judged"

// Policy is what one tenant's pods must comply with. The zero Policy is that of the default profile.
type Policy struct {
	// Exposed says that the tenant is meant to be isolated, and that the cluster enforces no NetworkPolicy. Then only
	// images that authenticate their callers may start.
	Exposed bool

	level        psa.Level
	runtimeClass string
	cpu, memory  accounting
	// unknown is set if the profile does not exist. Then no pod is made and none is ended, since
	// the profile that was meant may be stricter or laxer.
	unknown bool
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

func (p Policy) podSecurity() psa.Level { return cmp.Or(p.level, psa.LevelBaseline) }

// Forbids reports whether a pod with these annotations may run no longer. successorErr is the error, if any, of making
// its successor. It counts only for a pod that was never validated, such as stock Fission's.
func (p Policy) Forbids(annotations map[string]string, successorErr error) bool {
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
	p.cpu.declare(spec, corev1.ResourceCPU, amounts{request: "10m", limit: "500m", agentLimit: "500m"})
	p.memory.declare(spec, corev1.ResourceMemory, amounts{request: "32Mi", limit: "256Mi", agentLimit: "128Mi"})
}

// restrict sets what the level "restricted" demands, wherever neither the container nor its pod says otherwise.
func restrict(container *corev1.Container, pod *corev1.PodSecurityContext) {
	own := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
	container.SecurityContext = own
	own.AllowPrivilegeEscalation = cmp.Or(own.AllowPrivilegeEscalation, new(false))
	own.Capabilities = cmp.Or(own.Capabilities, &corev1.Capabilities{})
	if !slices.Contains(own.Capabilities.Drop, "ALL") {
		own.Capabilities.Drop = append(own.Capabilities.Drop, "ALL")
	}
	if pod.RunAsNonRoot == nil {
		own.RunAsNonRoot = cmp.Or(own.RunAsNonRoot, new(true))
	}
	if pod.SeccompProfile == nil {
		own.SeccompProfile = cmp.Or(own.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	}
}
