package chart_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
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
	tenant := cluster.Tenant(t, "executor", "router", "buildermgr", "timer", "kubewatcher", "recorder").Name
	ofConsole := cluster.ConsoleTenant(t, "executor", "router", "buildermgr", "timer", "kubewatcher", "recorder", "console").Name
	outside := cluster.Namespace(t).Name

	for _, row := range []struct{ namespace, action, who string }{
		{everywhere, "watch namespaces", "executor router buildermgr storagesvc timer kubewatcher recorder console"},
		{everywhere, "patch namespaces/status", "executor router buildermgr storagesvc timer kubewatcher recorder"},
		{everywhere, "patch namespaces", "console"},
		{everywhere, "delete namespaces", "console"},
		{everywhere, "update namespaces", ""},
		{everywhere, "update namespaces/finalize", ""},
		{everywhere, "list leases.coordination.k8s.io", ""},
		{everywhere, "list secrets", ""},
		{everywhere, "list configmaps", ""},
		{everywhere, "watch configmaps fission-console-roster", "console"},
		{everywhere, "create subjectaccessreviews.authorization.k8s.io", ""},
		{everywhere, "list pods", ""},
		{everywhere, "get pods/log", ""},
		{everywhere, "delete pods", ""},
		{everywhere, "deletecollection pods", "executor buildermgr"},
		{everywhere, "deletecollection secrets", ""},
		{everywhere, "get secrets", ""},
		{everywhere, "watch secrets", ""},
		{everywhere, "get nodes/proxy", ""},
		{everywhere, "create persistentvolumes", ""},
		{everywhere, "impersonate users", ""},
		{everywhere, "impersonate serviceaccounts", ""},
		{everywhere, "create certificatesigningrequests.certificates.k8s.io", ""},
		{everywhere, "update clusterroles.rbac.authorization.k8s.io fission-executor-tenant-workload", ""},
		{everywhere, "delete validatingadmissionpolicybindings.admissionregistration.k8s.io", ""},
		{everywhere, "create mutatingwebhookconfigurations.admissionregistration.k8s.io", ""},
		{everywhere, "create namespaces", "console"},
		{everywhere, "create events", "executor"},
		{everywhere, "watch networkpolicies.networking.k8s.io", "executor"},
		{everywhere, "watch resourcequotas", "executor"},
		{everywhere, "list functions.fission.io", ""},
		{everywhere, "list packages.fission.io", "storagesvc"},
		{everywhere, "create rolebindings.rbac.authorization.k8s.io", "executor"},
		{everywhere, "watch rolebindings.rbac.authorization.k8s.io", "executor"},
		{everywhere, "watch rolebindings.rbac.authorization.k8s.io fission-tenant-timer", "executor timer"},
		{everywhere, "create clusterrolebindings.rbac.authorization.k8s.io", ""},
		{everywhere, "escalate clusterroles.rbac.authorization.k8s.io", ""},
		{everywhere, "bind clusterroles.rbac.authorization.k8s.io fission-router-tenant-workload", "executor"},
		{everywhere, "bind clusterroles.rbac.authorization.k8s.io fission-console-tenant-workload", "executor"},
		{everywhere, "bind clusterroles.rbac.authorization.k8s.io fission-console", ""},
		{everywhere, "bind clusterroles.rbac.authorization.k8s.io cluster-admin", ""},
		{everywhere, "bind clusterroles.rbac.authorization.k8s.io fission-developer", ""},

		{install, "get secrets", ""},
		// RBAC cannot confine `create` by name, so a policy does.
		{install, "create pods", "executor"},
		{install, "get pods", ""},
		{install, "delete pods", ""},
		{install, "delete pods fission-network-probe-server", "executor"},
		{install, "patch pods fission-network-probe-server", ""},
		{install, "create pods/exec fission-network-probe-server", ""},
		{install, "patch podtemplates fission-network-probe", ""},
		{install, "create configmaps", "router"},
		{install, "patch configmaps fission-profiles", ""},
		{install, "patch configmaps fission-network-probe", "executor"},
		{install, "watch configmaps fission-network-probe", "executor buildermgr router"},
		// RBAC cannot confine the router to a prefix, so a policy does.
		{install, "update configmaps fission-profiles", "router"},
		{install, "delete configmaps", ""},
		{install, "update deployments.apps", ""},
		{install, "delete networkpolicies.networking.k8s.io", ""},
		{install, "create ingresses.networking.k8s.io", "router"},
		// RBAC cannot confine the console to a prefix, so a policy does.
		{install, "update leases.coordination.k8s.io fission-mt-timer", "timer console"},
		{install, "update leases.coordination.k8s.io fission-mqtrigger", "kafka console"},
		{install, "update leases.coordination.k8s.io fission-mt-console", "console"},
		{install, "delete leases.coordination.k8s.io", "console"},
		{install, "create functions.fission.io", ""},
		{install, "list endpointslices.discovery.k8s.io", "console"},

		{tenant, "get secrets", "executor"},
		{tenant, "list secrets", "executor"},
		{tenant, "create pods", "executor"},
		{tenant, "create pods/exec", ""},
		{tenant, "patch pods/ephemeralcontainers", ""},
		{tenant, "patch pods/status", ""},
		{tenant, "create endpointslices.discovery.k8s.io", ""},
		{tenant, "create roles.rbac.authorization.k8s.io", ""},
		{tenant, "create secrets", "executor"},
		{tenant, "patch resourcequotas", "executor"},
		{tenant, "update resourcequotas", ""},
		{tenant, "update resourcequotas/status", ""},
		{tenant, "patch resourcequotas/status", ""},
		{tenant, "patch limitranges", "executor"},
		{tenant, "patch networkpolicies.networking.k8s.io", "executor"},
		{tenant, "create serviceaccounts/token", ""},
		{tenant, "create deployments.apps", "executor buildermgr"},
		{tenant, "watch pods", "executor router buildermgr kubewatcher recorder"},
		{tenant, "watch functions.fission.io", "executor router buildermgr"},
		{tenant, "delete functions.fission.io", ""},
		{tenant, "patch functions.fission.io", "executor"},
		{tenant, "delete packages.fission.io", "buildermgr"},
		{tenant, "patch packages.fission.io/status", "buildermgr"},
		{tenant, "patch httptriggers.fission.io/status", "router"},
		{tenant, "update httptriggers.fission.io", ""},
		{tenant, "watch timetriggers.fission.io", "timer"},
		{tenant, "watch messagequeuetriggers.fission.io", ""},
		{tenant, "create functions.fission.io", ""},
		{tenant, "get pods/log", "recorder"},

		{ofConsole, "create functions.fission.io", "console"},
		{ofConsole, "patch functions.fission.io", "executor console"},
		{ofConsole, "delete functions.fission.io", "console"},
		{ofConsole, "create packages.fission.io", "console"},
		{ofConsole, "delete packages.fission.io", "buildermgr console"},
		{ofConsole, "create httptriggers.fission.io", "console"},
		{ofConsole, "patch timetriggers.fission.io", "console"},
		{ofConsole, "update environments.fission.io", "console"},
		{ofConsole, "get pods/log", "recorder"},
		{ofConsole, "get resourcequotas", "executor console"},
		{ofConsole, "patch resourcequotas", "executor"},
		{ofConsole, "patch packages.fission.io/status", "buildermgr"},
		{ofConsole, "get secrets", "executor"},
		{ofConsole, "watch secrets", "executor"},
		{ofConsole, "list secrets", "executor console"},
		// RBAC cannot confine the console to a prefix, so a policy does.
		{ofConsole, "create secrets", "executor console"},
		{ofConsole, "patch secrets", "executor console"},
		{ofConsole, "delete secrets", "executor console"},
		{ofConsole, "deletecollection secrets", "executor"},
		{ofConsole, "create serviceaccounts/token", ""},
		{ofConsole, "create pods", "executor"},
		{ofConsole, "create pods/exec", ""},
		{ofConsole, "create rolebindings.rbac.authorization.k8s.io", "executor"},
		{ofConsole, "patch networkpolicies.networking.k8s.io", "executor"},
		{ofConsole, "create kuberneteswatchtriggers.fission.io", ""},

		{outside, "get secrets", ""},
		{outside, "list secrets", ""},
		{outside, "watch secrets", ""},
		{outside, "create secrets", ""},
		{outside, "create pods", ""},
		{outside, "create serviceaccounts/token", ""},
		{outside, "create ingresses.networking.k8s.io", ""},
		{outside, "update resourcequotas", ""},
		{outside, "patch resourcequotas", ""},
		{outside, "patch secrets", ""},
		{outside, "delete networkpolicies.networking.k8s.io", ""},
		{"kube-system", "get secrets", ""},
		{outside, "create deployments.apps", ""},
		{outside, "list httptriggers.fission.io", ""},
		{outside, "create functions.fission.io", ""},
		{outside, "get pods/log", ""},
		{outside, "create leases.coordination.k8s.io", ""},

		{"default", "watch messagequeuetriggers.fission.io", "kafka keda"},
		{"default", "update httptriggers.fission.io", "canaryconfig"},
	} {
		var allowed []string
		for _, name := range append(role.Names(role.Core, role.Trigger, role.Standalone), "canaryconfig", "kafka", "keda", "mcp") {
			if may(t, account+name, row.namespace, row.action) {
				allowed = append(allowed, name)
			}
		}
		assert.ElementsMatch(t, strings.Fields(row.who), allowed, "%s in %q", row.action, row.namespace)
	}
}

// The table above can list only the rights that someone thought of.
func TestNoRoleHasAWildcardOrReadsSecretsClusterWide(t *testing.T) {
	rbac, ours := cluster.Kube.RbacV1(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/part-of=fission"}
	bindings, err := rbac.ClusterRoleBindings().List(t.Context(), ours)
	require.NoError(t, err)
	require.Len(t, bindings.Items, 10)
	var resources []string
	for _, binding := range bindings.Items {
		role, err := rbac.ClusterRoles().Get(t.Context(), binding.RoleRef.Name, metav1.GetOptions{})
		require.NoError(t, err)
		for _, rule := range role.Rules {
			assert.NotContains(t, slices.Concat(rule.APIGroups, rule.Verbs), "*", role.Name)
			resources = append(resources, rule.Resources...)
		}
	}
	slices.Sort(resources)
	assert.Equal(t, strings.Fields("clusterroles configmaps events limitranges namespaces namespaces/status networkpolicies packages pods resourcequotas rolebindings"),
		slices.Compact(resources))
}

func TestDeveloperRoleJoinsEditOnlyIfAsked(t *testing.T) {
	const label = "rbac.authorization.k8s.io/aggregate-to-edit"
	usual, err := cluster.Kube.RbacV1().ClusterRoles().Get(t.Context(), "fission-developer", metav1.GetOptions{})
	require.NoError(t, err)
	assert.NotContains(t, usual.Labels, label)
	asked := helmtest.ByName[rbacv1.ClusterRole](t, helmtest.Render(t, "--set=tenancy.aggregateDeveloperRole=true"), "ClusterRole")
	assert.Equal(t, "true", asked[usual.Name].Labels[label])
}

func TestRolesInsideATenant(t *testing.T) {
	tenant := cluster.Tenant(t).Name
	_, err := cluster.Kube.RbacV1().RoleBindings(tenant).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "alice"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "fission-developer"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "alice"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	harness.Eventually(t, func(collect *assert.CollectT) {
		assert.True(collect, may(t, "alice", tenant, "get packages.fission.io"))
	})
	for action, want := range map[string]bool{
		"create functions.fission.io": true, "delete httptriggers.fission.io": true, "list pods": true, "get pods/log": true,
		"list resourcequotas": true, "list limitranges": true,
		"patch httptriggers.fission.io/status": false, "patch namespaces": false, "patch namespaces/status": false,
		"create rolebindings.rbac.authorization.k8s.io": false, "delete networkpolicies.networking.k8s.io": false,
		"update resourcequotas": false, "patch resourcequotas": false, "patch pods": false, "create pods/exec": false, "update secrets": true,
		"delete limitranges": false, "create deployments.apps": false, "create services": false, "create serviceaccounts/token": false,
		"patch packages.fission.io/status": false, "create fissiontenants.fission.io": false, "list secrets": false,
	} {
		assert.Equal(t, want, may(t, "alice", tenant, action), action)
	}
}
