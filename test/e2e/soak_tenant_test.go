package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	storage "github.com/fission/fission/pkg/storagesvc/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// soakTenant is the lives of one name. Its function comes from an archive, and answers with the namespace's UID.
type soakTenant struct {
	*tenant
	archives *archives
	variant  int
	uid      types.UID
	labelled bool
	// answers counts the calls that succeeded during the steps.
	answers int
	// archive is empty while the namespace is deleted.
	archive string
}

func newSoakTenant(t *testing.T, a *archives, name string, variant int) *soakTenant {
	n := &soakTenant{tenant: &tenant{t: t, name: name}, archives: a, variant: variant % 10}
	t.Cleanup(func() { deleteNamespace(t, name) })
	return n
}

func (n *soakTenant) url(router string) string { return router + "/" + n.name }

func (n *soakTenant) create(labelled bool) {
	ctx := n.t.Context()
	eventually(n.t, func(c *assert.CollectT) {
		// This fails until the last life has ended.
		namespace, err := kube.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.name}}, metav1.CreateOptions{})
		require.NoError(c, err)
		n.uid = namespace.UID
	})
	n.setLabel(labelled)
	n.archive = n.archives.upload(n.name, fmt.Sprintf(`module.exports = async ({request}) => {
		await new Promise((done) => setTimeout(done, Number(request.query.wait ?? 0)));
		return {body: %q};
	};`, n.uid))

	// Most have no pod until they are called, so that a small node can bear them all.
	environment := fv1.EnvironmentSpec{Version: 3, Runtime: fv1.Runtime{Image: nodeImage}, TerminationGracePeriod: 1}
	strategy := fv1.ExecutionStrategy{ExecutorType: fv1.ExecutorTypePoolmgr}
	switch n.variant {
	case 1:
		environment.Poolsize = 1
	case 2:
		strategy = fv1.ExecutionStrategy{ExecutorType: fv1.ExecutorTypeNewdeploy, MinScale: 1, MaxScale: 1}
	case 3:
		environment.Builder = fv1.Builder{Image: nodeBuilder, Command: "build"}
	}
	meta, options, client := metav1.ObjectMeta{Name: "f"}, metav1.CreateOptions{}, fission.CoreV1()
	inEnvironment := fv1.EnvironmentReference{Namespace: n.name, Name: meta.Name}
	target := fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: meta.Name}
	created := func(_ any, err error) { require.NoError(n.t, err) }
	eventually(n.t, func(c *assert.CollectT) {
		// The API server's admission may still take the namespace for its terminating predecessor.
		_, err := client.Packages(n.name).Create(ctx, &fv1.Package{ObjectMeta: meta, Spec: fv1.PackageSpec{
			Environment: inEnvironment,
			Deployment:  fv1.Archive{Type: fv1.ArchiveTypeUrl, URL: "http://storagesvc." + installNamespace + "/v1/archive?id=" + url.QueryEscape(n.archive)},
		}}, options)
		assert.NoError(c, err)
	})
	created(client.Environments(n.name).Create(ctx, &fv1.Environment{ObjectMeta: meta, Spec: environment}, options))
	created(client.Functions(n.name).Create(ctx, &fv1.Function{ObjectMeta: meta, Spec: fv1.FunctionSpec{
		Environment:    inEnvironment,
		Package:        fv1.FunctionPackageRef{PackageRef: fv1.PackageRef{Namespace: n.name, Name: meta.Name}},
		InvokeStrategy: fv1.InvokeStrategy{StrategyType: fv1.StrategyTypeExecution, ExecutionStrategy: strategy},
		IdleTimeout:    new(3600), RequestsPerPod: 100,
	}}, options))
	created(client.HTTPTriggers(n.name).Create(ctx, &fv1.HTTPTrigger{ObjectMeta: meta, Spec: fv1.HTTPTriggerSpec{
		RelativeURL: n.url(""), Methods: []string{http.MethodGet, http.MethodPost}, FunctionReference: target,
	}}, options))
	created(client.TimeTriggers(n.name).Create(ctx, &fv1.TimeTrigger{ObjectMeta: meta, Spec: fv1.TimeTriggerSpec{
		Cron: "@every 24h", FunctionReference: target,
	}}, options))
	created(client.KubernetesWatchTriggers(n.name).Create(ctx, &fv1.KubernetesWatchTrigger{ObjectMeta: meta, Spec: fv1.KubernetesWatchTriggerSpec{
		Namespace: n.name, Type: "job", FunctionReference: target,
	}}, options))
}

func (n *soakTenant) setLabel(labelled bool) {
	value := "null"
	n.labelled = labelled
	if labelled {
		value = `"true"`
	}
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %s}}}`, tenancy.ManagedLabel, value)
	_, err := kube.CoreV1().Namespaces().Patch(n.t.Context(), n.name, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(n.t, err)
}

func (n *soakTenant) delete() {
	deleteNamespace(n.t, n.name)
	n.archive = ""
	n.labelled = false
}

// awaitSettled waits until the namespace is a ready tenant, or holds nothing of Fission's but the triggers'
// checkpoints, or is gone.
func (n *soakTenant) awaitSettled() {
	eventually(n.t, func(c *assert.CollectT) {
		if n.archive == "" {
			assertNoNamespace(c, n.name)
			return
		}
		conditions := n.conditions(c)
		if n.labelled {
			require.Len(c, conditions, len(roles)+1, n.name)
			for _, condition := range conditions {
				assert.Equal(c, corev1.ConditionTrue, condition.Status, "%s: %v", n.name, condition)
			}
			return
		}
		require.Empty(c, conditions, n.name)
		assert.Equal(c, "serviceaccount/default\n",
			n.kubectl("get", "pods,replicasets,deployments,services,hpa,rolebindings,secrets,serviceaccounts", "--output=name"), n.name)
		leases, err := kube.CoordinationV1().Leases(n.name).List(n.t.Context(), metav1.ListOptions{})
		require.NoError(c, err)
		for _, lease := range leases.Items {
			owner := lease.Labels["fission.io/checkpoint-of"]
			assert.Contains(c, role.Names(role.Trigger), owner, "%s/%s", n.name, lease.Name)
			assert.Equal(c, "fission-mt-"+owner+"-checkpoint", lease.Name, n.name)
		}
	})
}

func (n *soakTenant) assertServes(router string) {
	assert.Equal(n.t, string(n.uid), served(n.t, n.url(router)), n.name)
}

// archives is the storage service, as an operator's CLI uses it.
type archives struct {
	t      *testing.T
	url    string
	master []byte
}

func newArchives(t *testing.T) *archives {
	service, err := kube.CoreV1().Services(installNamespace).Get(t.Context(), "storagesvc", metav1.GetOptions{})
	require.NoError(t, err)
	master, err := storage.HMACSecretFromCluster(t.Context(), kube, installNamespace)
	require.NoError(t, err)
	return &archives{t: t, url: "http://" + service.Spec.ClusterIP, master: master}
}

// upload waits for a storage service that was killed.
func (a *archives) upload(namespace, content string) (id string) {
	eventually(a.t, func(c *assert.CollectT) {
		// Soon enough that the Package is there before the pruner's second look.
		ctx, cancel := context.WithTimeout(a.t.Context(), pruneInterval/3)
		defer cancel()
		var err error
		id, err = storage.MakeClientNS(a.url, a.master, namespace).UploadReader(ctx, "f.js", strings.NewReader(content), int64(len(content)), nil)
		assert.NoError(c, err)
	})
	return id
}

func (a *archives) assertOnlyReferencedRemain(tenants []*soakTenant) {
	var referenced []string
	for _, n := range tenants {
		if n.archive != "" {
			referenced = append(referenced, n.archive)
		}
	}
	eventually(a.t, func(c *assert.CollectT) {
		stored, err := storage.MakeClient(a.url, a.master).List(a.t.Context())
		require.NoError(c, err)
		assert.ElementsMatch(c, referenced, slices.DeleteFunc(stored, func(id string) bool { return !strings.Contains(id, "soak-") }))
	})
}
