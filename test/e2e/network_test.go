package e2e

import (
	"encoding/json"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// dialer answers which of the addresses in its query take a connection from its pod.
const dialer = `const net = require("net");
module.exports = async ({request}) => {
	const reaches = (address) => new Promise((done) => {
		const [host, port] = address.split(":");
		const socket = net.connect({host, port, timeout: 3000});
		const end = (reached) => () => { socket.destroy(); done([address, reached]); };
		socket.on("connect", end(true)).on("timeout", end(false)).on("error", end(false));
	});
	return {body: JSON.stringify(Object.fromEntries(await Promise.all([request.query.to].flat().map(reaches))))};
};`

func addressOf(pod corev1.Pod, port int) string {
	return net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(port))
}

// assertReaches has a dialer try each address. All of them are the cluster's own pods and Services.
func assertReaches(t *testing.T, dialerURL string, want map[string]bool) {
	t.Helper()
	query := url.Values{"to": slices.Collect(maps.Keys(want))}.Encode()
	// A connection that is allowed may be slow on a busy node, but one that is forbidden must fail every time.
	eventually(t, func(c *assert.CollectT) {
		answer, err := get(t.Context(), dialerURL+"?"+query)
		require.NoError(c, err)
		var got map[string]bool
		require.NoError(c, json.Unmarshal([]byte(answer.body), &got), answer.body)
		for address, reached := range got {
			assert.False(t, reached && !want[address], "%s was reached", address)
		}
		assert.Equal(c, want, got)
	})
}

func TestPacketsGoOnlyWhereThePoliciesAllow(t *testing.T) {
	t.Parallel()
	a, b := newTenant(t), newTenant(t)
	a.nodeEnv()
	b.nodeEnv("--builder="+nodeBuilder, noPool)
	fromA, fromB := a.function("dial", "node", dialer), b.function("dial", "node", dialer)
	served(t, fromA+"?to=127.0.0.1:8888")
	served(t, fromB+"?to=127.0.0.1:8888")
	ownPod, otherPod := a.podOf("dial"), b.podOf("dial")
	running := func(n *tenant, selector string) (pod corev1.Pod) {
		eventually(t, func(c *assert.CollectT) {
			pods := n.pods(c, selector)
			require.NotEmpty(c, pods, selector)
			pod = pods[0]
			require.Equal(c, corev1.PodRunning, pod.Status.Phase, selector)
		})
		return pod
	}
	builder := running(b, "owner=buildermgr")
	role := func(name string, port int) string { return addressOf(running(controlPlane(t), "svc="+name), port) }
	service := func(name, port string) string { return name + "." + installNamespace + ":" + port }

	// These listen, so only a policy can keep A from them.
	ofB := []string{addressOf(otherPod, 8888), addressOf(otherPod, 8000), addressOf(builder, 8000), addressOf(builder, 8001)}
	ofControlPlane := []string{
		role("router", 8889), service("router-internal", "8889"), role("executor", 8888), service("executor", "80"),
		role("console", 8090), role("console-lint", 8001), role("webhook-service", 9443), role("router", 8080), role("timer", 8080),
		role("database", 5432), service("database", "5432"), role("recorder", 8080),
	}
	forB := map[string]bool{addressOf(ownPod, 8888): false}
	forA := map[string]bool{
		addressOf(ownPod, 8888): true, role("router", 8888): true, service("router", "80"): true, service("storagesvc", "80"): true,
		"kubernetes.default:443": true,
	}
	for _, address := range ofB {
		forA[address], forB[address] = false, true
	}
	for _, address := range ofControlPlane {
		forA[address] = false
		if host, _, _ := net.SplitHostPort(address); net.ParseIP(host) != nil {
			// The node's own packets are not filtered.
			conn, err := (&net.Dialer{Timeout: waitTimeout}).DialContext(t.Context(), "tcp", address)
			require.NoError(t, err)
			require.NoError(t, conn.Close())
		}
	}
	assertReaches(t, fromB, forB)
	assertReaches(t, fromA, forA)
}

func TestAnOpenTenantStillCannotReachAnIsolatedOneOrTheInternalListeners(t *testing.T) {
	t.Parallel()
	open, isolated := newNamespace(t), newTenant(t)
	open.chooseProfile("e2e-open")
	open.label()
	open.nodeEnv(noPool)
	isolated.nodeEnv()
	from := open.function("dial", "node", dialer)
	served(t, from+"?to=127.0.0.1:8888")
	served(t, isolated.function("f", "node", says("private")))
	assertReaches(t, from, map[string]bool{
		addressOf(isolated.podOf("f"), 8888):            false,
		"router-internal." + installNamespace + ":8889": false,
		"executor." + installNamespace + ":80":          false,
		"database." + installNamespace + ":5432":        false,
		"console." + installNamespace + ":80":           true,
	})
}
