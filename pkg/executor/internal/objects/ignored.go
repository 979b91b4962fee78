package objects

import (
	"maps"
	"slices"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/workload"
)

// The values that the CRD and the stock CLI fill in are no request for anything.
const (
	defaultConcurrency    = 500
	defaultRequestsPerPod = 1
)

// IgnoredOfFunction lists the fields that the function sets to no effect.
func IgnoredOfFunction(fn *fv1.Function, staticNamespace bool) []string {
	spec, strategy := fn.Spec, fn.Spec.InvokeStrategy.ExecutionStrategy
	pooled := workload.ExecutorType(fn) == fv1.ExecutorTypePoolmgr
	container := workload.ExecutorType(fn) == fv1.ExecutorTypeContainer
	resources := overlayResources(spec.Resources)
	const scaling = "spec.InvokeStrategy.ExecutionStrategy."
	ignored := setOf(map[string]bool{
		"spec.resources":             pooled && len(resources.Requests)+len(resources.Limits) > 0,
		scaling + "MinScale":         pooled && strategy.MinScale > 0,
		scaling + "MaxScale":         pooled && strategy.MaxScale > 1,
		scaling + "hpaMetrics":       pooled && len(strategy.Metrics) > 0,
		scaling + "hpaBehavior":      pooled && strategy.Behavior != nil,
		scaling + "TargetCPUPercent": pooled && strategy.TargetCPUPercent > 0,
		"spec.podspec":               !container && spec.PodSpec != nil,
		"spec.package":               container && spec.Package.PackageRef.Name != "",
		"spec.environment":           container && spec.Environment.Name != "",
		"spec.onceOnly":              !pooled && spec.OnceOnly,
		"spec.retainPods":            !pooled && spec.RetainPods > 0,
		"spec.concurrency":           !pooled && fn.GetConcurrency() != defaultConcurrency,
		"spec.requestsPerPod":        !pooled && fn.GetRequestPerPod() != defaultRequestsPerPod,
		"spec.tool":                  spec.Tool != nil && !staticNamespace,
	})
	if container {
		ignored = append(ignored, ignoredOfPod("spec.podspec.", spec.PodSpec)...)
	}
	return ignored
}

// IgnoredOfEnvironment lists the fields that the environment sets to no effect.
func IgnoredOfEnvironment(env *fv1.Environment) []string {
	asked := env.Spec.Poolsize
	return slices.Concat(
		setOf(map[string]bool{
			"spec.poolsize":                     asked != 0 && asked != legacyPoolSize && replicas(asked) != PoolSize(env),
			"spec.allowAccessToExternalNetwork": env.Spec.AllowAccessToExternalNetwork,
		}),
		ignoredOfPod("spec.runtime.podspec.", env.Spec.Runtime.PodSpec),
		ignoredOfPod("spec.builder.podspec.", env.Spec.Builder.PodSpec),
	)
}

func ignoredOfPod(path string, spec *corev1.PodSpec) []string {
	if spec == nil {
		return nil
	}
	return setOf(map[string]bool{
		path + "automountServiceAccountToken": spec.AutomountServiceAccountToken != nil && *spec.AutomountServiceAccountToken,
		path + "ephemeralContainers":          len(spec.EphemeralContainers) > 0,
		path + "hostIPC":                      spec.HostIPC,
		path + "hostNetwork":                  spec.HostNetwork,
		path + "hostPID":                      spec.HostPID,
		path + "hostUsers":                    spec.HostUsers != nil,
		path + "hostnameOverride":             spec.HostnameOverride != nil,
		path + "os":                           spec.OS != nil,
		path + "overhead":                     len(spec.Overhead) > 0,
		path + "readinessGates":               len(spec.ReadinessGates) > 0,
		path + "resourceClaims":               len(spec.ResourceClaims) > 0,
		path + "resources":                    spec.Resources != nil,
		path + "schedulingGates":              len(spec.SchedulingGates) > 0,
		path + "serviceAccountName":           spec.ServiceAccountName != "" || spec.DeprecatedServiceAccount != "",
		path + "setHostnameAsFQDN":            spec.SetHostnameAsFQDN != nil,
		path + "volumes[].hostPath":           slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil }),
	})
}

func setOf(fields map[string]bool) []string {
	maps.DeleteFunc(fields, func(_ string, set bool) bool { return !set })
	return slices.Sorted(maps.Keys(fields))
}
