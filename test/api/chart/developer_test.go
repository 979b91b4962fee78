package chart_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

const plainSecret = `{apiVersion: v1, kind: Secret, metadata: {name: database}, type: Opaque}`

// asDeveloper lets the writer act as the user "ada", who has only fission-developer in its namespace.
func (w *writer) asDeveloper() *writer {
	bindings := cluster.Kube.RbacV1().RoleBindings(w.namespace)
	_, err := bindings.Create(w.t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "ada"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "fission-developer"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "ada"}},
	}, metav1.CreateOptions{})
	require.NoError(w.t, err)
	config := rest.CopyConfig(cluster.Admin)
	config.Impersonate = rest.ImpersonationConfig{UserName: "ada", UID: "1", Groups: []string{"team"}, Extra: map[string][]string{"scopes": {"read", "write"}}}
	w.clients["ada"] = dynamic.NewForConfigOrDie(config)
	harness.Eventually(w.t, func(c *assert.CollectT) { assert.True(c, may(w.t, "ada", w.namespace, "create secrets")) })
	return w
}

func TestADeveloperWritesPlainSecretsAndConfigMapsButMintsNoTokenAndTouchesNoneOfOurs(t *testing.T) {
	const (
		configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}`
		ofAccount = `, annotations: {kubernetes.io/service-account.name: default}}`
		plain     = "only plain Secrets"
		ours      = "the platform's"
	)
	// The second stands for a tenant that is suspended.
	for _, namespace := range []string{cluster.Tenant(t).Name, cluster.Namespace(t).Name} {
		w := newWriter(t, namespace).asDeveloper()
		w.assertAttempts([]attempt{
			{"ada", plainSecret, ", type: Opaque", "", accepted},
			{"ada", plainSecret, "Opaque", "kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '{}'}", accepted},
			{"ada", configMap, "", "", accepted},
			{"ada", plainSecret, "}, type: Opaque", ofAccount + ", type: kubernetes.io/service-account-token", plain},
			{"ada", plainSecret, "}, type", ofAccount + ", type", plain},
			{"ada", plainSecret, "Opaque", "bootstrap.kubernetes.io/token", plain},
			{"ada", plainSecret, "database", "fission-internal-auth-keys", ours},
			{"ada", plainSecret, "name: database", "generateName: fission-", ours},
			{"ada", plainSecret, "database", "a, labels: {fission.io/provisioned: 'true'}", ours},
			{"ada", plainSecret, "database", "a, finalizers: [example.com/hold]", "no finalizer"},
			{"ada", configMap, "settings", "fission-console-roster", ours},
			{"ada", configMap, "settings", "kube-root-ca.crt", ours},
		})
		for manifest, refusal := range map[string]string{
			plainSecret: "", configMap: "",
			strings.Replace(plainSecret, "database", "fission-internal-auth-keys", 1):                                       ours,
			strings.Replace(plainSecret, "}, type: Opaque", "2"+ofAccount+", type: kubernetes.io/service-account-token", 1): plain,
		} {
			w.plant(manifest)
			for _, err := range []error{w.patch("ada", manifest, `{"metadata": {"labels": {"a": "b"}}}`), w.delete("ada", manifest)} {
				if refusal == "" {
					assert.NoError(t, err, manifest)
				} else {
					assert.ErrorContains(t, err, refusal, manifest)
				}
			}
		}
	}
}

func TestAProofOfIdentityHoldsOnlyItsCreators(t *testing.T) {
	const (
		proof = `{apiVersion: v1, kind: ConfigMap, metadata: {name: fission-sign-in-1},
			data: {username: ada, uid: "1", groups: "team\nsystem:authenticated", extra: "scopes read\nscopes write"}}`
		forged = "the identity of its creator"
	)
	w := newWriter(t, cluster.Tenant(t).Name).asDeveloper()
	w.assertAttempts([]attempt{
		{"ada", proof, "", "", accepted},
		{"admin", proof, "", "", forged},
		{"ada", proof, "username: ada", "username: bob", forged},
		{"ada", proof, `uid: "1", `, "", forged},
		{"ada", proof, "team", `team\nsystem:masters`, forged},
		{"ada", proof, `team\n`, "", forged},
		{"ada", proof, `scopes read\n`, "", forged},
		{"ada", proof, "scopes write", `scopes write\nscopes all`, forged},
		{"ada", proof, `name: fission-sign-in-1},
			data: {username: ada`, "generateName: fission-sign-in-}, data: {username: bob", forged},
	})
	client, object := w.open("ada", proof)
	_, err := client.Create(t.Context(), object, metav1.CreateOptions{})
	require.NoError(t, err)
	assert.ErrorContains(t, w.patch("ada", proof, `{"data": {"username": "bob"}}`), forged)
	assert.NoError(t, w.delete("ada", proof))
}

func TestTheConsoleWritesNoConfigMapButItsOwnTenantsRosters(t *testing.T) {
	const roster = `{apiVersion: v1, kind: ConfigMap, metadata: {name: fission-console-roster}}`
	labelled, own := newWriter(t, cluster.Tenant(t, "console").Name), newWriter(t, cluster.ConsoleTenant(t, "console").Name)
	harness.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, own.create("console", roster)) })
	own.assertAttempts([]attempt{{"console", roster, "fission-console-roster", "settings", "no ConfigMap but the roster"}})
	labelled.assertAttempts([]attempt{{"console", roster, "", "", "no ConfigMap but the roster"}})
}

func TestAnyUserReachesTheConsolesKubernetesPortAndNoOtherService(t *testing.T) {
	for name, want := range map[string]bool{"console-kubernetes:http": true, "console:http": false, "console-kubernetes:8090": false, "router-internal": false} {
		config := rest.CopyConfig(cluster.Admin)
		config.Impersonate.UserName = "anyone"
		client, err := rest.HTTPClientFor(config)
		require.NoError(t, err)
		response, err := client.Get(strings.TrimSuffix(config.Host, "/") + "/api/v1/namespaces/" + harness.InstallNamespace + "/services/" + name + "/proxy/")
		require.NoError(t, err)
		assert.NoError(t, response.Body.Close())
		assert.Equal(t, want, response.StatusCode != http.StatusForbidden, name)
	}
}
