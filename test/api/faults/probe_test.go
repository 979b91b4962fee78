package faults_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/internal/netprobe"
	"github.com/fission-mt/fission-mt/pkg/executor"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

const (
	probeName     = "fission-network-probe"
	probeServerIP = "192.0.2.7"
	exposedNote   = "does not enforce NetworkPolicies"
)

// probe plays the kubelet for the network probe's pods. No packet is sent.
type probe struct {
	*plane
	template *corev1.PodTemplate
	// played holds the pods that have been given a status.
	played sets.Set[types.UID]
}

// startProbing is [startPlane] with an executor that probes, which those of other tests do not. Unless the timings say
// otherwise, it does so only when it is asked to. Nothing of the probe outlasts the test.
func startProbing(t *testing.T, timings executor.ProbeTimings) *probe {
	chart, core := helmtest.Render(t), cluster.Kube.CoreV1()
	template, err := core.PodTemplates(harness.InstallNamespace).Create(t.Context(),
		new(helmtest.ByName[corev1.PodTemplate](t, chart, "PodTemplate")[probeName]), metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(func() {
		ctx, now, all := context.Background(), *metav1.NewDeleteOptions(0), metav1.ListOptions{}
		assert.NoError(t, core.PodTemplates(harness.InstallNamespace).DeleteCollection(ctx, now, all))
		assert.NoError(t, core.Pods(harness.InstallNamespace).DeleteCollection(ctx, now, all))
		assert.NoError(t, core.ConfigMaps(harness.InstallNamespace).DeleteCollection(ctx, now, metav1.ListOptions{FieldSelector: "metadata.name=" + probeName}))
		assert.NoError(t, cluster.Kube.NetworkingV1().NetworkPolicies(harness.InstallNamespace).DeleteCollection(ctx, now, all))
	})
	for _, policy := range helmtest.ByName[networkingv1.NetworkPolicy](t, chart, "NetworkPolicy") {
		addInstallPolicy(t, &policy)
	}

	timings.Poll = harness.Tick
	for _, delay := range []*time.Duration{&timings.WhileEnforced, &timings.Otherwise, &timings.Retry} {
		if *delay == 0 {
			*delay = time.Hour
		}
	}
	return &probe{template: template, played: sets.New[types.UID](), plane: startPlane(t, func(config *executor.Config) {
		config.NetworkProbe = true
		config.ProbeTimings = timings
	})}
}

func addInstallPolicy(t *testing.T, policy *networkingv1.NetworkPolicy) {
	_, err := cluster.Kube.NetworkingV1().NetworkPolicies(harness.InstallNamespace).Create(t.Context(), policy, metav1.CreateOptions{})
	require.NoError(t, err)
}

func (p *probe) deletePolicy(name string) {
	require.NoError(p.t, cluster.Kube.NetworkingV1().NetworkPolicies(harness.InstallNamespace).Delete(p.t.Context(), name, metav1.DeleteOptions{}))
}

// awaitPod returns a pod that it has not returned before, with its settings.
func (p *probe) awaitPod(side string) (pod *corev1.Pod, cfg netprobe.Config) {
	harness.Eventually(p.t, func(c *assert.CollectT) {
		var err error
		pod, err = cluster.Kube.CoreV1().Pods(harness.InstallNamespace).Get(p.t.Context(), probeName+"-"+side, metav1.GetOptions{})
		require.NoError(c, err)
		require.False(c, p.played.Has(pod.UID), "the pod is not fresh")
	})
	p.played.Insert(pod.UID)
	require.NoError(p.t, json.Unmarshal([]byte(pod.Spec.Containers[0].Args[0]), &cfg))
	return pod, cfg
}

// awaitClient starts the server, and returns the client.
func (p *probe) awaitClient() *corev1.Pod {
	server, ofServer := p.awaitPod("server")
	assert.False(p.t, ofServer.Server.IsValid())
	cluster.MarkRunning(p.t, server, probeServerIP)
	client, ofClient := p.awaitPod("client")
	assert.Equal(p.t, netprobe.Config{ID: ofServer.ID, Server: netip.MustParseAddr(probeServerIP), Settle: 20 * time.Second, Timeout: time.Minute}, ofClient)
	assert.Equal(p.t, p.template.UID, client.OwnerReferences[0].UID)
	assert.NotNil(p.t, client.Spec.ActiveDeadlineSeconds)
	return client
}

func (p *probe) setState(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	pod.Status.Phase = phase
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: state}}
	_, err := cluster.Kube.CoreV1().Pods(pod.Namespace).UpdateStatus(p.t.Context(), pod, metav1.UpdateOptions{})
	require.NoError(p.t, err)
}

func (p *probe) end(client *corev1.Pod, result netprobe.Result) {
	message, err := json.Marshal(result)
	require.NoError(p.t, err)
	p.setState(client, corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: string(message)}})
}

// find plays a whole probe, and waits until its verdict is stored.
func (p *probe) find(verdict netprobe.Verdict) {
	p.end(p.awaitClient(), netprobe.Result{Verdict: verdict})
	p.awaitReport(string(verdict), "")
}

func (p *probe) askAgain() {
	require.NoError(p.t, cluster.Kube.CoreV1().ConfigMaps(harness.InstallNamespace).Delete(p.t.Context(), probeName, metav1.DeleteOptions{}))
}

// awaitReport waits for the ConfigMap and the metrics. The cause is empty for a conclusive probe.
func (p *probe) awaitReport(enforcement, cause string) {
	p.t.Helper()
	digit := map[bool]string{false: "0", true: "1"}
	harness.Eventually(p.t, func(c *assert.CollectT) {
		report, err := cluster.Kube.CoreV1().ConfigMaps(harness.InstallNamespace).Get(p.t.Context(), probeName, metav1.GetOptions{})
		require.NoError(c, err)
		require.Equal(c, enforcement, report.Data["networkPolicies"])
		require.Equal(c, cause == "", report.Data["inconclusive"] == "", report.Data["inconclusive"])
		require.Contains(c, report.Data["inconclusive"], cause)
		assert.Equal(c, p.template.UID, report.OwnerReferences[0].UID)

		metrics := p.page(c, p.executor, "/metrics").body
		assert.Contains(c, metrics, "\nfission_network_probe_inconclusive "+digit[cause != ""])
		if enforcement == "Unknown" {
			assert.NotContains(c, metrics, "fission_network_policies_enforced")
		} else {
			assert.Contains(c, metrics, "\nfission_network_policies_enforced "+digit[enforcement == "Enforced"])
		}
	})
}

func (p *probe) assertNoPods() {
	pods, err := cluster.Kube.CoreV1().Pods(harness.InstallNamespace).List(p.t.Context(), metav1.ListOptions{})
	require.NoError(p.t, err)
	assert.Empty(p.t, pods.Items)
}

// awaitNote waits until the tenant is ready, and is or is not told that it is exposed.
func (p *probe) awaitNote(namespace string, exposed bool) {
	p.t.Helper()
	harness.Eventually(p.t, func(c *assert.CollectT) {
		ready := cluster.Condition(c, namespace, tenancy.ReadyCondition)
		assert.Equal(c, corev1.ConditionTrue, ready.Status)
		for _, text := range []string{exposedNote, "a CNI that enforces them", "network: open"} {
			assert.Equal(c, exposed, strings.Contains(ready.Message, text), ready.Message)
		}
	})
}

func TestTheProbesResultReachesIsolatedTenantsWithNoRestart(t *testing.T) {
	cluster.SetProfiles(t, "open: {network: open}")
	p := startProbing(t, executor.ProbeTimings{Otherwise: harness.Tick})
	isolated, opened := p.tenant().name, p.tenant().name
	p.awaitNote(isolated, false)

	p.find(netprobe.NotEnforced)
	p.awaitNote(isolated, true)
	p.awaitNote(opened, true)
	cluster.Annotate(t, opened, "fission.io/profile", "open")
	p.awaitNote(opened, false)
	cluster.SetProfiles(t, "open: {network: isolated}")
	p.awaitNote(opened, true)
	p.awaitNote(staticNamespace, false)

	// The next probe comes by itself.
	p.find(netprobe.Enforced)
	p.awaitNote(isolated, false)
	p.awaitNote(opened, false)
	p.assertNoPods()
}

// heldReads keeps a role from reading the probe's result until release is closed. The proxy cannot tell that
// ConfigMap's watch from that of the profiles.
type heldReads struct {
	next    http.RoundTripper
	release <-chan struct{}
	any     *atomic.Bool
}

func (h heldReads) wrap(next http.RoundTripper) http.RoundTripper {
	h.next = next
	return h
}

func (h heldReads) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.Contains(request.URL.RawQuery, probeName) {
		h.any.Store(true)
		select {
		case <-h.release:
		case <-request.Context().Done():
		}
	}
	return h.next.RoundTrip(request)
}

func TestTheProbesResultOutlastsARestartAndIsKnownBeforeAnyTenantIsAdded(t *testing.T) {
	p := startProbing(t, executor.ProbeTimings{})
	p.find(netprobe.NotEnforced)
	old := p.tenant().name
	p.awaitNote(old, true)

	p.stop(p.executor, p.buildermgr)
	podsMade := len(p.executor.Requests.Matching("POST /api/v1/namespaces/fission/pods"))
	newcomer := p.namespace()
	newcomer.label()
	release := make(chan struct{})
	for _, c := range []*component{p.executor, p.buildermgr} {
		held := heldReads{release: release, any: new(atomic.Bool)}
		c.Config.Kube.Wrap(held.wrap)
		c.stop = c.Run(t, c.run)
		harness.Eventually(t, func(collect *assert.CollectT) { assert.True(collect, held.any.Load()) })
	}
	// The router is not held, and takes seconds to give up on its grant.
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NotEmpty(c, cluster.Condition(c, newcomer.name, "fission.io/router").Status)
	})
	for _, c := range []*component{p.executor, p.buildermgr} {
		assert.Empty(t, p.record(t, c, old).Phase, c.Config.PodName)
	}

	close(release)
	p.awaitReadiness(p.executor, http.StatusOK)
	first := cluster.AwaitCondition(t, newcomer.name, "fission.io/executor", corev1.ConditionTrue)
	assert.Contains(t, first.Message, exposedNote)
	p.awaitNote(old, true)
	p.awaitReport("NotEnforced", "")
	assert.Len(t, p.executor.Requests.Matching("POST /api/v1/namespaces/fission/pods"), podsMade, "no probe was due")
}

func TestANewLeaderAndAnOperatorsRequestEachBeginWithFreshPods(t *testing.T) {
	p := startProbing(t, executor.ProbeTimings{Otherwise: harness.Tick})
	p.awaitClient()
	p.stop(p.executor)
	p.start(p.executor)
	p.find(netprobe.NotEnforced)

	p.awaitClient()
	p.askAgain()
	p.find(netprobe.Enforced)
	p.askAgain()
	p.find(netprobe.NotEnforced)
}

func TestAnInconclusiveProbeChangesNothingAndSaysWhy(t *testing.T) {
	p := startProbing(t, executor.ProbeTimings{})
	p.end(p.awaitClient(), netprobe.Result{Verdict: netprobe.Inconclusive, Cause: "a mesh answered"})
	p.awaitReport("Unknown", "a mesh answered")
	p.executor.Logs.Await(t, "the network probe was inconclusive", "a mesh answered")
	p.askAgain()
	p.find(netprobe.Enforced)

	allowAll := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: "allow-all"}, Spec: networkingv1.NetworkPolicySpec{
		Ingress: []networkingv1.NetworkPolicyIngressRule{{}}, Egress: []networkingv1.NetworkPolicyEgressRule{{}},
	}}
	answered := netprobe.Result{Verdict: netprobe.NotEnforced}
	for _, row := range []struct {
		cause string
		play  func()
	}{
		{"StartError: no such file", func() {
			p.setState(p.awaitClient(), corev1.PodFailed, corev1.ContainerState{
				Terminated: &corev1.ContainerStateTerminated{ExitCode: 128, Reason: "StartError", Message: "no such file"},
			})
		}},
		{"no result", func() { p.end(p.awaitClient(), netprobe.Result{}) }},
		{"it was deleted", func() {
			require.NoError(t, cluster.Kube.CoreV1().Pods(harness.InstallNamespace).Delete(t.Context(), p.awaitClient().Name, *metav1.NewDeleteOptions(0)))
		}},
		{"changed meanwhile", func() {
			client := p.awaitClient()
			addInstallPolicy(t, allowAll)
			p.end(client, answered)
		}},
		{"allow-all", func() {}},
	} {
		p.askAgain()
		row.play()
		p.awaitReport("Enforced", row.cause)
		p.assertNoPods()
	}

	// Whether an ipBlock opens the port shows only once the server has its address.
	p.deletePolicy(allowAll.Name)
	allowAll.Name = "allow-range"
	allowAll.Spec.Egress[0].To = []networkingv1.NetworkPolicyPeer{{IPBlock: &networkingv1.IPBlock{CIDR: probeServerIP + "/32"}}}
	addInstallPolicy(t, allowAll)
	p.askAgain()
	p.end(p.awaitClient(), answered)
	p.awaitReport("Enforced", allowAll.Name)

	p.deletePolicy(probeName)
	p.askAgain()
	p.awaitReport("Enforced", "NetworkPolicy fission-network-probe is missing")
}

func TestAProbeWhosePodCannotStartIsRepeated(t *testing.T) {
	p := startProbing(t, executor.ProbeTimings{PodStart: time.Second, Retry: harness.Tick})
	// On a busy machine a pod's time may be up before it gets its status, and the next one then does.
	harness.Eventually(t, func(c *assert.CollectT) {
		_, err := cluster.Kube.CoreV1().Pods(harness.InstallNamespace).Patch(t.Context(), probeName+"-server", types.MergePatchType,
			[]byte(`{"status": {"containerStatuses": [{"name": "probe", "state": {"waiting": {"reason": "ErrImagePull", "message": "denied"}}}]}}`),
			metav1.PatchOptions{}, "status")
		require.True(c, err == nil || apierrors.IsNotFound(err), err)
		assert.Greater(c, len(p.executor.Logs.Matching("inconclusive", "took over 1s: ErrImagePull: denied")), 1)
	})
	p.awaitReport("Unknown", "took over 1s")
}
