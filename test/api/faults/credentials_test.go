package faults_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// The prefixes of API groups' paths.
const (
	coreAPI       = "/api/v1"
	fissionAPI    = "/apis/fission.io/v1"
	rbacAPI       = "/apis/rbac.authorization.k8s.io/v1"
	networkingAPI = "/apis/networking.k8s.io/v1"
)

// path returns that of something in the tenant's namespace, such as "functions/f".
func (n *tenant) path(api, rest string) string { return api + "/namespaces/" + n.name + "/" + rest }

// account holds a token of one of a tenant's ServiceAccounts.
type account struct {
	t    *testing.T
	user string
	kube kubernetes.Interface
}

// send has no body, since the API server authorizes a request before it reads one.
func (a account) send(method, path string) error {
	return a.kube.Discovery().RESTClient().Verb(method).AbsPath(path).Do(a.t.Context()).Error()
}

// account waits until the account's RoleBinding is in force, so that a refusal means something.
func (n *tenant) account(name string) account {
	a := account{n.t, "system:serviceaccount:" + n.name + ":" + name, kubernetes.NewForConfigOrDie(cluster.As(n.t, n.name, name))}
	allowed := n.path(coreAPI, "configmaps/"+name)
	_, err := cluster.Kube.CoreV1().ConfigMaps(n.name).Create(n.t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	require.NoError(n.t, err)
	harness.Eventually(n.t, func(c *assert.CollectT) { assert.NoError(c, a.send(http.MethodGet, allowed)) })
	return a
}

// credentials are all that a tenant can get hold of: an account that is bound to fission-developer. Its pods have no token.
func (n *tenant) credentials() []account {
	meta := metav1.ObjectMeta{Name: "developer"}
	_, err := cluster.Kube.CoreV1().ServiceAccounts(n.name).Create(n.t.Context(), &corev1.ServiceAccount{ObjectMeta: meta}, metav1.CreateOptions{})
	require.NoError(n.t, err)
	_, err = cluster.Kube.RbacV1().RoleBindings(n.name).Create(n.t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "fission-developer"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: n.name, Name: meta.Name}},
	}, metav1.CreateOptions{})
	require.NoError(n.t, err)
	return []account{n.account(meta.Name)}
}

// assertForbidden tries each of the methods, such as "GET DELETE", on each path with each account.
func assertForbidden(t *testing.T, accounts []account, methods string, paths ...string) {
	t.Helper()
	admin := account{t: t, kube: cluster.Kube}
	for _, path := range paths {
		// A misspelt path would be forbidden too. A token and a log cannot be read here, so their objects stand for them.
		object := strings.TrimSuffix(strings.TrimSuffix(path, "/token"), "/log")
		require.NoError(t, admin.send(http.MethodGet, object), path)
		for _, a := range accounts {
			for method := range strings.FieldsSeq(methods) {
				assert.ErrorContains(t, a.send(method, path), fmt.Sprintf("User %q cannot", a.user), "%s %s", method, path)
			}
		}
	}
}

func TestATenantCanNeitherReadNorDeleteAnythingOfAnothers(t *testing.T) {
	p := startPlane(t)
	a, b := p.tenant().credentials(), p.tenant("f")
	pod := b.addPod()
	b.assertServes("f")
	_, err := cluster.Kube.CoreV1().ConfigMaps(b.name).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "own"}}, metav1.CreateOptions{})
	require.NoError(t, err)

	assertForbidden(t, a, "GET", b.path(coreAPI, "pods/"+pod.Name+"/log"), fissionAPI+"/functions", coreAPI+"/secrets", coreAPI+"/namespaces")
	assertForbidden(t, a, "GET DELETE", coreAPI+"/namespaces/"+b.name,
		b.path(fissionAPI, "functions/f"), b.path(fissionAPI, "environments/node"), b.path(fissionAPI, "packages/f"), b.path(fissionAPI, "httptriggers/f"),
		b.path(coreAPI, "pods/"+pod.Name), b.path(coreAPI, "secrets/"+fv1.TenantAuthKeysSecret), b.path(coreAPI, "configmaps/own"),
		b.path(coreAPI, "serviceaccounts/fission-fetcher"))
	b.assertServes("f")
}

func TestATenantCannotReadTheMasterKeyOrEditTheProfiles(t *testing.T) {
	cluster.SetMasterKey(t, harness.MasterKey)
	cluster.SetProfiles(t, profiles)
	a, install := startPlane(t).tenant().credentials(), &tenant{name: harness.InstallNamespace}
	assertForbidden(t, a, "GET", install.path(coreAPI, "secrets/fission-internal-auth"))
	assertForbidden(t, a, "PUT PATCH", install.path(coreAPI, "configmaps/fission-profiles"))
}

func TestATenantCannotEditItsQuotaPoliciesGrantsStatusOrNamespace(t *testing.T) {
	cluster.SetProfiles(t, profiles)
	n := startPlane(t).smallTenant()
	a, namespace := n.credentials(), coreAPI+"/namespaces/"+n.name
	assertForbidden(t, a, "PUT PATCH", namespace, namespace+"/status", n.path(fissionAPI, "environments/node/status"))
	assertForbidden(t, a, "POST", n.path(rbacAPI, "rolebindings"), n.path(coreAPI, "serviceaccounts/fission-builder/token"), n.path(coreAPI, "pods"))
	assertForbidden(t, a, "PUT PATCH DELETE",
		n.path(coreAPI, "resourcequotas/"+limitsName), n.path(coreAPI, "limitranges/"+limitsName),
		n.path(networkingAPI, "networkpolicies/fission-tenant-functions"), n.path(rbacAPI, "rolebindings/fission-tenant-executor"),
		n.path(coreAPI, "serviceaccounts/fission-fetcher"))

	// The role may write Secrets, so it is an admission policy that guards the tenant's keys, and that needs whole requests.
	secrets := a[0].kube.CoreV1().Secrets(n.name)
	keys, err := cluster.Kube.CoreV1().Secrets(n.name).Get(t.Context(), fv1.TenantAuthKeysSecret, metav1.GetOptions{})
	require.NoError(t, err)
	keys.Labels, keys.Data = nil, nil
	_, err = secrets.Update(t.Context(), keys, metav1.UpdateOptions{})
	assert.ErrorContains(t, err, "the platform's")
	assert.ErrorContains(t, secrets.Delete(t.Context(), keys.Name, metav1.DeleteOptions{}), "the platform's")
}
