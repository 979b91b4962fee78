package tenant_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant/tenanttest"
)

func TestOnlyAnOperatorsChoicesMoveOfANamespace(t *testing.T) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team-a", Annotations: map[string]string{
		"fission.io/owner": "acme", "fission.io/shared-archives": "a", "fission.io/restore-archives": "b", "example.com/other": "c",
		"fission.io/quota": "functions=5", "fission-console/quota": "functions=5",
	}}}
	assert.Equal(t, map[string]string{"fission.io/owner": "acme"}, tenant.Of(namespace, false).Annotations)
	namespace.Annotations["fission.io/quota"] = "functions=50"
	assert.Equal(t, map[string]string{"fission.io/owner": "acme", "fission.io/quota": "functions=50"}, tenant.Of(namespace, false).Annotations)
}

func TestAPortableObjectHasNothingOfItsCluster(t *testing.T) {
	for _, c := range []struct {
		kind          *tenant.Kind
		before, after string
	}{
		{
			tenant.Functions,
			`metadata: {uid: u, resourceVersion: "1", finalizers: [f], ownerReferences: [{name: o}], labels: {a: b, fission.io/used: u},
				annotations: {fission.io/take-pods-of: u}}, spec: {concurrency: 1}, status: {buildstatus: succeeded}`,
			`metadata: {labels: {a: b}}, spec: {concurrency: 1}`,
		},
		{tenant.Packages, `status: {buildstatus: running, buildlog: half}`, `status: {buildstatus: pending}`},
		{tenant.Packages, `status: {buildstatus: none}`, ``},
		{
			tenant.Packages,
			`status: {buildstatus: succeeded, buildlog: all, conditions: [{type: ContentObserved}, {type: DependenciesReusable, observedGeneration: 2}]}`,
			`status: {buildstatus: succeeded, buildlog: all, conditions: [{type: DependenciesReusable}]}`,
		},
		{tenant.Packages, `status: {buildstatus: failed}`, `status: {buildstatus: failed, conditions: []}`},
	} {
		assert.Equal(t, tenanttest.Object(t, c.kind, "a", c.after), tenant.Portable(tenanttest.Object(t, c.kind, "a", c.before)))
	}
}

func TestEachReferenceFollowsItsTenantAndMayNotLeaveIt(t *testing.T) {
	for spec, kind := range map[string]*tenant.Kind{
		`{environment: {namespace: %s}}`:                       tenant.Functions,
		`{package: {packageref: {namespace: %s}}}`:             tenant.Functions,
		`{secrets: [{namespace: ""}, {namespace: %s}]}`:        tenant.Functions,
		`{configmaps: [{namespace: %s}]}`:                      tenant.Functions,
		`{environment: {name: team-a, namespace: %s}}`:         tenant.Packages,
		`{namespace: %s, labelselector: {namespace: team-a} }`: tenant.WatchTriggers,
	} {
		naming := func(namespace string) tenant.Object {
			return tenanttest.Object(t, kind, "a", "spec: "+fmt.Sprintf(spec, namespace))
		}
		assert.ErrorContains(t, tenant.Validate(naming("kube-system"), "team-a"), kind.Name+` a: it refers to the namespace "kube-system"`, spec)
		object := naming("team-a")
		assert.NoError(t, tenant.Validate(object, "team-a"), spec)
		tenant.Relocate(object, "team-b")
		assert.Equal(t, naming("team-b").Object["spec"], object.Object["spec"], spec)
		assert.NoError(t, tenant.Validate(object, "team-b"), spec)
	}
}

func TestAllWaysToNameASecretOrAConfigMapAreFound(t *testing.T) {
	var used []string
	for kind, fields := range map[*tenant.Kind]string{
		tenant.Functions: `metadata: {annotations: {fission.io/env-from: "Secret/s1, cm/c1"}}, spec: {secrets: [{name: s2}], configmaps: [{name: c2}]}`,
		tenant.Environments: `spec: {imagepullsecret: s3, builder: {container: {env: [{name: A, valueFrom: {secretKeyRef: {name: s4}}}, {valueFrom: {configMapKeyRef: {name: c3}}}]}},
			runtime: {podspec: {imagePullSecrets: [{name: s5}], containers: [{name: a, envFrom: [{secretRef: {name: s6}}, {configMapRef: {name: c4}}]}],
			volumes: [{name: a, secret: {secretName: s7}}, {configMap: {name: c5}}, {projected: {sources: [{secret: {name: s8}}]}}]}}}`,
		tenant.Packages:      `spec: {deployment: {oci: {imagePullSecrets: [{name: s9}]}}}`,
		tenant.QueueTriggers: `spec: {secret: s0}`,
	} {
		for _, id := range tenant.Uses(tenanttest.Object(t, kind, "a", fields)) {
			used = append(used, id.String())
		}
	}
	assert.ElementsMatch(t, []string{
		"Secret s0", "Secret s1", "Secret s2", "Secret s3", "Secret s4", "Secret s5", "Secret s6", "Secret s7", "Secret s8", "Secret s9",
		"ConfigMap c1", "ConfigMap c2", "ConfigMap c3", "ConfigMap c4", "ConfigMap c5",
	}, used)
}
