package chart_test

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
)

const (
	withDatabase = "--set=database.enabled=true"
	// withoutSections leaves the values as `helm upgrade --reuse-values` does, from a release that had no database.
	withoutSections = "--set=database=null,recorder=null"
	webhookSecret   = "whsec_bm90IGEgc2VjcmV0LCBidXQgbG9uZyBlbm91Z2g="
)

// secretsOf returns "<Secret>/<key>" for each Deployment that takes the variable from one.
func secretsOf(t *testing.T, objects helmtest.Objects, name string) map[string]string {
	found := map[string]string{}
	for role, deployment := range deployments(t, objects) {
		for _, variable := range deployment.Spec.Template.Spec.Containers[0].Env {
			if variable.Name == name {
				found[role] = variable.ValueFrom.SecretKeyRef.Name + "/" + variable.ValueFrom.SecretKeyRef.Key
			}
		}
	}
	return found
}

func TestWithoutTheConsoleThereIsNoTraceOfADatabase(t *testing.T) {
	for _, values := range []string{"--set=database.enabled=false", withoutSections} {
		objects := helmtest.Render(t, values, "--set=prometheusRule.enabled=true")
		// A random key could hold any word.
		manifest, err := json.Marshal(slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool {
			return slices.Contains([]string{"fission-internal-auth", "fission-webhook-certs", "fission-validating-webhooks", "fission-mutating-webhooks"}, o.GetName())
		}))
		require.NoError(t, err)
		// An earlier release's roles, which run during the upgrade, refuse a profile with a field that they do not know.
		assert.Empty(t, regexp.MustCompile(`(?i)database|recorder|fission_records|logRetention|logLines|logMiB`).FindAllString(string(manifest), -1), values)
	}
}

func TestWhatEachWayToADatabaseRenders(t *testing.T) {
	const recorder = `Deployment/recorder NetworkPolicy/fission-recorder ServiceAccount/fission-recorder
		Role/fission-recorder RoleBinding/fission-recorder ClusterRole/fission-recorder ClusterRoleBinding/fission-recorder
		ClusterRole/fission-recorder-tenant-workload`
	const server = recorder + " Deployment/database Service/database Secret/fission-database NetworkPolicy/fission-database"
	const whole = server + " PersistentVolumeClaim/fission-database"
	for _, row := range []struct{ values, objects, secret, clients string }{
		{"database.enabled=true", whole, "fission-database", "router storagesvc recorder console"},
		{"console.demo=true", whole, "fission-database", "router storagesvc recorder console"},
		{"database.enabled=true,database.existingClaim=mine", server, "fission-database", "router storagesvc recorder console"},
		{"database.existingSecret=mine", recorder, "mine", "router storagesvc recorder console"},
	} {
		objects := helmtest.Render(t, "--set", row.values)
		var names []string
		for _, object := range objects {
			if strings.Contains(object.GetName(), "database") || strings.Contains(object.GetName(), "recorder") {
				names = append(names, object.GetKind()+"/"+object.GetName())
			}
		}
		assert.ElementsMatch(t, strings.Fields(row.objects), names, row.values)
		clients := map[string]string{}
		for client := range strings.FieldsSeq(row.clients) {
			clients[client] = row.secret + "/url"
		}
		assert.Equal(t, clients, secretsOf(t, objects, "DATABASE_URL"), row.values)
		assert.Contains(t, variables(deployments(t, objects)["executor"])["FISSION_COMPONENTS"], "recorder", row.values)
	}
}

func TestReusedValuesGetTheDatabasesDefaults(t *testing.T) {
	usual, reused := helmtest.Render(t, demo), helmtest.Render(t, demo, withoutSections)
	assert.Equal(t, deployments(t, usual), deployments(t, reused))
	assert.Equal(t, claims(t, usual), claims(t, reused))
}

func TestTheChartsDatabase(t *testing.T) {
	objects := helmtest.Render(t, withDatabase, "--set=repository=registry.test,imageTag=v9,database.size=20Gi,database.storageClass=fast")
	claim := claims(t, objects)["fission-database"]
	assert.Equal(t, []string{"keep", "20Gi", "fast"},
		[]string{claim.Annotations["helm.sh/resource-policy"], claim.Spec.Resources.Requests.Storage().String(), *claim.Spec.StorageClassName})

	server := deployments(t, objects)["database"].Spec
	assert.Equal(t, appsv1.RecreateDeploymentStrategyType, server.Strategy.Type)
	assert.False(t, *server.Template.Spec.AutomountServiceAccountToken)
	assert.Equal(t, "registry.test/fission-mt/postgresql:v9", server.Template.Spec.Containers[0].Image)
	assert.Equal(t, []string{"-c", "max_wal_size=1280MB"}, server.Template.Spec.Containers[0].Args)

	secret := helmtest.ByName[corev1.Secret](t, objects, "Secret")["fission-database"].Data
	address, err := url.Parse(string(secret["url"]))
	require.NoError(t, err)
	assert.Equal(t, "database.fission:5432", address.Host)
	assert.Len(t, secret["password"], 43)
	assert.Equal(t, url.UserPassword("fission", string(secret["password"])), address.User)

	ingress := helmtest.ByName[networkingv1.NetworkPolicy](t, objects, "NetworkPolicy")["fission-database"].Spec.Ingress
	require.Len(t, ingress, 1)
	require.Len(t, ingress[0].From, 1)
	assert.Equal(t, map[string]string{corev1.LabelMetadataName: "fission"}, ingress[0].From[0].NamespaceSelector.MatchLabels)
	assert.ElementsMatch(t, strings.Fields("router storagesvc console recorder"), ingress[0].From[0].PodSelector.MatchExpressions[0].Values)
}

func TestANewPasswordReplacesTheDatabaseAndItsClients(t *testing.T) {
	before := deployments(t, helmtest.Render(t, demo))
	var replaced []string
	for name, after := range deployments(t, helmtest.Render(t, demo, "--set=database.password=sixteen-or-more-letters")) {
		if !assert.ObjectsAreEqual(before[name].Spec.Template, after.Spec.Template) {
			replaced = append(replaced, name)
		}
	}
	assert.ElementsMatch(t, strings.Fields("database router storagesvc console recorder"), replaced)
}

func TestTheRecordersSettings(t *testing.T) {
	for values, want := range map[string]map[string]string{
		"database.size=8Gi":                              {"RECORDS_LOG_SPACE": "4294967296", "RECORDS_HISTORY": "9600h"},
		"database.size=1.5T,database.history=1488h":      {"RECORDS_LOG_SPACE": "750000000000", "RECORDS_HISTORY": "1488h"},
		"database.logSpace=6Gi":                          {"RECORDS_LOG_SPACE": "6Gi"},
		"database.logSpace=5000000000":                   {"RECORDS_LOG_SPACE": "5000000000"},
		"database.existingSecret=s":                      {"RECORDS_LOG_SPACE": "100Gi"},
		"database.existingSecret=s,database.logSpace=1T": {"RECORDS_LOG_SPACE": "1T"},
	} {
		recorder := variables(deployments(t, helmtest.Render(t, withDatabase, "--set", values))["recorder"])
		assert.Subset(t, recorder, want, values)
		assert.NotContains(t, recorder, "USAGE_WEBHOOK_SECRET")
	}
}

func TestTheUsageWebhooksKeyComesFromASecret(t *testing.T) {
	const webhook = "--set=recorder.usageWebhook.url=https://billing.test/usage"
	given := helmtest.Render(t, withDatabase, webhook, "--set=recorder.usageWebhook.secret="+webhookSecret)
	assert.Subset(t, variables(deployments(t, given)["recorder"]),
		map[string]string{"USAGE_WEBHOOK_URL": "https://billing.test/usage", "USAGE_WEBHOOK_INTERVAL": "5m"})
	assert.Equal(t, map[string]string{"recorder": "fission-usage-webhook/secret"}, secretsOf(t, given, "USAGE_WEBHOOK_SECRET"))
	assert.Equal(t, webhookSecret, string(helmtest.ByName[corev1.Secret](t, given, "Secret")["fission-usage-webhook"].Data["secret"]))

	existing := helmtest.Render(t, withDatabase, webhook, "--set=recorder.usageWebhook.existingSecret=mine")
	assert.Equal(t, map[string]string{"recorder": "mine/secret"}, secretsOf(t, existing, "USAGE_WEBHOOK_SECRET"))
	assert.NotContains(t, helmtest.ByName[corev1.Secret](t, existing, "Secret"), "fission-usage-webhook")
}

func TestInClusterScopeTheRecorderStillReadsLogsOnlyInTenants(t *testing.T) {
	objects := helmtest.Render(t, withDatabase, "--set=tenancy.watchScope=cluster")
	var resources []string
	for _, rule := range helmtest.ByName[rbacv1.ClusterRole](t, objects, "ClusterRole")["fission-recorder"].Rules {
		resources = append(resources, rule.Resources...)
	}
	assert.ElementsMatch(t, strings.Fields("namespaces namespaces/status rolebindings pods"), resources)
}

func TestAProfilesLimitsOnLogsReachTheRoles(t *testing.T) {
	objects := helmtest.Render(t, "--set=tenancy.profiles.default.logRetention=1h,console.profile.logLinesPerSecond=5,console.profile.logMiBPerDay=7")
	var profiles map[string]map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(helmtest.ByName[corev1.ConfigMap](t, objects, "ConfigMap")["fission-profiles"].Data["profiles.yaml"]), &profiles))
	assert.Equal(t, "1h", profiles["default"]["logRetention"])
	assert.Subset(t, profiles["console"], map[string]any{"logLinesPerSecond": 5.0, "logMiBPerDay": 7.0})
}
