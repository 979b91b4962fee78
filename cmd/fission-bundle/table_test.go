package main

import (
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
)

func TestEachRoleHasARunner(t *testing.T) {
	assert.ElementsMatch(t, role.Names(role.Core, role.Trigger, role.Standalone, role.Upstream), slices.Collect(maps.Keys(runners)),
		"role.All and runners must list the same roles")
}

// The chart cannot read role.All, and has its own list in templates/_roles.tpl. This test holds the two together.
func TestTheChartHasTheSameRoles(t *testing.T) {
	chart := fullChart(t)
	deployments := helmtest.ByName[appsv1.Deployment](t, chart, "Deployment")
	executor := deployments[role.Executor].Spec.Template.Spec.Containers[0]

	t.Run("each role has a Deployment", func(t *testing.T) {
		var deployed []role.Role
		for name, deployment := range deployments {
			container := deployment.Spec.Template.Spec.Containers[0]
			if container.Image != executor.Image {
				continue
			}
			flags, err := parseFlags(container.Args, io.Discard)
			require.NoError(t, err, "the Deployment %s runs no role of role.All", name)
			deployed = append(deployed, flags.role)
			if flags.role.Kind != role.Upstream {
				assert.Equal(t, flags.role.Name, name, "a Deployment has the name of its role")
			}
		}
		assert.ElementsMatch(t, role.All(), deployed)
	})

	t.Run("a tenant's readiness waits for each role that follows tenants", func(t *testing.T) {
		at := slices.IndexFunc(executor.Env, func(variable corev1.EnvVar) bool { return variable.Name == "FISSION_COMPONENTS" })
		require.NotEqual(t, -1, at)
		awaited := append(strings.Split(executor.Env[at].Value, ","), role.Executor)
		assert.ElementsMatch(t, role.Names(role.Core, role.Trigger), awaited, "templates/_roles.tpl must list the same roles as role.All")
	})

	var routerCallers []string
	for _, rule := range helmtest.ByName[networkingv1.NetworkPolicy](t, chart, "NetworkPolicy")["fission-router"].Spec.Ingress {
		if rule.Ports[0].Port.IntVal == 8889 {
			routerCallers = rule.From[0].PodSelector.MatchExpressions[0].Values
		}
	}
	leasePolicy := helmtest.ByName[admissionv1.ValidatingAdmissionPolicy](t, chart, "ValidatingAdmissionPolicy")["fission-leases"]
	_, checkpointRule, _ := strings.Cut(leasePolicy.Spec.Validations[0].Expression, "variables.role in ")
	clusterRoles := helmtest.ByName[rbacv1.ClusterRole](t, chart, "ClusterRole")
	for _, name := range role.Names(role.Trigger) {
		t.Run(name+" has the rights of a trigger role", func(t *testing.T) {
			assert.Contains(t, routerCallers, name, "it must reach the router's internal listener: see templates/_roles.tpl")
			assert.Contains(t, checkpointRule, `"`+name+`"`, "it must be able to create its checkpoint: see templates/_roles.tpl")
			assert.NotEmpty(t, clusterRoles["fission-"+name+"-tenant-workload"].Rules,
				"the executor binds this ClusterRole in each tenant: see templates/rbac/tenant-roles.yaml")
		})
	}
}
