package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/fission/fission/pkg/generated/clientset/versioned"
	storage "github.com/fission/fission/pkg/storagesvc/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// tenantUnder sets a label or an annotation before the namespace becomes a tenant.
func tenantUnder(t *testing.T, verb, setting string) *tenant {
	n := newNamespace(t)
	n.kubectl(verb, "namespace", n.name, setting)
	n.label()
	return n
}

func TestFunctionsRunUnderAQuotaAndAFullOneIsNamed(t *testing.T) {
	t.Parallel()
	n := tenantUnder(t, "annotate", "fission.io/profile=e2e-quota")
	n.nodeEnv()
	for _, name := range []string{"a", "b", "c"} {
		assert.Equal(t, name, served(t, n.function(name, "node", says(name), "--idletimeout=600")))
	}
	quota := n.kubectl("get", "resourcequotas", "--output=jsonpath={.items[0].metadata.name}")
	url := n.function("d", "node", says("d"))
	refused := firstAnswer(t, url)
	assert.NotEqual(t, http.StatusOK, refused.status)
	assert.Contains(t, refused.body, "quota "+quota, "a call that waited out its timeout would say only that")
	assert.Contains(t, n.awaitCondition("functions/d", "Ready", "NotAdmitted"), "exceeded quota: "+quota)

	n.cli("fn", "delete", "--name=a")
	awaitAnswer(t, url, http.StatusOK, "d")
}

func TestTheAgentRunsUnderAQuotaWithoutALimitRange(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.kubectl("create", "quota", "own", "--hard=limits.cpu=4,limits.memory=2Gi,requests.cpu=1,requests.memory=1Gi")
	n.nodeEnv("--mincpu=10", "--maxcpu=1000", "--minmemory=32", "--maxmemory=256")
	awaitAnswer(t, n.function("f", "node", says("counted")), http.StatusOK, "counted")
}

func TestAFunctionAndABuildRunInARestrictedNamespace(t *testing.T) {
	t.Parallel()
	for verb, setting := range map[string]string{
		"annotate": "fission.io/profile=e2e-restricted",
		"label":    "pod-security.kubernetes.io/enforce=restricted",
	} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			n := tenantUnder(t, verb, setting)
			n.pythonEnv("--builder="+pythonBuilder, noPool)
			n.cli("fn", "create", "--name=f", "--env=python", "--entrypoint=main.main", "--buildcmd=./build.sh", "--src="+n.source("confined", "true"))
			assert.Equal(t, "confined", served(t, n.route("f")))
			assert.NotContains(t, n.kubectl("label", "--dry-run=server", "--overwrite", "namespace", n.name,
				"pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/enforce-version=v1.34"), "violate")
		})
	}
}

func TestADeveloperCannotGetAPrivilegedPod(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.kubectl("create", "rolebinding", "developer", "--clusterrole=fission-developer", "--user=developer")
	// kubectl would read the megabytes of the CRDs' schemas for each object.
	asDeveloper := rest.CopyConfig(admin)
	asDeveloper.Impersonate.UserName = "developer"
	developer := versioned.NewForConfigOrDie(asDeveloper).CoreV1().RESTClient()
	create := func(kind, name, spec string) error {
		manifest := fmt.Appendf(nil, "{apiVersion: fission.io/v1, kind: %s, metadata: {name: %s}, spec: {%s}}", kind, name, spec)
		return developer.Post().Namespace(n.name).Resource(strings.ToLower(kind)+"s").Param("fieldValidation", metav1.FieldValidationStrict).
			SetHeader("Content-Type", runtime.ContentTypeYAML).Body(manifest).Do(t.Context()).Error()
	}
	pooled := func(more string) string {
		return fmt.Sprintf("version: 3, poolsize: 1, runtime: {image: %q, %s}", nodeImage, more)
	}
	idle := fmt.Sprintf("version: 3, poolsize: 0, runtime: {image: %q}", nodeImage)
	eventually(t, func(c *assert.CollectT) { assert.NoError(c, create("Environment", "allowed", idle)) })
	for _, resource := range []string{"pods", "deployments", "jobs", "serviceaccounts"} {
		output, _ := n.try("kubectl", "auth", "can-i", "--as=developer", "create", resource)
		assert.Equal(t, "no", strings.TrimSpace(output), resource)
	}

	for i, row := range []struct{ field, pod, container string }{
		{"privileged", "", "securityContext: {privileged: true}"},
		{"capabilities", "", "securityContext: {capabilities: {add: [SYS_ADMIN]}}"},
		{"seccompProfile", "", "securityContext: {seccompProfile: {type: Unconfined}}"},
		{"volumeMounts", "volumes: [{name: t, projected: {sources: [{serviceAccountToken: {path: t}}]}}],", "volumeMounts: [{name: t, mountPath: /t}]"},
		{"envFrom", "", "envFrom: [{secretRef: {name: " + fv1.TenantAuthKeysSecret + "}}]"},
		{"hostPID", "hostPID: true,", ""},
		{"hostPath", "volumes: [{name: h, hostPath: {path: /tmp}}],", ""},
		{"serviceAccountName", "serviceAccountName: fission-fetcher,", ""},
		{"shareProcessNamespace", "shareProcessNamespace: true,", ""},
		{"priorityClassName", "priorityClassName: system-node-critical,", ""},
	} {
		// Either the API server refuses the object, or a condition says that its pod is refused. Both name the field.
		refused := func(kind, name, spec string, condition func() string) {
			if err := create(kind, name, spec); err != nil {
				assert.ErrorContains(t, err, row.field, name)
				return
			}
			assert.Contains(t, condition(), row.field, name)
		}
		podSpec := fmt.Sprintf("podspec: {%s containers: [{name: side, image: %q, ports: [{containerPort: 8080}], %s}]}", row.pod, containerImage, row.container)
		pool, function, builder := fmt.Sprint("pool-", i), fmt.Sprint("container-", i), fmt.Sprint("builder-", i)
		refused("Environment", pool, pooled(podSpec), func() string { return n.awaitCondition("environments/"+pool, "Ready", "PodRefused") })
		refused("Function", function, podSpec+`, environment: {namespace: ""}, package: {packageref: {namespace: ""}}, `+
			"InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: container, MinScale: 1, MaxScale: 1}}",
			func() string { return n.awaitCondition("functions/"+function, "Ready", "PodRefused") })
		refused("Environment", builder, fmt.Sprintf("%s, builder: {image: %q, %s}", idle, nodeBuilder, podSpec), func() string {
			n.cli("pkg", "create", "--name="+builder, "--env="+builder, "--src="+n.source("never", "true"))
			return n.awaitCondition("packages/"+builder, "BuildSucceeded", "NoBuilder")
		})
	}
	assert.Empty(t, n.pods(t, ""))
}

// findSecrets prints what a process can read of the variables of all processes, and the files of any token.
const findSecrets = `cat /proc/[0-9]*/environ 2>/dev/null | tr '\0' '\n'; find /var/run/secrets /run/secrets /secrets -type f 2>/dev/null; echo looked`

func (n *tenant) fissionKeys() map[string][]byte {
	secret, err := kube.CoreV1().Secrets(n.name).Get(n.t.Context(), fv1.TenantAuthKeysSecret, metav1.GetOptions{})
	require.NoError(n.t, err)
	require.GreaterOrEqual(n.t, len(secret.Data), 3)
	return secret.Data
}

func TestNoPodHoldsATokenAndNoUserContainerAKeyButTheBuildersOwn(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.pythonEnv("--builder="+pythonBuilder, noPool)
	command, err := json.Marshal(findSecrets)
	require.NoError(t, err)
	n.cli("pkg", "create", "--name=p", "--env=python", "--buildcmd=./build.sh", "--src="+n.zip("look.zip",
		"main.py", fmt.Sprintf("import subprocess\ndef main():\n    return subprocess.getoutput(%s)\n", command),
		"build.sh", "#!/bin/sh\n"+findSecrets+"\ncp -r $SRC_PKG $DEPLOY_PKG\n"))
	n.cli("fn", "create", "--name=f", "--pkg=p", "--entrypoint=main.main")
	byFunction := served(t, n.route("f"))
	byBuild := n.kubectl("get", "package/p", "--output=jsonpath={.status.buildlog}")

	for _, seen := range []string{byFunction, byBuild} {
		assert.Contains(t, seen, "PATH=")
		assert.Contains(t, seen, "looked")
		assert.NotContains(t, seen, "serviceaccount")
		assert.NotContains(t, seen, "FISSION_INTERNAL_AUTH_SECRET")
	}
	pods := n.pods(t, "")
	assert.Len(t, pods, 2)
	for _, pod := range pods {
		assert.Equal(t, new(false), pod.Spec.AutomountServiceAccountToken, pod.Name)
		for _, volume := range pod.Spec.Volumes {
			assert.True(t, volume.EmptyDir != nil || volume.DownwardAPI != nil, "%s has the volume %s", pod.Name, volume.Name)
		}
	}
	assert.NotContains(t, n.kubectl("get", "rolebindings", "--output=jsonpath={..subjects[*].namespace}"), n.name, "an account of the tenant's has rights")
	for name, key := range n.fissionKeys() {
		assert.NotContains(t, byFunction, string(key), name)
		assert.NotContains(t, byBuild, string(key), name)
	}
	assert.Contains(t, byBuild, "FISSION_BUILDER_KEY=[redacted]", "a build can read the builder's own, but its log does not show it")
}

// keyHolder signs with one of a tenant's keys, and claims to be in a namespace.
type keyHolder struct {
	key       []byte
	namespace string
}

func (k keyHolder) RoundTrip(request *http.Request) (*http.Response, error) {
	request.Header.Set(hmac.HeaderNamespace, k.namespace)
	return hmac.NewSigner(hmac.DecodeKeyFromEnv(string(k.key)), http.DefaultTransport, time.Now).RoundTrip(request)
}

func TestATenantsKeysCannotSpecializeAnothersPod(t *testing.T) {
	t.Parallel()
	a, b := newTenant(t), newTenant(t)
	b.nodeEnv()
	var pod corev1.Pod
	eventually(t, func(c *assert.CollectT) {
		pods := b.pods(c, "environmentName=node")
		require.Len(c, pods, 1)
		pod = pods[0]
		require.NotEmpty(c, pod.Status.PodIP)
	})
	b.kubectl("wait", "--for=condition=Ready", "pod/"+pod.Name, "--timeout="+waitTimeout.String())
	specialize := func(key []byte) int {
		sealed, body, err := agentapi.NewPodKey(hmac.DecodeKeyFromEnv(string(key)), string(pod.UID)).NewCall(agentapi.SpecializePath, nil)
		require.NoError(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+addressOf(pod, agentapi.Port)+agentapi.SpecializePath, bytes.NewReader(body))
		require.NoError(t, err)
		request.Header.Set(agentapi.SealHeader, sealed.Seal)
		response, err := client.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	for name, key := range a.fissionKeys() {
		assert.Equal(t, http.StatusUnauthorized, specialize(key), name)
	}
	assert.Equal(t, http.StatusUnauthorized, specialize(b.fissionKeys()[fv1.TenantAuthBuilderKey]), "the key that a build script can read")
	assert.Equal(t, http.StatusOK, specialize(b.fissionKeys()[fv1.TenantAuthFetcherKey]), "the pod's own key gets a sealed reply")
}

func TestATenantsKeysCannotReadListOrDeleteAnothersArchives(t *testing.T) {
	t.Parallel()
	a, b := newTenant(t), newTenant(t)
	service := newArchives(t).url
	as := func(holder *tenant, namespace string) storage.ClientInterface {
		return storage.MakeClientWithTransport(service, keyHolder{holder.fissionKeys()[fv1.TenantAuthStorageKey], namespace})
	}
	read := func(caller storage.ClientInterface, id string) int {
		response, err := caller.GetFile(t.Context(), id)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	id, err := as(b, b.name).UploadReader(t.Context(), "f.js", strings.NewReader("b's"), 3, nil)
	require.NoError(t, err)
	// So that the pruner leaves it.
	b.kubectl("create", "--filename="+b.file("p.yaml", fmt.Sprintf("---\n{apiVersion: fission.io/v1, kind: Package, metadata: {name: p}, spec: "+
		"{environment: {name: none, namespace: %s}, deployment: {type: url, url: %q}}}", b.name, storage.MakeClient("http://storagesvc."+installNamespace, nil).GetUrl(id))))

	for claimed, statuses := range map[string]struct {
		read   int
		others string
	}{a.name: {http.StatusNotFound, "403"}, b.name: {http.StatusUnauthorized, "401"}} {
		assert.Equal(t, statuses.read, read(as(a, claimed), id))
		_, err := as(a, claimed).List(t.Context())
		assert.ErrorContains(t, err, statuses.others)
		assert.ErrorContains(t, as(a, claimed).Delete(t.Context(), id), statuses.others)
	}
	assert.Equal(t, http.StatusOK, read(as(b, b.name), id))
}
