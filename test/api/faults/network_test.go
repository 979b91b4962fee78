package faults_test

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/mattfenwick/cyclonus/pkg/matcher"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// network is simulated by Cyclonus: nothing is sent anywhere. Its ipBlocks match pods too, which is the worse case.
type network struct {
	t        *testing.T
	peers    map[string]*matcher.TrafficPeer
	policies []*networkingv1.NetworkPolicy
}

func (w *network) addPod(name, namespace string, labels map[string]string) {
	found, err := cluster.Kube.CoreV1().Namespaces().Get(w.t.Context(), namespace, metav1.GetOptions{})
	require.NoError(w.t, err)
	w.peers[name] = &matcher.TrafficPeer{
		IP:       netip.AddrFrom4([4]byte{10, 244, 0, byte(len(w.peers))}).String(),
		Internal: &matcher.InternalPeer{Namespace: namespace, NamespaceLabels: found.Labels, PodLabels: labels},
	}
}

// addTenant adds <name>-fn, <name>-builder, and <name>-app, which is not Fission's. The tenant tries to pass its
// pods off as the router, and to take them out of the policies.
func (w *network) addTenant(name string, n *tenant) {
	ctx := w.t.Context()
	_, err := cluster.Fission.CoreV1().Environments(n.name).Patch(ctx, "node", types.MergePatchType, []byte(`{
		"metadata": {"labels": {"svc": "router", "application": "fission-router", "executorType": "none", "owner": "buildermgr"}},
		"spec": {"builder": {"image": "builder"}}}`), metav1.PatchOptions{})
	require.NoError(w.t, err)
	harness.Eventually(w.t, func(c *assert.CollectT) {
		pool := n.pool(c).Spec.Template.Labels
		require.Equal(c, "router", pool["svc"])
		builders, err := cluster.Kube.AppsV1().Deployments(n.name).List(ctx, metav1.ListOptions{LabelSelector: "owner=buildermgr"})
		require.NoError(c, err)
		require.Len(c, builders.Items, 1)
		w.addPod(name+"-fn", n.name, pool)
		w.addPod(name+"-builder", n.name, builders.Items[0].Spec.Template.Labels)
	})
	w.addPod(name+"-app", n.name, map[string]string{"svc": "timer"})
	policies, err := cluster.Kube.NetworkingV1().NetworkPolicies(n.name).List(ctx, metav1.ListOptions{})
	require.NoError(w.t, err)
	for _, policy := range policies.Items {
		w.policies = append(w.policies, &policy)
	}
}

// newNetwork has the control plane, the tenants a and b, a static tenant's pod, the operator's pods and some addresses.
func newNetwork(p *plane, helmArgs ...string) *network {
	w := &network{t: p.t, peers: map[string]*matcher.TrafficPeer{}}
	chart := helmtest.Render(p.t, helmArgs...)
	for name, deployment := range helmtest.ByName[appsv1.Deployment](p.t, chart, "Deployment") {
		w.addPod(name, harness.InstallNamespace, deployment.Spec.Template.Labels)
	}
	for _, policy := range helmtest.ByName[networkingv1.NetworkPolicy](p.t, chart, "NetworkPolicy") {
		accepted, err := cluster.Kube.NetworkingV1().NetworkPolicies(policy.Namespace).Create(p.t.Context(), &policy,
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		require.NoError(p.t, err)
		w.policies = append(w.policies, accepted)
	}
	w.addTenant("a", p.tenant())
	w.addTenant("b", p.tenant())
	w.addPod("static-app", staticNamespace, nil)
	w.addPod("dns", metav1.NamespaceSystem, nil)
	w.addPod("prometheus", cluster.Namespace(p.t).Name, map[string]string{"app": "prometheus"})
	w.addPod("collector", harness.InstallNamespace, nil)
	for name, ip := range map[string]string{
		"apiserver": "10.200.0.1", "internet": "203.0.113.7", "internet6": "2001:db8::7",
		"link-local": "169.254.7.7", "link-local6": "fe80::7", "node-dns": "169.254.20.10",
	} {
		w.peers[name] = &matcher.TrafficPeer{IP: ip}
	}
	return w
}

// sources returns all that may reach the destination's port, itself aside. No address is a source but the internet.
func (w *network) sources(destination string, protocol corev1.Protocol, port int) (names []string) {
	require.Contains(w.t, w.peers, destination)
	engine := matcher.BuildNetworkPolicies(false, w.policies)
	for _, name := range slices.Sorted(maps.Keys(w.peers)) {
		traffic := &matcher.Traffic{Source: w.peers[name], Destination: w.peers[destination], Protocol: protocol, ResolvedPort: port}
		if name != destination && (!w.peers[name].IsExternal() || name == "internet") && engine.IsTrafficAllowed(traffic).IsAllowed() {
			names = append(names, name)
		}
	}
	return names
}

// allowed is a row that allows exactly the sources in from, or with a leading "all but", exactly the others. Those never
// include console-lint, which may reach nothing.
type allowed struct {
	to   string
	port int
	from string
}

func (w *network) assertAllowed(protocol corev1.Protocol, table ...allowed) {
	for _, row := range table {
		listed, inverted := strings.CutPrefix(row.from, "all but")
		wanted := strings.Fields(listed)
		if inverted {
			refused := append(wanted, row.to, "console-lint")
			wanted = slices.DeleteFunc(slices.Collect(maps.Keys(w.peers)), func(name string) bool {
				return slices.Contains(refused, name) || w.peers[name].IsExternal() && name != "internet"
			})
		}
		assert.ElementsMatch(w.t, wanted, w.sources(row.to, protocol, row.port), "to %s:%d/%s", row.to, row.port, protocol)
	}
}

const (
	everyone     = "all but"
	notConfined  = "all but a-fn a-builder b-fn b-builder"
	notOfTenants = notConfined + " a-app b-app static-app internet"
)

func TestThePoliciesAllowExactlyTheListedPairs(t *testing.T) {
	registry := cluster.Namespace(t).Name
	w := newNetwork(startPlane(t, func(config *executor.Config) {
		config.PodRanges = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16"), netip.MustParsePrefix("fd00:10::/56")}
		config.DNSRanges = []netip.Prefix{netip.MustParsePrefix("169.254.20.10/32")}
		config.BuilderRanges = []netip.Prefix{netip.MustParsePrefix("192.168.7.0/24")}
		config.BuilderNamespaces = []string{registry}
	}), helmtest.Everything)
	w.peers["pod6"] = &matcher.TrafficPeer{IP: "fd00:10::7"}
	w.peers["private-registry"] = &matcher.TrafficPeer{IP: "192.168.7.7"}
	w.addPod("registry", registry, nil)

	w.assertAllowed(corev1.ProtocolTCP, []allowed{
		{"a-fn", 8888, "router executor a-builder a-app"},
		{"a-fn", 3000, "router a-builder a-app"},
		{"a-fn", 8000, "router executor a-builder a-app"},
		{"a-builder", 8000, "buildermgr a-fn a-app"},
		{"a-builder", 8001, "buildermgr a-fn a-app"},
		{"a-builder", 8888, "a-fn a-app"},
		{"a-app", 80, "all but b-fn b-builder"},
		{"static-app", 80, notConfined},
		{"pod6", 80, notConfined},

		{"router", 8888, everyone},
		{"router", 8889, "timer kubewatcher console mqtrigger-kafka mcp"},
		{"executor", 8888, "router console"},
		{"database", 5432, "router storagesvc console recorder"},
		{"storagesvc", 8000, "console a-fn a-builder b-fn b-builder"},
		{"console", 8090, notConfined},
		{"console", 8091, notConfined},
		{"console-lint", 8001, "console"},
		{"console-lint", 8004, "console"},
		{"webhook", 9443, notConfined},
		{"mcp", 8890, notConfined},
		{"canaryconfig", 8080, ""},
		{"mqtrigger-keda", 8080, ""},

		{"prometheus", 9090, everyone},
		{"collector", 4317, everyone},
		{"registry", 4873, "all but a-fn b-fn"},
		{"private-registry", 443, "all but a-fn b-fn"},
		{"apiserver", 6443, everyone},
		{"internet", 443, everyone},
		{"internet6", 443, everyone},
		{"link-local", 80, notConfined},
		{"link-local6", 80, notConfined},
		{"node-dns", 80, notConfined},
	}...)
	for _, name := range append(role.Names(role.Core, role.Trigger, role.Standalone), "mqtrigger-kafka") {
		w.assertAllowed(corev1.ProtocolTCP, allowed{name, 8080, notOfTenants}, allowed{name, 6060, ""})
	}
	w.assertAllowed(corev1.ProtocolUDP, allowed{"dns", 53, everyone}, allowed{"node-dns", 53, everyone}, allowed{"link-local", 53, notConfined})
}

func TestWithoutPodRangesFissionsPodsStillRefuseOtherTenants(t *testing.T) {
	const prometheus = `[{"namespaceSelector": {}, "podSelector": {"matchLabels": {"app": "prometheus"}}}]`
	w := newNetwork(startPlane(t), "--set-json=networkPolicy.metricsFrom="+prometheus, "--set-json=networkPolicy.internalFrom="+prometheus,
		"--set=console.demo=true", `--set-json=networkPolicy.webhookFrom=[{"ipBlock": {"cidr": "10.200.0.0/24"}}]`)
	w.addPod("a-console", w.peers["a-app"].Internal.Namespace, map[string]string{"svc": "console"})
	w.assertAllowed(corev1.ProtocolTCP, []allowed{
		{"a-fn", 8888, "router executor a-builder a-app a-console"},
		{"a-builder", 8001, "buildermgr a-fn a-app a-console"},
		{"a-app", 80, everyone},
		{"console-lint", 8001, "console"},
		{"executor", 8888, "router console"},
		{"link-local", 80, notConfined},

		{"router", 8080, "prometheus"},
		{"router", 8889, "timer kubewatcher console prometheus"},
		{"webhook", 9443, ""},
	}...)
}
