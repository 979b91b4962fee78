package podspec_test

import (
	"encoding/json"
	"slices"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/role"
)

func compose(t *testing.T, patch *corev1.PodSpec, recipe podspec.Recipe) *corev1.PodSpec {
	recipe.Main, recipe.Account = corev1.Container{Name: "main", Image: "ours", Args: []string{"ours"}}, "fission-fetcher"
	draft, err := podspec.NewComposer(role.Pods{Patch: patch}, "/userfunc").Compose(recipe)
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

func TestTheAgentNeedsTheTenantsKeysAndHasNoMasterKey(t *testing.T) {
	required := map[string]bool{}
	for _, container := range compose(t, nil, podspec.Recipe{}).Containers {
		for _, variable := range container.Env {
			if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
				assert.Equal(t, wellknown.AgentContainer, container.Name)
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

func TestNoContainerHasATokenAndNothingReachesTheHost(t *testing.T) {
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
	assert.False(t, slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Projected != nil }))
}

func TestAnAgentThatSpecializesItsPodGetsEachInputOnceAndTextAsText(t *testing.T) {
	secret, settings := agentapi.Object{Kind: agentapi.Secret, Name: "s"}, agentapi.Object{Kind: agentapi.ConfigMap, Name: "s"}
	request := &agentapi.SpecializeRequest{
		EntryPoint: "$(FISSION_FETCHER_KEY)",
		Files:      []agentapi.Object{secret},
		Variables:  []agentapi.Object{settings, secret},
		Archive:    agentapi.Archive{Image: &agentapi.Image{PullSecrets: []agentapi.Object{{Kind: agentapi.Secret, Name: "pull"}}}},
	}
	spec := compose(t, nil, podspec.Recipe{Specialize: request})

	var config agentapi.Config
	require.NoError(t, json.Unmarshal([]byte(spec.Containers[1].Command[2]), &config))
	assert.Equal(t, "$$(FISSION_FETCHER_KEY)", config.Specialize.EntryPoint)
	assert.Equal(t, "/userfunc", config.CodeDir)

	mounts := func(container corev1.Container) (paths []string) {
		for _, mount := range container.VolumeMounts {
			paths = append(paths, mount.MountPath)
		}
		return paths
	}
	assert.Equal(t, []string{"/userfunc", "/secrets", "/configs", "/etc/podinfo"}, mounts(spec.Containers[0]))
	assert.Equal(t, []string{
		"/userfunc", "/secrets", "/configs", "/var/run/fission/state",
		"/var/run/fission/inputs/Secret/s", "/var/run/fission/inputs/ConfigMap/s", "/var/run/fission/inputs/Secret/pull",
	}, mounts(spec.Containers[1]))
	inputs := spec.Volumes[len(spec.Volumes)-3:]
	assert.Equal(t, &corev1.SecretVolumeSource{SecretName: "s", Optional: new(false)}, inputs[0].Secret)
	assert.Equal(t, "s", inputs[1].ConfigMap.Name)
	assert.Equal(t, &corev1.SecretVolumeSource{SecretName: "pull", Optional: new(true)}, inputs[2].Secret)
}
