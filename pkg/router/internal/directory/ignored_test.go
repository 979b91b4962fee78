package directory

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestFieldsWithoutEffectAreNamed(t *testing.T) {
	for text, want := range map[string][]string{
		`{relativeurl: /a, ingressconfig: {host: "*", path: /a}}`:                                 nil,
		`{prefix: /a, keepPrefix: true}`:                                                          nil,
		`{createingress: true, ingressconfig: {host: a, path: /a, tls: a, annotations: {a: b}}}`:  nil,
		`{routeConfig: {provider: ingress, tls: a}, ingressconfig: {host: a, path: /a}}`:          nil,
		`{routeConfig: {provider: gateway, hostnames: [a, b], gateway: {parentRefs: [name: a]}}}`: nil,

		`{prefix: /a, relativeurl: /b}`:                    {"spec.relativeurl"},
		`{relativeurl: /a, keepPrefix: true}`:              {"spec.keepPrefix"},
		`{createingress: true, ingressconfig: {host: a}}`:  {"spec.ingressconfig.host"},
		`{createingress: true, ingressconfig: {path: /a}}`: {"spec.ingressconfig.path"},
		`{routeConfig: {provider: gateway, tls: a}}`:       {"spec.routeConfig.tls"},
		`{ingressconfig: {host: a, path: /a, tls: a, annotations: {a: b}}}`: {
			"spec.ingressconfig.annotations", "spec.ingressconfig.host", "spec.ingressconfig.tls",
		},
		`{routeConfig: {provider: ingress, hostnames: [a, b], gateway: {parentRefs: [name: a]}}}`: {
			"spec.routeConfig.gateway", "spec.routeConfig.hostnames[1:]",
		},
	} {
		var spec fv1.HTTPTriggerSpec
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), &spec))
		assert.ElementsMatch(t, want, ignoredFields(&spec), text)
	}
}
