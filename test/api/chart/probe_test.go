package chart_test

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/fission-mt/fission-mt/internal/netprobe"
	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

const probeName = "fission-network-probe"

func probePod(t *testing.T, objects helmtest.Objects) *corev1.Pod {
	template := helmtest.ByName[corev1.PodTemplate](t, objects, "PodTemplate")[probeName].Template
	template.Name = probeName + "-server"
	return &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec}
}

// copyPolicy has a copy of the policy judge anyone's request as the role's, for the objects that have the label which
// it returns. No other policy judges an admin's request, so a refusal is then this one's.
func copyPolicy(t *testing.T, name, role string) (label string) {
	ctx, admission := t.Context(), cluster.Kube.AdmissionregistrationV1()
	policy, err := admission.ValidatingAdmissionPolicies().Get(ctx, name, metav1.GetOptions{})
	require.NoError(t, err)
	label = "copy-" + rand.String(8)
	policy.ObjectMeta, policy.Spec.MatchConditions = metav1.ObjectMeta{Name: label}, nil
	policy.Spec.MatchConstraints.ObjectSelector.MatchLabels = map[string]string{label: ""}
	require.Equal(t, "role", policy.Spec.Variables[0].Name)
	policy.Spec.Variables[0].Expression = strconv.Quote(role)
	_, err = admission.ValidatingAdmissionPolicies().Create(ctx, policy, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = admission.ValidatingAdmissionPolicyBindings().Create(ctx, &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: policy.ObjectMeta,
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: label, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, admission.ValidatingAdmissionPolicyBindings().Delete(context.Background(), label, metav1.DeleteOptions{}))
		assert.NoError(t, admission.ValidatingAdmissionPolicies().Delete(context.Background(), label, metav1.DeleteOptions{}))
	})
	return label
}

func TestTheExecutorRunsNothingButTheProbeInTheInstallNamespace(t *testing.T) {
	const (
		spec      = `"spec":{`
		container = `"name":"probe"`
		label     = `"fission.io/network-probe":"true"`
		onlyProbe = "nothing but that command"
		noSecret  = "no account, token or volume"
	)
	manifest, err := json.Marshal(probePod(t, helmtest.Render(t)))
	require.NoError(t, err)
	probe := string(manifest)
	w := newWriter(t, harness.InstallNamespace)
	w.assertAttempts([]attempt{
		{"executor", probe, "", "", accepted},
		{"executor", probe, "-server", "-client", accepted},
		{"executor", probe, "-server", "-other", "fission-tenant-workloads"},
		{"buildermgr", probe, "", "", "cannot create"},

		{"executor", probe, `"image":"`, `"image":"other.`, onlyProbe},
		{"executor", probe, `"network-probe"]`, `"serve"]`, onlyProbe},
		{"executor", probe, `"command":`, `"args":`, onlyProbe},
		{"executor", probe, `"containers":[`, `"containers":[{"name":"c","image":"i"},`, onlyProbe},
		{"executor", probe, spec, spec + `"initContainers":[{"name":"c","image":"i"}],`, onlyProbe},
		{"executor", probe, container, container + `,"lifecycle":{"postStart":{"exec":{"command":["other"]}}}`, onlyProbe},
		{"executor", probe, container, container + `,"livenessProbe":{"exec":{"command":["other"]}}`, onlyProbe},
		{"executor", probe, container, container + `,"ports":[{"containerPort":8470,"hostPort":443}]`, onlyProbe},
		{"executor", probe, spec, spec + `"hostNetwork":true,`, "its node"},

		{"executor", probe, container, container + `,"env":[{"name":"A","value":"a"}]`, accepted},
		{"executor", probe, container, container + `,"env":[{"name":"A","valueFrom":{"secretKeyRef":{"name":"s","key":"k"}}}]`, noSecret},
		{"executor", probe, container, container + `,"envFrom":[{"secretRef":{"name":"s"}}]`, noSecret},
		{"executor", probe, spec, spec + `"volumes":[{"name":"v","secret":{"secretName":"s"}}],`, noSecret},

		{"executor", probe, label, `"team":"platform"`, "its own label"},
		{"executor", probe, label, label + `,"team":"platform"`, accepted},
		{"executor", probe, label, label + `,"svc":"router"`, "its own label"},
		{"executor", probe, label, label + `,"app.kubernetes.io/part-of":"fission"`, "its own label"},
	})
	tenantWriter(t).assertAttempts([]attempt{{"executor", probe, "", "", "Fission's labels"}})

	// The policy fission-tenant-pods refuses these too, and either may answer. The copy shows the probe's own rule.
	forTheCopy := strings.Replace(probe, label, label+`,"`+copyPolicy(t, probeName, "executor")+`":""`, 1)
	for _, row := range []struct{ from, to, otherRefusal string }{
		{`"serviceAccountName":"default"`, `"serviceAccountName":"fission-fetcher"`, "under Fission's ServiceAccount must have the agent"},
		{`"serviceAccountName":"default"`, `"serviceAccountName":"fission-executor"`, "must run under Fission's ServiceAccount, or under default"},
		{`"automountServiceAccountToken":false`, `"automountServiceAccountToken":true`, "must run without its token"},
	} {
		assert.Regexp(t, noSecret+"|"+row.otherRefusal, w.create("executor", strings.Replace(probe, row.from, row.to, 1)))
		harness.Eventually(t, func(c *assert.CollectT) {
			assertRefused(c, w.create("admin", strings.Replace(forTheCopy, row.from, row.to, 1)), noSecret)
		})
	}
	assert.NoError(t, w.create("admin", forTheCopy))

	neighbour := strings.NewReplacer("-server", "-other", label, `"executorType":"poolmgr"`).Replace(probe)
	for _, planted := range []string{probe, neighbour} {
		w.plant(planted)
		client, object := w.open("admin", planted)
		defer func() { assert.NoError(t, client.Delete(t.Context(), object.GetName(), metav1.DeleteOptions{})) }()
	}
	assert.NoError(t, w.delete("executor", probe))
	assertRefused(t, w.change("executor", probe), "cannot patch")
	assertRefused(t, w.delete("executor", neighbour), "cannot delete")
	assertRefused(t, clientOf(t, "executor").CoreV1().Pods(w.namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{DryRun: dryRun},
		metav1.ListOptions{LabelSelector: "executorType"}), "is or just was a tenant")
}

func TestOnlyTheExecutorWritesTheProbesResultAndItWritesNoOtherConfigMap(t *testing.T) {
	apply := func(role, name string) error {
		_, err := clientOf(t, role).CoreV1().ConfigMaps(harness.InstallNamespace).Apply(t.Context(),
			applycorev1.ConfigMap(name, harness.InstallNamespace), metav1.ApplyOptions{FieldManager: role, DryRun: dryRun})
		return err
	}
	assert.NoError(t, apply("executor", probeName))
	assertRefused(t, apply("executor", "fission-profiles"), "cannot patch")
	assertRefused(t, apply("executor", "other"), "cannot patch")
	assertRefused(t, apply("buildermgr", probeName), "cannot patch")
	newWriter(t, harness.InstallNamespace).assertAttempts([]attempt{
		{"executor", record, "", "", "cannot create"},
		{"router", record, "fission-route-claims-uid", probeName, "records of route claims"},
	})
}

func TestTheProbeRunsWhereTheExecutorDoesAndUnderRestricted(t *testing.T) {
	objects := helmtest.Render(t, "--set=imagePullSecrets[0].name=registry,extraCoreComponentPodConfig.tolerations[0].key=system,priorityClassName=urgent",
		"--set=executor.nodeSelector.pool=system,fetcher.imageTag=other,pullPolicy=Always",
		`--set-json=executor.affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{}]}}}`)
	probe, executor := probePod(t, objects), deployments(t, objects)["executor"]
	wanted := executor.Spec.Template.Spec
	assert.Equal(t, []any{wanted.ImagePullSecrets, wanted.NodeSelector, wanted.Tolerations, wanted.Affinity.NodeAffinity, wanted.SecurityContext},
		[]any{probe.Spec.ImagePullSecrets, probe.Spec.NodeSelector, probe.Spec.Tolerations, probe.Spec.Affinity.NodeAffinity, probe.Spec.SecurityContext})
	assert.Empty(t, probe.Spec.PriorityClassName, "a probe is not worth a tenant's pod")
	assert.Equal(t, variables(executor)["FETCHER_IMAGE"], probe.Spec.Containers[0].Image)
	assert.Equal(t, corev1.PullAlways, probe.Spec.Containers[0].ImagePullPolicy)
	assert.Equal(t, []string{"/fission-agent", netprobe.Command}, probe.Spec.Containers[0].Command)

	restricted := cluster.Namespace(t).Name
	cluster.SetLabel(t, restricted, "pod-security.kubernetes.io/enforce", "restricted")
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, newWriter(t, restricted).create("admin", pod), "PodSecurity")
	})
	_, err := cluster.Kube.CoreV1().Pods(restricted).Create(t.Context(), probe, metav1.CreateOptions{DryRun: dryRun})
	assert.NoError(t, err)
}

func TestNothingButItsOwnPolicySelectsTheProbe(t *testing.T) {
	objects := helmtest.Render(t, helmtest.Everything, "--set=serviceMonitor.enabled=true")
	probe := labels.Set(probePod(t, objects).Labels)
	for name, service := range helmtest.ByName[corev1.Service](t, objects, "Service") {
		assert.False(t, labels.SelectorFromSet(service.Spec.Selector).Matches(probe), name)
	}
	for name, policy := range helmtest.ByName[networkingv1.NetworkPolicy](t, objects, "NetworkPolicy") {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		require.NoError(t, err)
		assert.Equal(t, name == probeName, selector.Matches(probe), name)
	}

	left := helmtest.ByName[networkingv1.NetworkPolicy](t, helmtest.Render(t, "--set=networkPolicy.enabled=false"), "NetworkPolicy")
	require.Len(t, left, 1)
	assert.EqualValues(t, netprobe.ControlPort, left[probeName].Spec.Ingress[0].Ports[0].Port.IntVal)
	assert.Equal(t, left[probeName].Spec.Ingress[0].Ports, left[probeName].Spec.Egress[0].Ports)
}
