package enforcement

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/internal/netprobe"
)

// policySet is the NetworkPolicies of the install namespace. Policies add up, so a platform's own can open the port
// that the chart's leaves closed. An answer on that port would then prove nothing.
type policySet struct {
	namespaceLabels map[string]string
	policies        []networkingv1.NetworkPolicy
}

// sameAs reports whether no policy has come, gone or changed its spec.
func (s policySet) sameAs(other policySet) bool {
	return slices.EqualFunc(s.policies, other.policies, func(a, b networkingv1.NetworkPolicy) bool {
		return a.UID == b.UID && a.Generation == b.Generation
	})
}

// forbid returns an error unless the policies forbid the client's call of the server's closed port. One direction is
// enough for that.
func (s policySet) forbid(client, server *corev1.Pod) error {
	if !slices.ContainsFunc(s.policies, func(policy networkingv1.NetworkPolicy) bool { return policy.Name == name }) {
		return fmt.Errorf("the chart's NetworkPolicy %s is missing", name)
	}
	inIsolated, inOpeners := s.evaluate(networkingv1.PolicyTypeIngress, server, client)
	outIsolated, outOpeners := s.evaluate(networkingv1.PolicyTypeEgress, client, server)
	if inIsolated && len(inOpeners) == 0 || outIsolated && len(outOpeners) == 0 {
		return nil
	}
	openers := slices.Compact(slices.Sorted(slices.Values(append(inOpeners, outOpeners...))))
	if len(openers) == 0 {
		return fmt.Errorf("the NetworkPolicy %s does not select the probe's pods", name)
	}
	return fmt.Errorf("the port that the probe needs closed is opened by these NetworkPolicies of the install namespace: %s", strings.Join(openers, ", "))
}

// evaluate reports whether any policy isolates the pod in that direction, and names those that let the call through.
func (s policySet) evaluate(direction networkingv1.PolicyType, pod, peer *corev1.Pod) (isolated bool, openers []string) {
	for _, policy := range s.policies {
		if !slices.Contains(policy.Spec.PolicyTypes, direction) || !selects(&policy.Spec.PodSelector, pod.Labels) {
			continue
		}
		isolated = true
		var opens bool
		if direction == networkingv1.PolicyTypeIngress {
			opens = slices.ContainsFunc(policy.Spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool { return s.allows(rule.Ports, rule.From, peer) })
		} else {
			opens = slices.ContainsFunc(policy.Spec.Egress, func(rule networkingv1.NetworkPolicyEgressRule) bool { return s.allows(rule.Ports, rule.To, peer) })
		}
		if opens {
			openers = append(openers, policy.Name)
		}
	}
	return isolated, openers
}

// allows evaluates one rule, in which an empty list stands for all.
func (s policySet) allows(ports []networkingv1.NetworkPolicyPort, peers []networkingv1.NetworkPolicyPeer, pod *corev1.Pod) bool {
	isPod := func(peer networkingv1.NetworkPolicyPeer) bool {
		if peer.IPBlock != nil {
			return blockHolds(peer.IPBlock, pod.Status.PodIP)
		}
		return selects(peer.NamespaceSelector, s.namespaceLabels) && selects(peer.PodSelector, pod.Labels)
	}
	return (len(ports) == 0 || slices.ContainsFunc(ports, coversClosedPort)) && (len(peers) == 0 || slices.ContainsFunc(peers, isPod))
}

// coversClosedPort is false for a named port, since the probe's pods name none.
func coversClosedPort(port networkingv1.NetworkPolicyPort) bool {
	switch {
	case ptr.Deref(port.Protocol, corev1.ProtocolTCP) != corev1.ProtocolTCP:
		return false
	case port.Port == nil:
		return true
	default:
		first := port.Port.IntVal
		return port.Port.Type == intstr.Int && first <= netprobe.ClosedPort && netprobe.ClosedPort <= ptr.Deref(port.EndPort, first)
	}
}

// blockHolds is false for a pod that has no address yet. It takes an ipBlock to match pods, as it does on some CNIs.
func blockHolds(block *networkingv1.IPBlock, podIP string) bool {
	address, _ := netip.ParseAddr(podIP)
	holds := func(cidr string) bool {
		prefix, _ := netip.ParsePrefix(cidr)
		return prefix.Contains(address)
	}
	return holds(block.CIDR) && !slices.ContainsFunc(block.Except, holds)
}

// selects is true for a selector that is left out. The API server admits no invalid one.
func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set))
}
