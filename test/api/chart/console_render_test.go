package chart_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
)

const demo = "--set=console.demo=true"

func consoleObjects(objects helmtest.Objects) (names []string) {
	for _, object := range objects {
		if strings.Contains(object.GetName(), "console") {
			names = append(names, object.GetKind()+"/"+object.GetName())
		}
	}
	return names
}

func TestTheConsoleBringsWhatThoseWhoCanSignInNeed(t *testing.T) {
	const inert = `ClusterRole/fission-console-tenant-workload
		ValidatingAdmissionPolicy/fission-console-leases ValidatingAdmissionPolicyBinding/fission-console-leases
		ValidatingAdmissionPolicy/fission-console-secrets ValidatingAdmissionPolicyBinding/fission-console-secrets
		ValidatingAdmissionPolicy/fission-console-rosters ValidatingAdmissionPolicyBinding/fission-console-rosters
		ValidatingAdmissionPolicy/fission-console-restores ValidatingAdmissionPolicyBinding/fission-console-restores
		ValidatingAdmissionPolicy/fission-console-namespaces ValidatingAdmissionPolicyBinding/fission-console-namespaces`
	const withoutParsers = inert + `
		ServiceAccount/fission-console Role/fission-console RoleBinding/fission-console
		ClusterRole/fission-console ClusterRoleBinding/fission-console
		Deployment/console Service/console PodDisruptionBudget/console NetworkPolicy/fission-console`
	const forKubernetes = " Service/console-kubernetes Role/fission-console-proxy RoleBinding/fission-console-proxy"
	const parsers = " Deployment/console-lint Service/console-lint NetworkPolicy/fission-console-lint"
	const whole = withoutParsers + forKubernetes + parsers
	for values, want := range map[string]string{
		"console.kubernetes.enabled=false":                                                 inert,
		"console.replicas=3":                                                               withoutParsers + forKubernetes,
		"console.kubernetes=null":                                                          inert,
		"console.demo=true,console.kubernetes.enabled=false":                               withoutParsers + parsers,
		"console.demo=true":                                                                whole,
		"console.stands.prod.issuer=i,console.stands.prod.audience=a":                      whole,
		"console.stands.dev.issuer=i,console.stands.dev.validationURL=u":                   whole,
		"console.demo=true,console.languages=null,console.profile=null,console.quota=null": withoutParsers + forKubernetes,
	} {
		assert.ElementsMatch(t, strings.Fields(want), consoleObjects(helmtest.Render(t, "--set", values)), values)
	}
}

func TestThePlansAreNoLessConfinedThanTheConsolesProfile(t *testing.T) {
	const profiles = demo + ",tenancy.profiles.open.network=open,tenancy.profiles.root.podSecurity=privileged," +
		"tenancy.profiles.strict.podSecurity=restricted,tenancy.profiles.gvisor.runtimeClassName=gvisor," +
		"tenancy.profiles.open.quota.pods=9,tenancy.profiles.root.quota.pods=9,tenancy.profiles.strict.quota.pods=9,tenancy.profiles.gvisor.quota.pods=9"
	const operator = "console.demoOperator=local-operator"
	for values, want := range map[string]string{
		"console.operators=null": "",
		operator:                 `["console","gvisor","strict"]`,
		operator + ",console.profile.podSecurity=restricted":  `["console","strict"]`,
		operator + ",console.profile.runtimeClassName=gvisor": `["console","gvisor"]`,
		operator + ",console.plans={open}":                    `["console","open"]`,
	} {
		objects := helmtest.Render(t, profiles, "--set", values)
		assert.Equal(t, want, helmtest.ByName[corev1.ConfigMap](t, objects, "ConfigMap")["fission-console-plans"].Data["plans"], values)
		policy := helmtest.ByName[admissionv1.ValidatingAdmissionPolicy](t, objects, "ValidatingAdmissionPolicy")["fission-console-namespaces"]
		expressions := map[string]string{}
		for _, variable := range policy.Spec.Variables {
			expressions[variable.Name] = variable.Expression
		}
		assert.Equal(t, "dyn("+cmp.Or(want, "[]")+")", expressions["plans"], values)
		assert.Equal(t, want == "", strings.HasPrefix(expressions["suspends"], "false && "), values)
	}
}

func TestWhatAFunctionNeedsRisesWithTheConsolesFunctions(t *testing.T) {
	for values, want := range map[string]string{
		"console.quota.functions=5":                                "httptriggers=20 packages=40",
		"console.quota.functions=null":                             "httptriggers=20 packages=40",
		"console.quota.functions=50":                               "httptriggers=50 packages=100",
		"console.quota.functions=1k,console.quota.packages=null":   "httptriggers=1000 packages=<nil>",
		"console.quota.functions=50,console.quota.httpTriggers=20": "httptriggers=20 packages=100",
		`console.profile.quota.count/functions\.fission\.io=30`:    "httptriggers=30 packages=60",
	} {
		var profiles map[string]struct{ Quota map[string]any }
		configMap := helmtest.ByName[corev1.ConfigMap](t, helmtest.Render(t, "--set", values), "ConfigMap")["fission-profiles"]
		require.NoError(t, yaml.Unmarshal([]byte(configMap.Data["profiles.yaml"]), &profiles))
		quota := profiles["console"].Quota
		assert.Equal(t, want, fmt.Sprintf("httptriggers=%v packages=%v", quota["count/httptriggers.fission.io"], quota["count/packages.fission.io"]), values)
		for line := range quota {
			assert.Regexp(t, `^(count/|requests\.|limits\.|pods$)`, line, "an earlier release's executor knows only Kubernetes' names")
		}
	}
}

func TestStandsReachTheConsoleAsGiven(t *testing.T) {
	const stands = `{"prod": {"issuer": "https://id.test/a,b", "audience": "12", "clientID": "12", "loginParameters": {"prompt": "consent"}, "caBundle": "-----BEGIN\nline: 'two'\n"},
		"dev": {"issuer": "cloud", "validationURL": "https://cloud.test/me?a=1&b=#2"}}`
	set := variables(deployments(t, helmtest.Render(t, "--set-json=console.stands="+stands))["console"])
	assert.JSONEq(t, stands, set["CONSOLE_STANDS"])
	assert.Equal(t, "false", set["CONSOLE_DEMO"])
}

func TestAClientSecretComesFromItsSecret(t *testing.T) {
	objects := helmtest.Render(t, `--set-json=console.stands.dev={"issuer": "i", "audience": "a", "clientID": "a", "existingSecret": "login"}`)
	assert.Equal(t, map[string]string{"console": "login/clientSecret"}, secretsOf(t, objects, "CONSOLE_CLIENT_SECRET_DEV"))
	assert.JSONEq(t, `{"dev": {"issuer": "i", "audience": "a", "clientID": "a"}}`, variables(deployments(t, objects)["console"])["CONSOLE_STANDS"])
}

func TestThePublicURLFollowsTheTenantDomain(t *testing.T) {
	for values, want := range map[string]string{
		"console.replicas=2":          "http://router.fission",
		"router.tenantDomain=fn.test": "https://*.fn.test",
		"router.tenantDomain=fn.test,console.publicURL=http://*.fn.test:8080": "http://*.fn.test:8080",
		"console.publicURL=https://FN.test/":                                  "https://fn.test",
	} {
		assert.Equal(t, want, variables(deployments(t, helmtest.Render(t, demo, "--set", values))["console"])["CONSOLE_PUBLIC_URL"], values)
	}
	for url, cause := range map[string]string{"https://*.other.test": "router.tenantDomain must be other.test", "https://fn.test/api": "with no path"} {
		output, err := helmtest.TryRender(t, demo, "--set=router.tenantDomain=fn.test,console.publicURL="+url)
		require.Error(t, err)
		assert.Contains(t, fmt.Sprint(string(output), err), cause)
	}
}

func TestEachLanguagesImageReachesTheConsoleAndItsParser(t *testing.T) {
	digest := "other.test/node@sha256:" + strings.Repeat("a", 64)
	objects := helmtest.Render(t, demo, "--set=repository=mirror.test:5000,imageTag=v7,console.languages.nodejs.image="+digest,
		"--set=console.languages.python.image=other.test/python:3,console.languages.python.lintImage=our/python",
		"--set=console.languages.ruby.image=,console.languages.go.builderImage=other.test/builder:1")
	set := variables(deployments(t, objects)["console"])

	var languages map[string]struct{ Image, BuilderImage, LintImage string }
	require.NoError(t, json.Unmarshal([]byte(set["CONSOLE_LANGUAGES"]), &languages))
	assert.Equal(t, map[string]struct{ Image, BuilderImage, LintImage string }{
		"nodejs": {Image: digest, BuilderImage: "mirror.test:5000/fission-mt/node-builder:v7"},
		"python": {Image: "other.test/python:3", BuilderImage: "mirror.test:5000/fission-mt/python-builder:v7"},
		"php":    {Image: "mirror.test:5000/fission-mt/php-env:v7"},
		"ruby":   {},
		"go":     {Image: "mirror.test:5000/fission-mt/go-env:v7", BuilderImage: "other.test/builder:1"},
	}, languages)

	images, addresses := map[string]string{}, []string{}
	service := helmtest.ByName[corev1.Service](t, objects, "Service")["console-lint"]
	for _, container := range deployments(t, objects)["console-lint"].Spec.Template.Spec.Containers {
		port := container.Ports[0].ContainerPort
		images[container.Name] = container.Image
		addresses = append(addresses, fmt.Sprintf("%s=http://console-lint.fission:%d", container.Name, port))
		assert.Equal(t, []string{"--language=" + container.Name, fmt.Sprint("--port=", port)}, container.Args)
		assert.Contains(t, service.Spec.Ports, corev1.ServicePort{Name: container.Name, Port: port})
	}
	assert.Equal(t, map[string]string{"nodejs": digest, "python": "mirror.test:5000/our/python:v7", "php": languages["php"].Image}, images)
	assert.ElementsMatch(t, addresses, strings.Split(set["CONSOLE_PARSERS"], ","))
}

func TestTheParsersGetTheirOwnSettingsAndNoCredentials(t *testing.T) {
	lint := deployments(t, helmtest.Render(t, demo, "--set=console.lint.strategy.type=Recreate",
		"--set=console.lint.extraEnv[0].name=LANG,console.lint.extraEnv[0].value=C"))["console-lint"]
	assert.Equal(t, appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}, lint.Spec.Strategy)
	pod := lint.Spec.Template.Spec
	assert.Equal(t, new(false), pod.AutomountServiceAccountToken)
	require.Len(t, pod.Containers, 4)
	for _, container := range pod.Containers {
		assert.Equal(t, []corev1.EnvVar{{Name: "LANG", Value: "C"}}, container.Env, container.Name)
	}
	for _, volume := range pod.Volumes {
		assert.NotNil(t, volume.EmptyDir, volume.Name)
	}
}
