package chart_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// Objects as the components write them.
const (
	provisioned = `labels: {fission.io/provisioned: "true"}`
	tokenless   = "automountServiceAccountToken: false"
	agent       = "{name: fetcher, image: a, command: [/fission-agent]}"
	keys        = `{apiVersion: v1, kind: Secret, metadata: {name: fission-internal-auth-keys, ` + provisioned + `}}`
	fetcher     = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: fission-fetcher, ` + provisioned + `}}`
	quota       = `{apiVersion: v1, kind: ResourceQuota, metadata: {name: fission-tenant, ` + provisioned + `}}`
	limits      = `{apiVersion: v1, kind: LimitRange, metadata: {name: fission-tenant, ` + provisioned + `}}`
	isolation   = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: fission-tenant-builders, ` + provisioned + `},
		spec: {podSelector: {matchLabels: {owner: buildermgr}}}}`
	pod = `{apiVersion: v1, kind: Pod, metadata: {name: p, labels: {executorType: poolmgr}},
		spec: {serviceAccountName: fission-fetcher, ` + tokenless + `, containers: [{name: c, image: i}, ` + agent + `]}}`
	builder = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: b, labels: {owner: buildermgr}}, spec: {selector: {matchLabels: {app: b}},
		template: {metadata: {labels: {app: b, owner: buildermgr}}, spec: {serviceAccountName: fission-builder, ` + tokenless + `,
		containers: [{name: c, image: i}, ` + agent + `]}}}}`
	service    = `{apiVersion: v1, kind: Service, metadata: {name: s, labels: {executorType: newdeploy}}, spec: {ports: [{port: 80}]}}`
	autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a, labels: {executorType: newdeploy}},
		spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}`
	function = `{apiVersion: fission.io/v1, kind: Function, metadata: {name: f},
		spec: {InvokeStrategy: {}, environment: {name: e, namespace: ""}, package: {packageref: {name: p}}}}`
	lease   = `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: fission-mt-timer}}`
	record  = `{apiVersion: v1, kind: ConfigMap, metadata: {name: fission-route-claims-uid}}`
	event   = `{apiVersion: v1, kind: Event, metadata: {name: e}, reason: TenantReady, involvedObject: {kind: Namespace, name: fission, namespace: fission}}`
	ingress = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i, labels: {triggerName: t}},
		spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: router, port: {number: 80}}}}]}}]}}`
	httpRoute = `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: r, labels: {triggerName: t}},
		spec: {rules: [{backendRefs: [{name: router, port: 80}]}]}}`

	accepted = ""
)

// attempt is a role's create of an object in which `from` is replaced by `to`.
type attempt struct{ role, object, from, to, refusal string }

// writer writes in one namespace. All writes of roles are dry runs.
type writer struct {
	t         *testing.T
	namespace string
	clients   map[string]dynamic.Interface
}

var dryRun = []string{metav1.DryRunAll}

func newWriter(t *testing.T, namespace string) *writer {
	return &writer{t, namespace, map[string]dynamic.Interface{"admin": cluster.Dynamic}}
}

func (w *writer) open(role, manifest string) (dynamic.ResourceInterface, *unstructured.Unstructured) {
	if w.clients[role] == nil {
		config := cluster.As(w.t, harness.InstallNamespace, "fission-"+role)
		config.QPS = -1
		w.clients[role] = dynamic.NewForConfigOrDie(config)
	}
	object := &unstructured.Unstructured{}
	require.NoError(w.t, yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "\t", " ")), object))
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return w.clients[role].Resource(resource).Namespace(w.namespace), object
}

func (w *writer) create(role, manifest string) error {
	client, object := w.open(role, manifest)
	_, err := client.Create(w.t.Context(), object, metav1.CreateOptions{DryRun: dryRun})
	return err
}

func (w *writer) plant(manifest string) {
	client, object := w.open("admin", manifest)
	_, err := client.Create(w.t.Context(), object, metav1.CreateOptions{})
	require.NoError(w.t, err)
}

// change edits the metadata of a planted object, by the verb that the role has for its kind.
func (w *writer) change(role, manifest string) error {
	_, object := w.open(role, manifest)
	if object.GetKind() == "Pod" {
		return w.patch(role, manifest, `{"metadata": {"labels": {"managed": "false"}}}`)
	}
	if kind := object.GetKind(); kind != "Deployment" && kind != "ConfigMap" {
		return w.patch(role, manifest, `{"metadata": {"annotations": {"changed": "yes"}}}`)
	}
	return w.update(role, manifest)
}

func (w *writer) update(role, manifest string) error {
	client, object := w.open(role, manifest)
	admin, _ := w.open("admin", manifest)
	current, err := admin.Get(w.t.Context(), object.GetName(), metav1.GetOptions{})
	require.NoError(w.t, err)
	current.SetAnnotations(map[string]string{"changed": "yes"})
	_, err = client.Update(w.t.Context(), current, metav1.UpdateOptions{DryRun: dryRun})
	return err
}

func (w *writer) patch(role, manifest, patch string) error {
	client, object := w.open(role, manifest)
	_, err := client.Patch(w.t.Context(), object.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{DryRun: dryRun})
	return err
}

func (w *writer) delete(role, manifest string) error {
	client, object := w.open(role, manifest)
	return client.Delete(w.t.Context(), object.GetName(), metav1.DeleteOptions{DryRun: dryRun})
}

func (w *writer) assertAttempts(attempts []attempt) {
	for _, a := range attempts {
		require.Contains(w.t, a.object, a.from)
		err := w.create(a.role, strings.Replace(a.object, a.from, a.to, 1))
		if a.refusal == accepted {
			assert.NoError(w.t, err, a)
		} else {
			assert.ErrorContains(w.t, err, a.refusal, a)
		}
	}
}

func tenantWriter(t *testing.T) *writer {
	w := newWriter(t, cluster.Tenant(t, "executor", "buildermgr").Name)
	harness.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, w.create("executor", keys)) })
	return w
}

func TestNoComponentGetsAForeignTokenOrANode(t *testing.T) {
	const (
		account = "serviceAccountName: fission-fetcher"
		token   = ", volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: t}}]}}]"
	)
	tenantWriter(t).assertAttempts([]attempt{
		{"executor", keys, "kind: Secret, metadata: {", "kind: Secret, type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: deployer}, ", "type Opaque"},
		{"executor", keys, "fission-internal-auth-keys", "other", "fixed name"},
		{"executor", fetcher, "fission-fetcher", "deployer", "fixed name"},
		{"executor", quota, provisioned, "labels: {}", "fixed name"},
		{"executor", isolation, "owner: buildermgr", "app: database", "only Fission's pods"},

		{"executor", pod, "", "", accepted},
		{"executor", pod, account + ", ", "", accepted},
		{"executor", pod, account, account + token, accepted},
		{"executor", pod, tokenless + ", ", "", "without its token"},
		{"executor", pod, tokenless, "automountServiceAccountToken: true", "without its token"},
		{"executor", pod, account + ", " + tokenless, "serviceAccountName: default", "without its token"},
		{"executor", pod, account, "serviceAccountName: default" + token, "without its token"},
		{"buildermgr", builder, tokenless, tokenless + token, accepted},
		{"buildermgr", builder, tokenless, "automountServiceAccountToken: true", "without its token"},
		{"executor", pod, account, "serviceAccountName: deployer", "Fission's ServiceAccount"},
		{"executor", pod, account, "serviceAccount: deployer", "Fission's ServiceAccount"},
		{"buildermgr", builder, "fission-builder", "deployer", "Fission's ServiceAccount"},
		{"executor", pod, "/fission-agent", "/fetcher", "must have the agent"},
		{"buildermgr", builder, "/fission-agent", "/fetcher", "must have the agent"},

		{"executor", pod, account, account + ", hostNetwork: true", "its node"},
		{"executor", pod, account, account + ", hostPID: true", "its node"},
		{"executor", pod, account, account + ", hostIPC: true", "its node"},
		{"executor", pod, account, account + ", volumes: [{name: v, hostPath: {path: /data}}]", "its node"},
		{"executor", pod, account, account + ", initContainers: [{name: i, image: i, securityContext: {privileged: true}}]", "its node"},
		{"executor", pod, "image: i", "image: i, securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}", accepted},
		{"buildermgr", builder, "image: i", "image: i, securityContext: {capabilities: {add: [SYS_ADMIN]}}", "its node"},

		{"executor", pod, "executorType: poolmgr", "executorType: none", "Fission's labels"},
		{"buildermgr", builder, "app: b, owner: buildermgr", "app: b", "Fission's labels"},
		{"executor", service, "spec: {", "spec: {externalIPs: [203.0.113.7], ", "without externalIPs"},
		{"executor", service, "spec: {", "spec: {type: LoadBalancer, ", "type ClusterIP"},
		{"executor", service, "spec: {", "spec: {type: ExternalName, externalName: example.test, ", "type ClusterIP"},
	})
	newWriter(t, "default").assertAttempts([]attempt{
		{"keda", builder, "serviceAccountName: fission-builder, " + tokenless + ",", "", accepted},
		{"keda", builder, "fission-builder", "deployer", "Fission's ServiceAccount"},
	})
}

func TestTheExecutorRecordsOfAFunctionOnlyThatItRanOutOfMemory(t *testing.T) {
	w := tenantWriter(t)
	killed := `{apiVersion: v1, kind: Event, metadata: {name: e}, reason: OutOfMemory, involvedObject: {kind: Function, name: f, namespace: NS}}`
	inTenant := strings.Replace(killed, "NS", w.namespace, 1)
	w.assertAttempts([]attempt{
		{"executor", inTenant, "", "", accepted},
		{"executor", inTenant, "OutOfMemory", "Other", "may record only"},
		{"executor", inTenant, "kind: Function", "kind: Pod", "may record only"},
	})
	outside := cluster.Namespace(t).Name
	newWriter(t, outside).assertAttempts([]attempt{{"executor", killed, "NS", outside, "may record only"}})
}

var writtenInTenants = map[string]string{
	keys: "executor", fetcher: "executor", quota: "executor", limits: "executor", isolation: "executor",
	pod: "executor", service: "executor", autoscaler: "executor", builder: "buildermgr",
}

func TestAGrantThatOutlivesTheLabelAllowsNoWriteButCleaningUp(t *testing.T) {
	w := tenantWriter(t)
	for object, role := range writtenInTenants {
		assert.NoError(t, w.create(role, object))
		w.plant(object)
		assert.NoError(t, w.change(role, object))
	}
	w.plant(function)
	const release = `{"metadata": {"finalizers": null}}`
	assert.NoError(t, w.patch("executor", function, release))
	assertRefused(t, w.patch("executor", function, `{"spec": {"functionTimeout": 7}}`), "a Function's spec")
	assertRefused(t, w.patch("executor", pod, `{"spec": {"activeDeadlineSeconds": 7}}`), "spec of a pod")

	cluster.Unlabel(t, w.namespace)
	const refusal = "only in a tenant's namespace"
	harness.Eventually(t, func(c *assert.CollectT) { assertRefused(c, w.patch("executor", function, release), refusal) })
	for object, role := range writtenInTenants {
		assertRefused(t, w.create(role, object), refusal)
		assertRefused(t, w.change(role, object), refusal)
		assert.NoError(t, w.delete("executor", object))
	}
}

func TestComponentsLeaveAPlatformsObjectsAlone(t *testing.T) {
	w := tenantWriter(t)
	disown := strings.NewReplacer(provisioned, "labels: {}", "executorType:", "tier:", "owner:", "tier:",
		"name: fission-tenant", "name: platform", "name: fission-internal", "name: platform")
	for object, role := range writtenInTenants {
		theirs := disown.Replace(object)
		w.plant(theirs)
		assertRefused(t, w.change(role, theirs), "only w")
		assertRefused(t, w.delete(role, theirs), "only w")
	}
}

func TestComponentsAreConfinedInTheInstallNamespace(t *testing.T) {
	_, err := envtest.InstallCRDs(cluster.Admin, envtest.CRDInstallOptions{ErrorIfPathMissing: true, MaxTime: harness.Timeout, Paths: []string{
		filepath.Join(helmtest.ModuleDir(t, "sigs.k8s.io/gateway-api"), "config/crd/standard/gateway.networking.k8s.io_httproutes.yaml"),
	}})
	require.NoError(t, err)
	const labels, backend = "labels: {triggerName: t}", "{service: {name: executor, port: {number: 80}}}"
	w := newWriter(t, harness.InstallNamespace)
	w.assertAttempts([]attempt{
		{"timer", lease, "", "", accepted},
		{"router", lease, "", "", "no Lease but its own"},
		{"kafka", lease, "", "", "no Lease but its own"},
		{"kafka", lease, "fission-mt-timer", "fission-mqtrigger", accepted},

		{"router", record, "", "", accepted},
		{"router", record, "fission-route-claims-uid", "fission-profiles", "records of route claims"},

		{"executor", event, "", "", accepted},
		{"executor", event, "kind: Namespace", "kind: Pod", "what becomes of a tenant"},

		{"router", ingress, labels, labels + ", annotations: {nginx.ingress.kubernetes.io/auth-secret: users}", accepted},
		{"router", ingress, labels, labels + ", annotations: {nginx.ingress.kubernetes.io/auth-secret: other/users}", "another namespace"},
		{"router", ingress, labels, labels + ", annotations: {nginx.ingress.kubernetes.io/auth-secret: " + harness.InstallNamespace + "/users}", accepted},
		{"router", ingress, labels, labels + ", annotations: {nginx.ingress.kubernetes.io/auth-secret: " + harness.InstallNamespace + "-b/users}", "another namespace"},
		{"router", ingress, labels, labels + ", annotations: {nginx.ingress.kubernetes.io/auth-secret: '" + harness.InstallNamespace + "/users,other/users'}", "another namespace"},
		{"router", ingress, labels, labels + ", annotations: {nginx.ingress.kubernetes.io/server-snippet: x}", "no snippet"},
		{"router", ingress, "name: router", "name: router-internal", "only to the Service router"},
		{"router", ingress, "spec: {", "spec: {defaultBackend: " + backend + ", ", "only to the Service router"},
		{"router", ingress, labels, "labels: {}", "routes of triggers"},

		{"router", httpRoute, "", "", accepted},
		{"router", httpRoute, "name: router", "name: executor", "only to the Service router"},
		{"router", httpRoute, "name: router", "name: router, namespace: other", "only to the Service router"},
		{"router", httpRoute, "rules: [{", "rules: [{filters: [{type: RequestMirror, requestMirror: {backendRef: {name: executor, port: 80}}}], ", "only to the Service router"},
	})
	settings := strings.Replace(record, "fission-route-claims-uid", "settings", 1)
	w.plant(settings)
	assertRefused(t, w.change("router", settings), "records of route claims")

	operators := strings.Replace(ingress, "name: i, "+labels, "name: operators", 1)
	w.plant(operators)
	assertRefused(t, w.delete("router", operators), "routes of triggers")
	for _, planted := range []string{settings, operators} {
		client, object := w.open("admin", planted)
		assert.NoError(t, client.Delete(t.Context(), object.GetName(), metav1.DeleteOptions{}))
	}
}
