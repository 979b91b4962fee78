package provision

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// roleLabel names the role of a control plane's pod. A tenant can put it on its own pods too.
	roleLabel = "svc"

	// The first two are the chart's.
	routerPort  = 8888
	storagePort = 8000
	dnsPort     = 53
)

// Network is what the policies of isolated tenants need to know of the cluster.
type Network struct {
	// PodRanges are left out of "any address", which on some CNIs would include other tenants' pods.
	PodRanges []netip.Prefix
	// DNSRanges may be reached on the port of DNS, even if they are link-local.
	DNSRanges []netip.Prefix
	// BuilderRanges and BuilderNamespaces, such as a package registry's, may be reached by builders and not by functions.
	BuilderRanges     []netip.Prefix
	BuilderNamespaces []string
}

// Validate refuses what the API server would refuse in each tenant.
func (n Network) Validate() error {
	for _, prefix := range slices.Concat(n.PodRanges, n.DNSRanges, n.BuilderRanges) {
		if prefix.Bits() < 1 || prefix != prefix.Masked() || prefix.Addr().Is4In6() {
			return fmt.Errorf("%s is no range such as 10.244.0.0/16", prefix)
		}
	}
	for _, name := range n.BuilderNamespaces {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q is no namespace's name", name)
		}
	}
	return nil
}

// isolation holds the NetworkPolicies of an isolated tenant. There are two, because no one selector can match both
// function pods and builder pods.
type isolation struct {
	functions, builders networkingv1.NetworkPolicySpec
}

func newIsolation(network Network, cluster tenancy.Config) isolation {
	controlPlane := func(roleName string) []networkingv1.NetworkPolicyPeer {
		return []networkingv1.NetworkPolicyPeer{{
			NamespaceSelector: namespaceNamed(cluster.InstallNamespace),
			PodSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{roleLabel: roleName}},
		}}
	}
	ownNamespace := []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}}

	dns := peers([]string{metav1.NamespaceSystem}, network.DNSRanges)
	egress := []networkingv1.NetworkPolicyEgressRule{
		{To: slices.Concat(ownNamespace, operatorsPods(cluster, network.BuilderNamespaces), outsideCluster(slices.Concat(network.PodRanges, network.BuilderRanges)))},
		{To: dns, Ports: append(ports(corev1.ProtocolUDP, dnsPort), ports(corev1.ProtocolTCP, dnsPort)...)},
		{To: controlPlane(role.Router), Ports: ports(corev1.ProtocolTCP, routerPort)},
		{To: controlPlane(role.Storagesvc), Ports: ports(corev1.ProtocolTCP, storagePort)},
	}
	policy := func(selector string, ingress ...networkingv1.NetworkPolicyIngressRule) networkingv1.NetworkPolicySpec {
		// Both selectors are constants.
		pods, _ := metav1.ParseToLabelSelector(selector)
		return networkingv1.NetworkPolicySpec{
			PodSelector: *pods,
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
			Ingress:     append(ingress, networkingv1.NetworkPolicyIngressRule{From: ownNamespace}),
			Egress:      egress,
		}
	}

	policies := isolation{
		functions: policy(wellknown.FunctionSelector,
			// A container function listens where it likes.
			networkingv1.NetworkPolicyIngressRule{From: controlPlane(role.Router)},
			// The executor checks a runtime that a router could not reach before it replaces the pod.
			networkingv1.NetworkPolicyIngressRule{From: controlPlane(role.Executor), Ports: ports(corev1.ProtocolTCP, agentapi.Port, wellknown.RuntimePort)},
		),
		builders: policy(wellknown.BuilderSelector,
			networkingv1.NetworkPolicyIngressRule{From: controlPlane(role.Buildermgr), Ports: ports(corev1.ProtocolTCP, agentapi.Port, wellknown.BuilderPort)},
		),
	}
	// A rule without peers would allow everything.
	if to := peers(network.BuilderNamespaces, network.BuilderRanges); len(to) > 0 {
		policies.builders.Egress = append(slices.Clone(egress), networkingv1.NetworkPolicyEgressRule{To: to})
	}
	return policies
}

// peers selects all pods of the namespaces, and the ranges.
func peers(namespaces []string, ranges []netip.Prefix) (list []networkingv1.NetworkPolicyPeer) {
	for _, name := range namespaces {
		list = append(list, networkingv1.NetworkPolicyPeer{NamespaceSelector: namespaceNamed(name)})
	}
	for _, prefix := range ranges {
		list = append(list, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: prefix.String()}})
	}
	return list
}

// operatorsPods selects the pods that belong to neither a tenant nor the control plane, but for those of the excepted namespaces.
func operatorsPods(cluster tenancy.Config, except []string) []networkingv1.NetworkPolicyPeer {
	lacking := func(label string) metav1.LabelSelectorRequirement {
		return metav1.LabelSelectorRequirement{Key: label, Operator: metav1.LabelSelectorOpDoesNotExist}
	}
	leftOut := slices.Compact(slices.Sorted(slices.Values(slices.Concat([]string{cluster.InstallNamespace}, cluster.StaticNamespaces, except))))
	return []networkingv1.NetworkPolicyPeer{
		{NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			lacking(tenancy.ManagedLabel),
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: leftOut},
		}}},
		{
			NamespaceSelector: namespaceNamed(cluster.InstallNamespace),
			PodSelector:       &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{lacking(roleLabel)}},
		},
	}
}

// outsideCluster covers the internet and the nodes, but for the excepted ranges.
func outsideCluster(except []netip.Prefix) []networkingv1.NetworkPolicyPeer {
	v4 := &networkingv1.IPBlock{CIDR: "0.0.0.0/0", Except: []string{"169.254.0.0/16"}}
	// Over IPv6, AWS serves a node's credentials from a range that is not link-local.
	v6 := &networkingv1.IPBlock{CIDR: "::/0", Except: []string{"fe80::/10", "fd00:ec2::/32"}}
	for _, prefix := range except {
		block := v6
		if prefix.Addr().Is4() {
			block = v4
		}
		block.Except = append(block.Except, prefix.String())
	}
	return []networkingv1.NetworkPolicyPeer{{IPBlock: v4}, {IPBlock: v6}}
}

func namespaceNamed(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}}
}

func ports(protocol corev1.Protocol, numbers ...int32) (list []networkingv1.NetworkPolicyPort) {
	for _, number := range numbers {
		list = append(list, networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(number))})
	}
	return list
}
