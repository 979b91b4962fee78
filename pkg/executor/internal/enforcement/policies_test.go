package enforcement

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestAnAnswerProvesNothingIfOtherPoliciesOpenBothDirections(t *testing.T) {
	policy := func(name, spec string) networkingv1.NetworkPolicy {
		made := networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}}
		require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &made.Spec))
		return made
	}
	pod := func(address string) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "probe"}}, Status: corev1.PodStatus{PodIP: address}}
	}
	forbid := func(policies ...networkingv1.NetworkPolicy) error {
		return policySet{map[string]string{"team": "platform"}, policies}.forbid(pod("10.0.0.1"), pod("10.0.1.1"))
	}
	ours := policy(name, `{policyTypes: [Ingress, Egress], ingress: [{ports: [{port: 8470}]}], egress: [{ports: [{port: 8470}]}]}`)
	allOut := policy("all-out", `{policyTypes: [Egress], egress: [{}]}`)
	allIn := policy("all-in", `{policyTypes: [Ingress], ingress: [{}]}`)

	assert.NoError(t, forbid(ours))
	assert.NoError(t, forbid(ours, allIn))
	assert.NoError(t, forbid(ours, allOut))
	assert.ErrorContains(t, forbid(ours, allIn, allOut), "all-in, all-out")
	assert.ErrorContains(t, forbid(policy("deny", `{policyTypes: [Ingress]}`)), "is missing")
	assert.ErrorContains(t, forbid(policy(name, `{podSelector: {matchLabels: {app: other}}, policyTypes: [Ingress]}`)), "does not select")
	assert.NoError(t, forbid(ours, allOut, policy("elsewhere", `{podSelector: {matchLabels: {app: other}}, policyTypes: [Ingress], ingress: [{}]}`)))
	assert.NoError(t, forbid(ours, allOut, policy("unused-rules", `{policyTypes: [Egress], ingress: [{}]}`)))
	assert.Error(t, forbid(ours, allIn, policy("to-server", `{policyTypes: [Egress], egress: [{to: [{ipBlock: {cidr: 10.0.1.0/24}}]}]}`)))

	for rule, opens := range map[string]bool{
		`{ports: [{port: 8471}]}`:                true,
		`{ports: [{port: 8472}]}`:                false,
		`{ports: [{port: 8471, protocol: UDP}]}`: false,
		`{ports: [{protocol: TCP}]}`:             true,
		`{ports: [{port: 8000, endPort: 9000}]}`: true,
		`{ports: [{port: 8000, endPort: 8470}]}`: false,
		`{ports: [{port: http}]}`:                false,

		`{from: [{podSelector: {}}]}`:                                                 true,
		`{from: [{podSelector: {}}], ports: [{port: 80}]}`:                            false,
		`{from: [{podSelector: {matchLabels: {app: other}}}]}`:                        false,
		`{from: [{namespaceSelector: {matchLabels: {team: platform}}}]}`:              true,
		`{from: [{namespaceSelector: {matchLabels: {team: a}}, podSelector: {}}]}`:    false,
		`{from: [{namespaceSelector: {}, podSelector: {matchLabels: {app: other}}}]}`: false,
		`{from: [{ipBlock: {cidr: 10.0.0.0/24}}]}`:                                    true,
		`{from: [{ipBlock: {cidr: 10.0.1.0/24}}]}`:                                    false,
		`{from: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}]}`:                false,
	} {
		err := forbid(ours, allOut, policy("platform", `{policyTypes: [Ingress], ingress: [`+rule+`]}`))
		assert.Equal(t, opens, err != nil, rule)
	}
}
