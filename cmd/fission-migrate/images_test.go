package main

import (
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// earlierRelease is an install of ours that runs upstream's fetcher.
func earlierRelease(tag string) *install {
	executor := appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "executor"}}
	executor.Spec.Template.Spec.Containers = []corev1.Container{{Env: []corev1.EnvVar{
		{Name: "FISSION_COMPONENTS", Value: "router"}, {Name: "FISSION_DEFAULT_NAMESPACE", Value: "static"},
		{Name: "FETCHER_IMAGE", Value: "r.test/fission-mt/fetcher:" + tag},
	}}}
	in := &install{namespace: "fission", release: "v2", deployments: []appsv1.Deployment{executor}, configMaps: []corev1.ConfigMap{{
		ObjectMeta: metav1.ObjectMeta{Name: profilesConfigMap},
		Data:       map[string]string{"profiles.yaml": "default: {}\ntrusted: {network: open, builds: 1}"},
	}}}
	addEnvironment := func(namespace, name, runtime, builder string) *fv1.Environment {
		in.environments = append(in.environments, fv1.Environment{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Spec:       fv1.EnvironmentSpec{Runtime: fv1.Runtime{Image: runtime}, Builder: fv1.Builder{Image: builder}},
		})
		return &in.environments[len(in.environments)-1]
	}
	for name, profile := range map[string]string{"shop": "", "static": "", "open": "trusted", "misspelt": "trustd"} {
		in.namespaces = append(in.namespaces, corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{"fission.io/managed": "true"}, Annotations: map[string]string{"fission.io/profile": profile},
		}})
		addEnvironment(name, "stock", "ghcr.io/fission/node-env:v2", "")
		container := fv1.Function{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "web"}}
		container.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType = fv1.ExecutorTypeContainer
		in.functions = append(in.functions, container, fv1.Function{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "pooled"}})
	}
	addEnvironment("shop", "old", "r.test/fission-mt/node-env:v1", "")
	addEnvironment("shop", "current", "r.test:5000/fission-mt/go-env:v2@sha256:abc", "r.test/fission-mt/go-builder:v2")
	addEnvironment("shop", "mixed", "r.test/fission-mt/go-env:v2", "go-builder")
	addEnvironment("shop", "consoles", "r.test/fission-mt/node-env:v1", "").Labels = map[string]string{"managed-by": "fission-console"}
	return in
}

func checked(t *testing.T, in *install) string {
	var out strings.Builder
	assert.NoError(t, check(t.Context(), in, report{&out}))
	return out.String()
}

func TestCheckListsWhatNeedsNetworkPoliciesInAnEarlierReleaseOfOurs(t *testing.T) {
	in := earlierRelease("v1")
	var listed []string
	for _, line := range in.foreignImages() {
		listed = append(listed, strings.Fields(line)[1])
	}
	assert.ElementsMatch(t, []string{"shop/stock", "shop/old", "shop/mixed", "shop/web", "misspelt/stock", "misspelt/web"}, listed)
	output := checked(t, in)
	for _, want := range []string{"If your CNI", "network: open", "this release's images", "shop/old", "name this release's agent"} {
		assert.Contains(t, output, want)
	}
	assert.NotContains(t, output, "same tag")

	output = checked(t, earlierRelease("v2"))
	assert.Contains(t, output, "same tag")
	assert.Contains(t, output, "shop/current")
}

func TestAfterTheUpgradeCheckGoesByTheProbesResult(t *testing.T) {
	after := func(result string) string {
		in := earlierRelease("v2")
		in.probeTemplates = make([]metav1.PartialObjectMetadata, 1)
		in.configMaps = append(in.configMaps, corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: probeName}, Data: map[string]string{"networkPolicies": result}})
		return checked(t, in)
	}
	assert.Empty(t, after("Enforced"))
	assert.Contains(t, after("Unknown"), "If your CNI")
	exposed := after("NotEnforced")
	assert.Contains(t, exposed, "Since your CNI")
	assert.NotContains(t, exposed, "shop/current")
	assert.NotContains(t, exposed, "agent")
}
