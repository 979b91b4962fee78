package objects

import (
	"slices"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

// The values that the CRD and the stock CLI fill in are no request for anything.
const (
	defaultConcurrency    = 500
	defaultRequestsPerPod = 1
	defaultIdleSeconds    = 120
)

// IgnoredOfFunction lists the fields that the function sets to no effect.
func IgnoredOfFunction(fn *fv1.Function, infiniteEnvironment, staticNamespace bool) []string {
	spec, strategy := fn.Spec, fn.Spec.InvokeStrategy.ExecutionStrategy
	pooled := fnspec.ExecutorType(fn) == fv1.ExecutorTypePoolmgr
	container := fnspec.ExecutorType(fn) == fv1.ExecutorTypeContainer
	ownPods := pooled && !infiniteEnvironment
	resources := overlayResources(spec.Resources)
	const scaling = "spec.InvokeStrategy.ExecutionStrategy."
	ignored := status.Fields(map[string]bool{
		"spec.resources":             pooled && len(resources.Requests)+len(resources.Limits) > 0,
		scaling + "MinScale":         pooled && strategy.MinScale > 0,
		scaling + "MaxScale":         pooled && strategy.MaxScale > 1,
		scaling + "hpaMetrics":       pooled && len(strategy.Metrics) > 0,
		scaling + "hpaBehavior":      pooled && strategy.Behavior != nil,
		scaling + "TargetCPUPercent": pooled && strategy.TargetCPUPercent > 0,
		"spec.podspec":               !container && spec.PodSpec != nil,
		"spec.package":               container && spec.Package.PackageRef.Name != "",
		"spec.environment":           container && spec.Environment.Name != "",
		"spec.onceOnly":              !ownPods && spec.OnceOnly,
		"spec.retainPods":            !ownPods && spec.RetainPods > 0,
		"spec.concurrency":           !ownPods && fn.GetConcurrency() != defaultConcurrency,
		"spec.requestsPerPod":        !pooled && fn.GetRequestPerPod() != defaultRequestsPerPod,
		"spec.tool":                  spec.Tool != nil && !staticNamespace,

		"spec.resources.claims":           len(spec.Resources.Claims) > 0,
		"spec.idletimeout":                pooled && infiniteEnvironment && spec.IdleTimeout != nil && *spec.IdleTimeout != defaultIdleSeconds,
		"spec.functionTimeout":            spec.Streaming != nil && spec.FunctionTimeout > 0 && spec.FunctionTimeout != fv1.DEFAULT_FUNCTION_TIMEOUT,
		scaling + "SpecializationTimeout": strategy.SpecializationTimeout > 0 && strategy.SpecializationTimeout < fv1.DefaultSpecializationTimeOut,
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
		status.Fields(map[string]bool{
			"spec.poolsize":                          asked != 0 && asked != legacyPoolSize && replicas(asked) != PoolSize(env),
			"spec.allowAccessToExternalNetwork":      env.Spec.AllowAccessToExternalNetwork,
			"spec.builder":                           env.Spec.Version == 1 && env.Spec.Builder.Image != "",
			"spec.runtime.container.securityContext": env.Spec.Runtime.Container != nil && escalates(*env.Spec.Runtime.Container),
		}),
		ignoredOfPod("spec.runtime.podspec.", env.Spec.Runtime.PodSpec),
		ignoredOfPod("spec.builder.podspec.", env.Spec.Builder.PodSpec),
	)
}

func ignoredOfPod(path string, spec *corev1.PodSpec) []string {
	if spec == nil {
		return nil
	}
	return status.Fields(map[string]bool{
		path + "automountServiceAccountToken": spec.AutomountServiceAccountToken != nil && *spec.AutomountServiceAccountToken,
		path + "containers[].securityContext": slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), escalates),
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
		path + "schedulingGroup":              spec.SchedulingGroup != nil,
		path + "serviceAccountName":           spec.ServiceAccountName != "" || spec.DeprecatedServiceAccount != "",
		path + "setHostnameAsFQDN":            spec.SetHostnameAsFQDN != nil,
		path + "volumes[].hostPath":           slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil }),
	})
}

// escalates reports what the webhook refuses, and merging takes out of an object that is older than it.
func escalates(container corev1.Container) bool {
	return fv1.ValidateContainerSafety("", &container) != nil
}
