package console_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/internal/kubesignin"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// labelledTenant is a namespace that an operator has labelled, and the console's port for its people.
type labelledTenant struct {
	*user
	main *replica
}

func newLabelledTenant(t *testing.T, configure ...func(*replica)) labelledTenant {
	r := startReplica(t, append(configure, func(r *replica) { r.cfg.KubernetesAddr = harness.FreeAddress(t) })...)
	port := *r
	port.cfg.Addr = r.cfg.KubernetesAddr
	n := labelledTenant{&user{t: t, replica: &port, namespace: cluster.Tenant(t).Name}, r}
	n.provision()
	return n
}

// bind gives a group a ClusterRole, or a Role with those rules.
func (n labelledTenant) bind(group string, role rbacv1.RoleRef, rules ...rbacv1.PolicyRule) {
	rbac, named := cluster.Kube.RbacV1(), metav1.ObjectMeta{Name: group}
	if len(rules) > 0 {
		_, err := rbac.Roles(n.namespace).Create(n.t.Context(), &rbacv1.Role{ObjectMeta: named, Rules: rules}, metav1.CreateOptions{})
		require.NoError(n.t, err)
	}
	binding := &rbacv1.RoleBinding{ObjectMeta: named, RoleRef: role, Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: group}}}
	_, err := rbac.RoleBindings(n.namespace).Create(n.t.Context(), binding, metav1.CreateOptions{})
	require.NoError(n.t, err)
}

func (n labelledTenant) developer() *user {
	n.bind("developers", rbacv1.RoleRef{Kind: "ClusterRole", Name: "fission-developer"})
	return n.signIn("ada", "developers")
}

// signIn does what the command-line client does.
func (n labelledTenant) signIn(name, group string) *user {
	config := rest.CopyConfig(cluster.Admin)
	config.Impersonate = rest.ImpersonationConfig{UserName: name, UID: "42", Groups: []string{group}, Extra: map[string][]string{"example.com/scopes": {"a b", "c"}}}
	kube, ctx := kubernetes.NewForConfigOrDie(config), n.t.Context()
	review, err := kube.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	require.NoError(n.t, err)
	secret := rand.Text()
	harness.Eventually(n.t, func(c *assert.CollectT) {
		_, err := kube.CoreV1().ConfigMaps(n.namespace).Create(ctx, kubesignin.Proof(n.namespace, secret, review.Status.UserInfo), metav1.CreateOptions{})
		require.NoError(c, err)
	})
	proof := object{"namespace": n.namespace, "secret": secret}
	harness.Eventually(n.t, func(c *assert.CollectT) { assert.Equal(c, http.StatusOK, n.do("POST /auth/kubernetes", proof).status) })
	person := *n.user
	person.token = n.expect(http.StatusOK, "POST /auth/kubernetes", proof)["token"].(string)
	return &person
}

func TestAKubernetesIdentityGetsNoMoreThanItsOwnRights(t *testing.T) {
	db := newDatabase(t)
	n := newLabelledTenant(t, db.use)
	ada := n.developer()
	call := ada.create("f")
	assert.Equal(t, "GET /fn/"+n.namespace+"/f", call)
	assert.Equal(t, http.StatusOK, ada.do(call, nil).status)
	ada.expect(http.StatusOK, "PUT /secrets/A", object{"value": "a"})
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, []string{"kubernetes:ada putSecret", "kubernetes:ada createFunction"}, column(ada.get(c, "/audit")["entries"], "actor", "action"))
	})
	for _, request := range []string{"GET /keys", "POST /keys", "GET /members", "DELETE /members/a", "POST /invitations", "DELETE /ns"} {
		ada.refused(http.StatusForbidden, "RoleBindings say who", request, nil)
	}
	ada.refused(http.StatusNotFound, "no such route", "GET /operator/tenants", nil)
	ada.with("X-Tenant", n.main.user(t).namespace).refused(http.StatusNotFound, "no tenant", "GET /functions", nil)

	n.bind("readers", rbacv1.RoleRef{Kind: "Role", Name: "readers"},
		rbacv1.PolicyRule{APIGroups: []string{"fission.io"}, Resources: []string{"*"}, Verbs: []string{"list"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"create"}})
	reader := n.signIn("bob", "readers")
	assert.Equal(t, hello, reader.read("f")["code"])
	for request, right := range map[string]string{
		call: "create httptriggers", "POST /functions/f/invoke": "create httptriggers", "DELETE /functions/f": "create functions",
		"GET /functions/f/logs": "get pods/log", "GET /audit": "get pods/log", "GET /secrets": "get secrets", "GET /usage": "get resourcequotas",
	} {
		reader.refused(http.StatusForbidden, `"bob" `+right, request, nil)
	}

	require.NoError(t, cluster.Kube.RbacV1().RoleBindings(n.namespace).Delete(t.Context(), "developers", metav1.DeleteOptions{}))
	ada.await(http.StatusForbidden, "GET /functions")
}

func TestEachPortTakesOnlyItsOwnTokens(t *testing.T) {
	n := newLabelledTenant(t)
	ada, u := n.developer(), n.main.user(t)
	ada.at(n.main).refused(http.StatusUnauthorized, "console-kubernetes", "GET /functions", nil)
	ada.at(n.main).refused(http.StatusNotFound, "console-kubernetes", "POST /auth/kubernetes", object{"namespace": n.namespace, "secret": rand.Text()})
	for _, token := range []string{u.token, u.key(object{"name": "k", "role": "owner"}).token, ada.token[:len(ada.token)-4] + "AAAA", "fmt_k8s_"} {
		ada.with("X-Auth-Token", token).refused(http.StatusUnauthorized, "sign in again", "GET /functions", nil)
	}
	n.refused(http.StatusNotFound, "console's own address", "POST /auth/token", object{"refresh_token": "a"})
	u.with("X-Tenant", n.namespace).refused(http.StatusNotFound, "no tenant", "GET /functions", nil)
	n.refused(http.StatusUnauthorized, "no ConfigMap", "POST /auth/kubernetes", object{"namespace": n.namespace, "secret": rand.Text()})
	n.refused(http.StatusNotFound, "no tenant", "POST /auth/kubernetes", object{"namespace": cluster.Namespace(t).Name, "secret": rand.Text()})

	cluster.Unlabel(t, n.namespace)
	ada.await(http.StatusNotFound, "GET /functions")
}

func TestTheConsoleLeavesWhatALabelledTenantMadeAndReadsOnlySoMuchOfIt(t *testing.T) {
	n := newLabelledTenant(t)
	ada, ctx, client := n.developer(), t.Context(), cluster.Fission.CoreV1()
	_, err := client.Environments(n.namespace).Create(ctx, &fv1.Environment{
		ObjectMeta: metav1.ObjectMeta{Name: "python-env"}, Spec: fv1.EnvironmentSpec{Version: 3, Runtime: fv1.Runtime{Image: "their-python"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	addPackage := func(name, note string) {
		_, err := client.Packages(n.namespace).Create(ctx, &fv1.Package{
			ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"note": note}},
			Spec:       fv1.PackageSpec{Environment: fv1.EnvironmentReference{Namespace: n.namespace, Name: "python-env"}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	addPackage("g-pkg", "")
	ada.refused(http.StatusConflict, "g-pkg", "POST /functions", function("g"))
	ada.expect(http.StatusCreated, "POST /functions", with(function("f"), object{"route": "/chosen"}))
	n.main.user(t).expect(http.StatusCreated, "POST /functions", with(function("f"), object{"route": "/chosen"}))
	ada.expect(http.StatusOK, "DELETE /functions/f", nil)

	fn := &fv1.Function{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}
	fn.Spec.Environment = fv1.EnvironmentReference{Namespace: n.namespace, Name: "python-env"}
	fn.Spec.Package.PackageRef = fv1.PackageRef{Namespace: n.namespace, Name: "g-pkg"}
	_, err = client.Functions(n.namespace).Create(ctx, fn, metav1.CreateOptions{})
	require.NoError(t, err)
	addTrigger := func(name, function string) *fv1.HTTPTrigger {
		trigger, err := client.HTTPTriggers(n.namespace).Create(ctx, &fv1.HTTPTrigger{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: fv1.HTTPTriggerSpec{
			RelativeURL: "/" + name, Methods: []string{"GET"}, FunctionReference: fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: function},
		}}, metav1.CreateOptions{})
		require.NoError(t, err)
		return trigger
	}
	theirs := []*fv1.HTTPTrigger{addTrigger("checkout", "shop"), addTrigger("admin-route", "admin")}
	assert.Equal(t, "public", ada.read("shop")["access"])
	assert.Equal(t, true, ada.expect(http.StatusOK, "POST /functions/shop/preview", object{"access": "public", "code_digest": strings.Repeat("0", 64)})["foreign"])
	ada.refused(http.StatusConflict, "HTTPTrigger checkout lets anyone", "PUT /functions/shop", function("shop"))
	ada.refused(http.StatusConflict, "HTTPTrigger admin-route lets anyone", "POST /functions", function("admin"))
	ada.refused(http.StatusConflict, "needs the name admin-route", "POST /functions", with(function("admin"), object{"access": "public"}))
	assert.Equal(t, hello, ada.expect(http.StatusOK, "PUT /functions/shop", with(function("shop"), object{"access": "public"}))["code"])
	ada.expect(http.StatusOK, "DELETE /functions/shop", nil)
	for _, before := range theirs {
		after, err := client.HTTPTriggers(n.namespace).Get(ctx, before.Name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, before, after)
	}
	assert.Equal(t, []string{"python-env"}, ada.names("environments"))
	assert.Equal(t, []string{"g-pkg"}, ada.names("packages"))

	for i := range 34 {
		addPackage(fmt.Sprint("large-", i), strings.Repeat("x", 250<<10))
	}
	ada.refused(http.StatusRequestEntityTooLarge, "packages are over the limit", "POST /functions", function("f"))
	ada.refused(http.StatusRequestEntityTooLarge, "packages are over the limit", "GET /packages", nil)
}
