package expose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/router/internal/grants"
)

// Ungranted names the first thing in the trigger's Ingress or HTTPRoute that its tenant may not have. These
// objects live in the install namespace, where they could use any certificate and configure the whole edge.
func (r *Reconciler) Ungranted(trigger *fv1.HTTPTrigger, granted grants.Grants) Problem {
	var hosts, secrets, gateways []string
	var annotations map[string]string
	switch provider(trigger) {
	case "":
		return ""
	case fv1.RouteProviderGateway:
		config := trigger.Spec.RouteConfig
		annotations = config.Annotations
		for _, host := range httpRouteSpec(config, nil).Hostnames {
			hosts = append(hosts, string(host))
		}
		for _, parent := range parents(config, nil) {
			if name := r.gatewayName(parent); len(r.options.DefaultGateway) == 0 || name != r.gatewayName(r.options.DefaultGateway[0]) {
				gateways = append(gateways, name)
			}
		}
	default:
		spec, asked := ingressSpec(&trigger.Spec)
		hosts = []string{spec.Rules[0].Host}
		annotations = asked
		for _, tls := range spec.TLS {
			hosts = append(hosts, tls.Hosts...)
			secrets = append(secrets, tls.SecretName)
		}
	}
	if len(hosts) == 0 {
		hosts = []string{""}
	}

	lacks := func(key, value string) Problem {
		return Problem(fmt.Sprintf("the route is not exposed, since the Namespace's annotation %s does not list %q", key, value))
	}
	for _, host := range hosts {
		if !granted.Host(host) {
			return lacks(annotation.Hosts, cmp.Or(host, anyHost))
		}
	}
	for _, asked := range []struct {
		annotation string
		values     []string
	}{
		{grants.AnnotationsAnnotation, slices.Sorted(maps.Keys(annotations))},
		{grants.SecretsAnnotation, secrets},
		{grants.GatewaysAnnotation, gateways},
	} {
		for _, value := range asked.values {
			if !granted.Lists(asked.annotation, value) {
				return lacks(asked.annotation, value)
			}
		}
	}
	return ""
}

func (r *Reconciler) gatewayName(parent fv1.GatewayParentRef) string {
	return cmp.Or(parent.Namespace, r.options.Namespace) + "/" + parent.Name
}
