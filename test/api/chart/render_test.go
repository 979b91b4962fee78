package chart_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/checkout"
)

func TestBadValueFailsTheRenderByName(t *testing.T) {
	for values, want := range map[string]string{
		"functionNamespace=pods":                  "functionNamespace is not supported",
		"builderNamespace=builds":                 "builderNamespace is not supported",
		"internalAuth.enabled=false":              "internalAuth.enabled=false is not supported",
		"tenancy.mode=dynamic":                    "fission.io/managed=true",
		"networkPolicy.podRanges={10.244.0.0}":    "podRanges",
		"tenancy.profiles.gold.quota.pods=":       "pods",
		"tenancy.removalStrategy=purge":           "removalStrategy",
		"tenancy.removalStrategi=track-only":      "removalStrategi",
		"defaultNamespace=Team_A":                 "defaultNamespace",
		"additionalFissionNamespaces=team-a":      "additionalFissionNamespaces",
		"image=fission/fission-bundle":            "fission-migrate values",
		"fetcher.image=fission/fetcher":           "Fission MT's agent",
		"pullPolicy=Sometimes":                    "pullPolicy",
		"router.replicas=-1":                      "replicas",
		"buildermgr.buildTimeout=30":              "buildTimeout",
		"fetcher.resource.cpu.limits=lots":        "limits",
		"storagesvc.replicas=2":                   "storagesvc.replicas",
		"persistence.storageType=s3":              "persistence.s3.bucketName",
		"packageRegistry.enabled=true":            "packageRegistry.repositoryPrefix",
		"webhook.crtPEM=x":                        "webhook.keyPEM",
		"mcp.enabled=true":                        "authentication.enabled",
		"canaryDeployment.enabled=true":           "prometheus.serviceEndpoint",
		"mqt_keda.enabled=true,defaultNamespace=": "static namespaces only",

		"buildermgr.registries.npm=https://me:secret@npm.example.com": "buildermgr.registries.npm must have no credentials",
		"buildermgr.registries.pip=pypi.example.com/simple":           "buildermgr.registries.pip must be one http or https URL",

		"console.enabled=true":              "/console/enabled",
		"console.stands.prod.audience=a":    "missing property 'issuer'",
		"console.stands.prod.issuer=i":      "missing property 'audience'",
		"console.stands.stage.issuer=i":     "invalid propertyName 'stage'",
		"console.quota.secrets=1":           "invalid propertyName 'secrets'",
		"console.quota.pods=many":           "/console/quota/pods",
		"console.quota.functions=auto":      "/console/quota/functions",
		"console.quota.packages=many":       "/console/quota/packages",
		"console.profile.quota.function=1":  `"function" is no resource of a quota`,
		"console.languages.perl.image=p":    "invalid propertyName 'perl'",
		"tenancy.profiles.console.builds=1": "set console.quota and console.profile",

		"console.stands.prod.issuer=i,console.stands.prod.audience=a,console.stands.prod.validationURL=u": "'/console/stands/prod': 'oneOf' failed",

		`tenancy.profiles.gold.quota.Functions=1,tenancy.profiles.gold.quota.count/functions\.fission\.io=2`: "functions is given as both 1 and 2",

		"kafka.enabled=true,kafka.authentication.tls.enabled=true":       "kafka.authentication.tls.caCert",
		"prometheusRule.enabled=true,prometheusRule.disabled={Nonesuch}": "no alert Nonesuch",
		"grafana.dashboards.enabled=true":                                "dashboards",

		"database.replicas=2":                         "/database/replicas",
		"database.history=400d":                       "/database/history",
		"database.enabled=true,database.history=30m":  "must be at least 1488h",
		"console.profile.logRetention=9s":             "must be from 10s to 2160h",
		"console.profile.logRetention=2160h1s":        "must be from 10s to 2160h",
		"database.password=p@ss":                      "/database/password",
		"database.enabled=true,database.size=100Mi":   "must be at least 1Gi",
		"database.enabled=true,database.logSpace=8Gi": "database.logSpace must be less than database.size",
		"recorder.usageWebhook.secret=hush":           "/recorder/usageWebhook/secret",
		"recorder.usageWebhook.url=https://b.test":    "needs a database",
		"tenancy.profiles.gold.logLinesPerSecond=0":   "logLinesPerSecond",
		"tenancy.profiles.gold.logRetention=7d":       "logRetention",

		"database.enabled=true,recorder.usageWebhook.url=https://b.test": "needs either recorder.usageWebhook.secret or",

		"timer.replicas=2,timer.podDisruptionBudget.minAvailable=1,timer.podDisruptionBudget.maxUnavailable=1": "not both",
	} {
		t.Run(values, func(t *testing.T) {
			t.Parallel()
			_, err := helmtest.TryRender(t, "--set", values)
			assert.ErrorContains(t, err, want)
		})
	}
}

func deployments(t *testing.T, objects helmtest.Objects) map[string]appsv1.Deployment {
	t.Helper()
	return helmtest.ByName[appsv1.Deployment](t, objects, "Deployment")
}

func variables(deployment appsv1.Deployment) map[string]string {
	found := map[string]string{}
	for _, variable := range deployment.Spec.Template.Spec.Containers[0].Env {
		found[variable.Name] = variable.Value
	}
	return found
}

func TestNothingIsRenderedIntoStaticNamespaces(t *testing.T) {
	objects := helmtest.Render(t, "--set=additionalFissionNamespaces={a,b,default}")
	for _, object := range objects {
		assert.Contains(t, []string{"", "fission"}, object.GetNamespace(), "%s %s", object.GetKind(), object.GetName())
	}
	assert.Equal(t, "default,a,b", variables(deployments(t, objects)["router"])["FISSION_RESOURCE_NAMESPACES"])
}

func TestEmptyDefaultNamespaceLeavesNoStaticTenant(t *testing.T) {
	executor := variables(deployments(t, helmtest.Render(t, "--set=defaultNamespace="))["executor"])
	assert.Equal(t, "router,buildermgr,storagesvc,timer,kubewatcher", executor["FISSION_COMPONENTS"])
	assert.NotContains(t, executor, "FISSION_DEFAULT_NAMESPACE")
	assert.NotContains(t, executor, "FISSION_RESOURCE_NAMESPACES")
}

func TestEveryPodMeetsPodSecurityRestricted(t *testing.T) {
	namespace, err := cluster.Kube.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "restricted-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	create := func(name string, spec corev1.PodSpec) error {
		_, err := cluster.Kube.CoreV1().Pods(namespace.Name).Create(t.Context(),
			&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	require.ErrorContains(t, create("plain", corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i"}}}), "PodSecurity")

	all := deployments(t, helmtest.Render(t, helmtest.Everything))
	assert.Len(t, all, 15)
	for name, deployment := range all {
		assert.NoError(t, create(name, deployment.Spec.Template.Spec))
	}
}

func claims(t *testing.T, objects helmtest.Objects) map[string]corev1.PersistentVolumeClaim {
	t.Helper()
	return helmtest.ByName[corev1.PersistentVolumeClaim](t, objects, "PersistentVolumeClaim")
}

func TestStorage(t *testing.T) {
	local := helmtest.Render(t)
	assert.Nil(t, claims(t, local)["fission-storage-pvc"].Spec.StorageClassName)
	assert.Equal(t, "keep", claims(t, local)["fission-storage-pvc"].Annotations["helm.sh/resource-policy"])
	assert.Equal(t, appsv1.RecreateDeploymentStrategyType, deployments(t, local)["storagesvc"].Spec.Strategy.Type)

	classless := claims(t, helmtest.Render(t, "--set=persistence.storageClass=-"))
	assert.Equal(t, new(""), classless["fission-storage-pvc"].Spec.StorageClassName)

	s3 := helmtest.Render(t, "--set=persistence.storageType=s3,storagesvc.replicas=2",
		"--set=persistence.s3.bucketName=archives,persistence.s3.accessKeyId=id,persistence.s3.secretAccessKey=hush")
	assert.Empty(t, claims(t, s3))
	storage := deployments(t, s3)["storagesvc"]
	assert.Contains(t, storage.Spec.Template.Spec.Containers[0].Args, "s3")
	assert.Subset(t, variables(storage), map[string]string{"STORAGE_S3_BUCKET_NAME": "archives", "STORAGE_S3_SECRET_ACCESS_KEY": ""})
	assert.Equal(t, "hush", string(helmtest.ByName[corev1.Secret](t, s3, "Secret")["fission-storage-s3"].Data["secretAccessKey"]))
}

func TestRoleSettingsOutrankTheCommonOnes(t *testing.T) {
	all := deployments(t, helmtest.Render(t, "--set=priorityClassName=usual,extraCoreComponentPodConfig.nodeSelector.pool=system",
		"--set=router.priorityClassName=urgent,router.nodeSelector.pool=edge,router.queueLimit.tenant=5000000",
		"--set=router.extraEnv[0].name=KUBE_CLIENT_QPS,router.securityContext.enabled=false", "--set-string=router.extraEnv[0].value=7"))
	assert.Len(t, all["router"].Spec.Template.Spec.Containers[0].Env, len(variables(all["router"])), "a variable is set twice")
	router, timer := all["router"].Spec.Template.Spec, all["timer"].Spec.Template.Spec
	assert.Equal(t, []string{"urgent", "edge"}, []string{router.PriorityClassName, router.NodeSelector["pool"]})
	assert.Equal(t, []string{"usual", "system"}, []string{timer.PriorityClassName, timer.NodeSelector["pool"]})
	assert.Subset(t, variables(all["router"]), map[string]string{"KUBE_CLIENT_QPS": "7", "ROUTER_TENANT_QUEUE_LIMIT": "5000000"})
	assert.Nil(t, router.SecurityContext.RunAsUser)
	assert.Equal(t, new(int64(10001)), timer.SecurityContext.RunAsUser)
}

func TestNewMasterKeyReplacesOnlyThePodsThatCannotFollowIt(t *testing.T) {
	const kafka = "--set=kafka.enabled=true"
	before := deployments(t, helmtest.Render(t, demo, kafka))
	rotated := helmtest.Render(t, demo, kafka, "--set=internalAuth.secret=next,internalAuth.oldSecret=last")
	assert.Equal(t, map[string][]byte{"secret": []byte("next"), "oldSecret": []byte("last")},
		helmtest.ByName[corev1.Secret](t, rotated, "Secret")["fission-internal-auth"].Data)
	for name, after := range deployments(t, rotated) {
		assert.Equal(t, name != "mqtrigger-kafka", assert.ObjectsAreEqual(before[name].Spec.Template, after.Spec.Template), name)
	}
	for _, name := range append(role.Names(role.Core, role.Trigger), role.Console) {
		assert.Equal(t, "fission-internal-auth", variables(before[name])["FISSION_MASTER_KEY_SECRET"], name)
	}

	own := deployments(t, helmtest.Render(t, "--set=timer.extraEnv[0].name=FISSION_INTERNAL_AUTH_SECRET,timer.extraEnv[0].value=mine"))
	assert.NotContains(t, variables(own["timer"]), "FISSION_MASTER_KEY_SECRET", "a key of the operator's own")
}

func TestCollectorCredentialsStayOutOfTenants(t *testing.T) {
	all := deployments(t, helmtest.Render(t, "--set=openTelemetry.otlpCollectorEndpoint=collector:4317,openTelemetry.otlpHeaders=token=hush"))
	assert.Contains(t, variables(all["router"]), "OTEL_EXPORTER_OTLP_HEADERS")
	for _, makesPods := range []string{"executor", "buildermgr"} {
		assert.NotContains(t, variables(all[makesPods]), "OTEL_EXPORTER_OTLP_HEADERS")
	}
}

func TestGeneratedRBACIsCurrent(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "rbac.yaml")
	output, err := exec.CommandContext(t.Context(), checkout.Path("hack/generate-rbac.sh"), fresh).CombinedOutput()
	require.NoError(t, err, string(output))
	want, err := os.ReadFile(fresh)
	require.NoError(t, err)
	have, err := os.ReadFile(checkout.Path("deploy/multitenant/rbac.yaml"))
	require.NoError(t, err)
	assert.Equal(t, string(want), string(have), "run make rbac")
}

func TestExtraObjectsAreTemplates(t *testing.T) {
	objects := helmtest.Render(t, "--set-json", `extraObjects=[{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "of-{{ .Release.Name }}"}},
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: in-{{ .Release.Namespace }}}"]`)
	assert.Subset(t, slices.Collect(maps.Keys(helmtest.ByName[corev1.ConfigMap](t, objects, "ConfigMap"))), []string{"of-fission", "in-fission"})
}
