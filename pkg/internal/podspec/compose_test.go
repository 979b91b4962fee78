package podspec_test

import (
	"encoding/json"
	"slices"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/executor/util"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/role"
)

func composer(t *testing.T, patch *corev1.PodSpec) *podspec.Composer {
	c, err := podspec.NewComposer(role.Pods{Patch: patch}, "/userfunc")
	require.NoError(t, err)
	return c
}

func compose(t *testing.T, patch *corev1.PodSpec, recipe podspec.Recipe) *corev1.PodSpec {
	recipe.Main, recipe.Account = corev1.Container{Name: "main", Image: "ours", Args: []string{"ours"}}, "fission-fetcher"
	draft, err := composer(t, patch).Compose(recipe)
	require.NoError(t, err)
	return draft.Spec
}

func names(containers []corev1.Container) (all []string) {
	for _, container := range containers {
		all = append(all, container.Name)
	}
	return all
}

func TestComposeMergesInOrderAndAlwaysAlike(t *testing.T) {
	layer := func(name string) corev1.Container {
		return corev1.Container{Name: "main", Image: name, Args: []string{name}}
	}
	patch := &corev1.PodSpec{Containers: []corev1.Container{{Name: "z"}, layer("operator")}, InitContainers: []corev1.Container{{Name: "y"}}}
	recipe := podspec.Recipe{
		Container: new(layer("container")),
		PodSpec: &corev1.PodSpec{
			Containers:     []corev1.Container{{Name: "c"}, layer("podspec"), {Name: "a"}},
			InitContainers: []corev1.Container{{Name: "d"}, {Name: "b"}},
			DNSConfig:      &corev1.PodDNSConfig{Searches: []string{"example"}},
		},
		GraceSeconds: 10,
		DrainSeconds: 30,
	}
	recipe.Container.Name = "renamed"
	inputs := digest.Short(patch, recipe)

	spec := compose(t, patch, recipe)
	assert.Equal(t, []string{"main", "z", "fetcher", "c", "a"}, names(spec.Containers))
	assert.Equal(t, []string{"y", "d", "b"}, names(spec.InitContainers))
	assert.Equal(t, "podspec", spec.Containers[0].Image)
	assert.Equal(t, []string{"ours", "container", "operator", "podspec"}, spec.Containers[0].Args)
	assert.Equal(t, int64(10), spec.Containers[0].Lifecycle.PreStop.Sleep.Seconds)
	assert.Equal(t, recipe.PodSpec.DNSConfig, spec.DNSConfig)
	for range 20 {
		require.Equal(t, spec, compose(t, patch, recipe))
	}
	assert.Equal(t, inputs, digest.Short(patch, recipe), "the cached objects are untouched")
}

func TestTheFetcherNeedsTheTenantsKeysAndHasNoMasterKey(t *testing.T) {
	required := map[string]bool{}
	for _, container := range compose(t, nil, podspec.Recipe{}).Containers {
		for _, variable := range container.Env {
			if variable.ValueFrom != nil {
				assert.Equal(t, wellknown.FetcherContainer, container.Name)
				assert.Equal(t, fv1.TenantAuthKeysSecret, variable.ValueFrom.SecretKeyRef.Name)
				required[variable.Name] = !*variable.ValueFrom.SecretKeyRef.Optional
			}
		}
	}
	assert.Equal(t, map[string]bool{
		"FISSION_FETCHER_KEY": true, "FISSION_FETCHER_KEY_OLD": false,
		"FISSION_STORAGE_KEY": true, "FISSION_STORAGE_KEY_OLD": false,
	}, required)
}

func TestOnlyTheFetcherHasATokenAndNothingReachesTheHost(t *testing.T) {
	spec := compose(t, nil, podspec.Recipe{PodSpec: &corev1.PodSpec{
		ServiceAccountName:           "admin",
		AutomountServiceAccountToken: new(true),
		HostNetwork:                  true,
		Volumes:                      []corev1.Volume{{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/"}}}},
		Containers:                   []corev1.Container{{Name: "main", SecurityContext: &corev1.SecurityContext{Privileged: new(true)}}},
	}})
	assert.Equal(t, "fission-fetcher", spec.ServiceAccountName)
	assert.False(t, *spec.AutomountServiceAccountToken)
	assert.False(t, spec.HostNetwork)
	assert.False(t, *spec.Containers[0].SecurityContext.Privileged)
	assert.False(t, slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil }))
	for _, container := range spec.Containers {
		mounted := slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == util.FetcherSATokenVolumeName })
		assert.Equal(t, container.Name == wellknown.FetcherContainer, mounted, container.Name)
	}
}

func TestASpecializingFetcherStaysInItsNamespaceAndGetsTextAsText(t *testing.T) {
	fn := &fv1.Function{ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: "f", ResourceVersion: "1"}}
	fn.Spec.Package = fv1.FunctionPackageRef{FunctionName: "$(FISSION_FETCHER_KEY)", PackageRef: fv1.PackageRef{Namespace: "other", Name: "p"}}
	fn.Spec.Secrets = []fv1.SecretReference{{Namespace: "other", Name: "s"}}
	fn.Spec.ConfigMaps = []fv1.ConfigMapReference{{Namespace: "other", Name: "c"}}
	request := composer(t, nil).SpecializeRequest(fn, &fv1.Environment{})
	assert.Equal(t, "other", fn.Spec.Secrets[0].Namespace)

	command := compose(t, nil, podspec.Recipe{Specialize: request}).Containers[1].Command
	payload := command[slices.Index(command, "-specialize-request")+1]
	assert.True(t, json.Valid([]byte(payload)))
	assert.Contains(t, payload, `"$$(FISSION_FETCHER_KEY)"`)
	assert.NotContains(t, payload, "other")
	assert.NotContains(t, payload, "resourceVersion")
	assert.Equal(t, "/userfunc", command[len(command)-1])
}
