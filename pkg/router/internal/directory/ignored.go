package directory

import (
	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

// ignoredFields lists what the trigger sets to no effect, because another of its fields overrides or excludes it.
func ignoredFields(spec *fv1.HTTPTriggerSpec) []string {
	var route fv1.RouteConfig
	if spec.RouteConfig != nil {
		route = *spec.RouteConfig
	}
	_, isPrefix := pathOf(spec)
	ingress, gateway := route.Provider == fv1.RouteProviderIngress, route.Provider == fv1.RouteProviderGateway
	legacy, legacyApplies := spec.IngressConfig, spec.CreateIngress && spec.RouteConfig == nil
	// The stock CLI writes the host "*" and a path into every trigger. A rule needs both, and routeConfig falls back on it.
	namesHost := legacy.Host != "" && legacy.Host != "*"
	hostApplies := legacy.Path != "" && (legacyApplies || ingress && len(route.Hostnames) == 0)
	return status.Fields(map[string]bool{
		"spec.relativeurl":               isPrefix && spec.RelativeURL != "" && spec.RelativeURL != *spec.Prefix,
		"spec.keepPrefix":                !isPrefix && spec.KeepPrefix,
		"spec.ingressconfig.annotations": !legacyApplies && len(legacy.Annotations) > 0,
		"spec.ingressconfig.tls":         !legacyApplies && legacy.TLS != "",
		"spec.ingressconfig.host":        namesHost && !hostApplies,
		"spec.ingressconfig.path":        legacyApplies && legacy.Host == "" && legacy.Path != "",
		"spec.routeConfig.tls":           gateway && route.TLS != "",
		"spec.routeConfig.gateway":       ingress && route.Gateway != nil && len(route.Gateway.ParentRefs) > 0,
		"spec.routeConfig.hostnames[1:]": ingress && len(route.Hostnames) > 1,
	})
}
