package chart_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

const account = "system:serviceaccount:fission:fission-"

// may asks whether the user may do a thing written as "verb resource[.group][/subresource] [name]".
func may(t *testing.T, user, namespace, action string) bool {
	t.Helper()
	words := append(strings.Fields(action), "")
	attributes := &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: words[0], Name: words[2]}
	attributes.Resource, attributes.Subresource, _ = strings.Cut(words[1], "/")
	attributes.Resource, attributes.Group, _ = strings.Cut(attributes.Resource, ".")
	review, err := cluster.Kube.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: attributes},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	return review.Status.Allowed
}

func TestWhoMayDoWhat(t *testing.T) {
	const everywhere, install = "", harness.InstallNamespace
	tenant := cluster.Tenant(t, "executor", "router", "buildermgr", "timer", "kubewatcher").Name
	outside := cluster.Namespace(t).Name

	for _, row := range []struct{ namespace, action, who string }{
		{everywhere, "watch namespaces", "executor router buildermgr storagesvc timer kubewatcher"},
		{everywhere, "patch namespaces/status", "executor router buildermgr storagesvc timer kubewatcher"},
		{everywhere, "patch namespaces", ""},
		{everywhere, "list secrets", ""},
		{everywhere, "list pods", ""},
		{everywhere, "list functions.fission.io", ""},
		{everywhere, "list packages.fission.io", "storagesvc"},
		{everywhere, "create rolebindings.rbac.authorization.k8s.io", "executor"},
		{everywhere, "create clusterrolebindings.rbac.authorization.k8s.io", ""},
		{everywhere, "escalate clusterroles.rbac.authorization.k8s.io", ""},
		{everywhere, "bind clusterroles.rbac.authorization.k8s.io fission-router-tenant-workload", "executor"},
		{everywhere, "bind clusterroles.rbac.authorization.k8s.io cluster-admin", ""},
		{everywhere, "bind clusterroles.rbac.authorization.k8s.io fission-developer", ""},

		{install, "get secrets", ""},
		{install, "create pods", ""},
		{install, "create ingresses.networking.k8s.io", "router"},
		{install, "update leases.coordination.k8s.io fission-mt-timer", "timer"},
		{install, "update leases.coordination.k8s.io fission-mqtrigger", "kafka"},

		{tenant, "get secrets", "executor"},
		{tenant, "create pods", "executor"},
		{tenant, "create pods/exec", ""},
		{tenant, "create serviceaccounts/token", ""},
		{tenant, "create deployments.apps", "executor buildermgr"},
		{tenant, "watch pods", "executor router buildermgr kubewatcher"},
		{tenant, "watch functions.fission.io", "executor router buildermgr"},
		{tenant, "delete functions.fission.io", ""},
		{tenant, "patch functions.fission.io", "executor"},
		{tenant, "delete packages.fission.io", "buildermgr"},
		{tenant, "patch packages.fission.io/status", "buildermgr"},
		{tenant, "patch httptriggers.fission.io/status", "router"},
		{tenant, "update httptriggers.fission.io", ""},
		{tenant, "watch timetriggers.fission.io", "timer"},
		{tenant, "watch messagequeuetriggers.fission.io", ""},

		{outside, "get secrets", ""},
		{outside, "create deployments.apps", ""},
		{outside, "list httptriggers.fission.io", ""},

		{"default", "watch messagequeuetriggers.fission.io", "kafka keda"},
		{"default", "update httptriggers.fission.io", "canaryconfig"},
	} {
		var allowed []string
		for role := range strings.FieldsSeq("executor router buildermgr storagesvc timer kubewatcher webhook canaryconfig kafka keda mcp") {
			if may(t, account+role, row.namespace, row.action) {
				allowed = append(allowed, role)
			}
		}
		assert.ElementsMatch(t, strings.Fields(row.who), allowed, "%s in %q", row.action, row.namespace)
	}
}

func TestRolesInsideATenant(t *testing.T) {
	for role, actions := range map[string]map[string]bool{
		"fission-fetcher-tenant-workload": {
			"get packages.fission.io": true, "get secrets": true, "get configmaps": true, "get serviceaccounts": true,
			"list secrets": false, "get pods": false, "create events": false, "update packages.fission.io": false,
		},
		"fission-developer": {
			"create functions.fission.io": true, "delete httptriggers.fission.io": true, "list pods": true, "get pods/log": true,
			"patch httptriggers.fission.io/status": false, "patch namespaces": false, "patch namespaces/status": false,
			"create rolebindings.rbac.authorization.k8s.io": false, "delete networkpolicies.networking.k8s.io": false,
			"update resourcequotas": false, "patch pods": false, "create pods/exec": false, "update secrets": false,
		},
	} {
		t.Run(role, func(t *testing.T) {
			tenant := cluster.Tenant(t).Name
			_, err := cluster.Kube.RbacV1().RoleBindings(tenant).Create(t.Context(), &rbacv1.RoleBinding{
				ObjectMeta: metav1.ObjectMeta{Name: "alice"},
				RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
				Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "alice"}},
			}, metav1.CreateOptions{})
			require.NoError(t, err)
			harness.Eventually(t, func(collect *assert.CollectT) {
				assert.True(collect, may(t, "alice", tenant, "get packages.fission.io"))
			})
			for action, want := range actions {
				assert.Equal(t, want, may(t, "alice", tenant, action), action)
			}
		})
	}
}
