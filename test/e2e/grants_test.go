package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// kubeconfigs returns flags of kubectl for the tokens of an account that is bound to fission-developer and of
// the fetcher. They come in kubeconfigs of their own, since the administrator's certificate would outrank them.
func (n *tenant) kubeconfigs() map[string]string {
	n.t.Helper()
	n.kubectl("create", "serviceaccount", "developer")
	n.kubectl("create", "rolebinding", "developer", "--clusterrole=fission-developer", "--serviceaccount="+n.name+":developer")
	flags := map[string]string{}
	for _, account := range []string{"developer", "fission-fetcher"} {
		flag := "--kubeconfig=" + n.file(account, n.kubectl("config", "view", "--minify", "--flatten"))
		n.kubectl(flag, "config", "set-credentials", "tenant", "--token="+strings.TrimSpace(n.kubectl("create", "token", account)))
		n.kubectl(flag, "config", "set-context", "--current", "--user=tenant")
		eventually(n.t, func(c *assert.CollectT) {
			output, err := n.try("kubectl", flag, "get", "configmap/kube-root-ca.crt")
			assert.NoError(c, err, output)
		})
		flags[account] = flag
	}
	return flags
}

// assertForbidden runs each kubectl command in the namespace, with each of the tenant's credentials.
func (n *tenant) assertForbidden(namespace string, commands ...string) {
	n.t.Helper()
	for account, flag := range n.kubeconfigs() {
		for _, command := range commands {
			output, err := n.try("kubectl", append([]string{flag, "--namespace=" + namespace}, strings.Fields(command)...)...)
			assert.Error(n.t, err, "%s: %s", account, command)
			assert.Contains(n.t, output, `User "system:serviceaccount:`+n.name+":"+account+`" cannot`, command)
		}
	}
}

func TestATenantCanNeitherReadNorDeleteAnythingOfAnothers(t *testing.T) {
	t.Parallel()
	a, b := newTenant(t), newTenant(t)
	b.nodeEnv()
	url := b.function("hello", "node", says("b"))
	require.Equal(t, "b", served(t, url))
	pkg, pod := b.getFunction("hello").Spec.Package.PackageRef.Name, b.podOf("hello").Name

	commands := []string{"logs " + pod, "get functions --all-namespaces", "get secrets --all-namespaces", "get namespaces"}
	for _, object := range []string{
		"function/hello", "environment/node", "package/" + pkg, "httptrigger/hello", "pod/" + pod, "namespace/" + b.name,
		"secret/fission-internal-auth-keys", "configmap/kube-root-ca.crt", "serviceaccount/fission-fetcher",
	} {
		commands = append(commands, "get "+object, "delete "+object)
	}
	a.assertForbidden(b.name, commands...)
	assert.Equal(t, "b", served(t, url))
}

func TestATenantCannotReadTheMasterKeyOrEditTheProfiles(t *testing.T) {
	t.Parallel()
	newTenant(t).assertForbidden(installNamespace, "get secret/fission-internal-auth", "patch configmap/fission-profiles --patch={} --dry-run=server")
}

func TestATenantCannotEditItsQuotaPoliciesGrantsStatusOrNamespace(t *testing.T) {
	t.Parallel()
	a := newNamespace(t)
	a.chooseProfile("e2e-quota")
	a.label()
	a.nodeEnv("--poolsize=0")

	commands := []string{
		"label namespace/" + a.name + " a=b",
		"annotate --overwrite namespace/" + a.name + " fission.io/profile=default",
		"patch namespace/" + a.name + " --subresource=status --patch={}",
		"patch environment/node --subresource=status --type=merge --patch={}",
		"create rolebinding more --clusterrole=fission-developer --user=someone",
		"create token fission-builder",
		"run own --image=" + nodeImage,
	}
	for _, object := range []string{
		"resourcequota/fission-tenant", "limitrange/fission-tenant", "networkpolicy/fission-tenant-functions",
		"rolebinding/fission-tenant-fetcher", "serviceaccount/fission-fetcher", "secret/fission-internal-auth-keys",
	} {
		a.kubectl("get", object)
		commands = append(commands, "delete "+object, "patch "+object+" --patch={}")
	}
	a.assertForbidden(a.name, commands...)
}

func TestAChangedProfileTakesEffectAndAnUnknownOneIsReportedLive(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	awaitObjects := func(want string) {
		eventually(t, func(c *assert.CollectT) {
			names, err := n.try("kubectl", "get", "resourcequotas,limitranges", "--output=name")
			require.NoError(c, err, names)
			assert.ElementsMatch(c, strings.Fields(want), strings.Fields(names))
		})
	}
	const both = "resourcequota/fission-tenant limitrange/fission-tenant"
	awaitObjects("")

	n.chooseProfile("e2e-quota")
	awaitObjects(both)
	n.kubectl("wait", "resourcequota/fission-tenant", "--for=jsonpath={.status.hard.pods}=3", "--timeout="+patience.String())
	n.nodeEnv("--poolsize=4")
	eventually(t, func(c *assert.CollectT) {
		events, err := n.try("kubectl", "get", "events", "--field-selector=reason=FailedCreate")
		require.NoError(c, err, events)
		assert.Contains(c, events, "exceeded quota: fission-tenant")
	})
	n.awaitPods("managed=true", 3)
	assert.Equal(t, "128Mi", n.pods(t, "managed=true")[0].Spec.Containers[0].Resources.Limits.Memory().String())

	n.chooseProfile("nonesuch")
	eventually(t, func(c *assert.CollectT) {
		message, err := n.try("kubectl", "get", "namespace", n.name, `--output=jsonpath={.status.conditions[?(@.type=="FissionReady")].message}`)
		require.NoError(c, err, message)
		assert.Contains(c, message, `"nonesuch"`)
	})
	awaitObjects(both)

	n.kubectl("delete", "environment/node")
	n.chooseProfile("default")
	awaitObjects("")
	n.awaitReady()
}

func TestTheControlPlaneRunsUnderPodSecurityRestricted(t *testing.T) {
	t.Parallel()
	_, err := kube.CoreV1().Pods(installNamespace).Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "plain"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "plain", Image: nodeImage}}},
	}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	require.ErrorContains(t, err, `violates PodSecurity "restricted`)

	plane := controlPlane(t)
	plane.kubectl("wait", "deployments", "--all", "--for=condition=Available", "--timeout="+patience.String())
	pods := plane.pods(t, "app.kubernetes.io/part-of=fission")
	require.NotEmpty(t, pods)
	for _, pod := range pods {
		// It may be older than the namespace's label.
		twin := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "twin-"}, Spec: pod.Spec}
		_, err := kube.CoreV1().Pods(installNamespace).Create(t.Context(), twin, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		assert.NoError(t, err, pod.Name)
	}
}
