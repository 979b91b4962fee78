package podpolicy_test

import (
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// parse writes out the names of Fission's Secret and of the operator's token volume.
func parse[T any](t *testing.T, text string) *T {
	value := new(T)
	text = strings.NewReplacer("KEYS", fv1.TenantAuthKeysSecret, "TOKEN", "operators-token").Replace(text)
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+text+"}"), value))
	return value
}

func policyOf(t *testing.T, fields, enforced string) podpolicy.Policy {
	set, err := profile.Parse("default: {" + fields + "}")
	require.NoError(t, err)
	namespace := &corev1.Namespace{}
	if enforced != "" {
		namespace.Labels = map[string]string{"pod-security.kubernetes.io/enforce": enforced}
	}
	return podpolicy.For(set[profile.DefaultName], namespace)
}

func composer(patch *corev1.PodSpec) *podspec.Composer {
	return podspec.NewComposer(role.Pods{Patch: patch}, "/userfunc")
}

func draftOf(t *testing.T, c *podspec.Composer, recipe podspec.Recipe) podspec.Draft {
	recipe.Main, recipe.Account = corev1.Container{Name: "main", Image: "ours"}, fv1.FissionFetcherSA
	draft, err := c.Compose(recipe)
	require.NoError(t, err)
	return draft
}

func validate(t *testing.T, patch, spec string, policy podpolicy.Policy) (corev1.PodTemplateSpec, error) {
	c := composer(parse[corev1.PodSpec](t, patch))
	return policy.Validate(draftOf(t, c, podspec.Recipe{PodSpec: parse[corev1.PodSpec](t, spec)}), nil, nil)
}

func assertRefused(t *testing.T, err error, fragment string) {
	t.Helper()
	assert.ErrorIs(t, err, podpolicy.ErrRefused)
	assert.ErrorContains(t, err, fragment)
}

// The rows are written into the final pod, past merging, and under the level at which only our own rules hold.
func TestEachRuleForAPod(t *testing.T) {
	c, lax := composer(nil), policyOf(t, "podSecurity: privileged", "")
	for fields, named := range map[string]string{
		"hostNetwork: true":                   "hostNetwork",
		"hostPID: true":                       "hostPID",
		"hostIPC: true":                       "hostIPC",
		"nodeName: a":                         "nodeName",
		"terminationGracePeriodSeconds: 3601": "terminationGracePeriodSeconds",
		"affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: os, namespaceSelector: {}}]}}": "affinity",
		"priorityClassName: high":            "priorityClassName",
		"priority: 9":                        "priority",
		"preemptionPolicy: Never":            "preemptionPolicy",
		"schedulerName: mine":                "schedulerName",
		"serviceAccountName: admin":          "serviceAccountName",
		"serviceAccount: admin":              "serviceAccount",
		"automountServiceAccountToken: true": "automountServiceAccountToken",
		"shareProcessNamespace: true":        "shareProcessNamespace",
		"ephemeralContainers: [{name: a}]":   "ephemeralContainers",
		"resourceClaims: [{name: a}]":        "resourceClaims",
		"imagePullSecrets: [{name: KEYS}]":   "imagePullSecrets",
		"tolerations: [{operator: Exists}]":  "tolerations[]",

		"tolerations: [{key: node-role.kubernetes.io/control-plane}]":  "tolerations[node-role.kubernetes.io/control-plane]",
		"tolerations: [{key: CriticalAddonsOnly}]":                     "tolerations[CriticalAddonsOnly]",
		"securityContext: {sysctls: [{name: kernel.shm_rmid_forced}]}": "securityContext.sysctls",
		"securityContext: {seccompProfile: {type: Unconfined}}":        "securityContext.seccompProfile",
		"securityContext: {seccompProfile: {type: Localhost}}":         "securityContext.seccompProfile",
		"securityContext: {appArmorProfile: {type: Unconfined}}":       "securityContext.appArmorProfile",
		"securityContext: {seLinuxOptions: {type: spc_t}}":             "securityContext.seLinuxOptions",
		"securityContext: {windowsOptions: {hostProcess: true}}":       "securityContext.windowsOptions",

		"volumes: [{name: v, hostPath: {path: /}}]":                                      "volumes[v].hostPath",
		"volumes: [{name: v, nfs: {server: a, path: /}}]":                                "volumes[v].nfs",
		"volumes: [{name: v, csi: {driver: a}}]":                                         "volumes[v].csi",
		"volumes: [{name: v, gitRepo: {repository: a}}]":                                 "volumes[v].gitRepo",
		"volumes: [{name: v, ephemeral: {}}]":                                            "volumes[v].ephemeral",
		"volumes: [{name: v, secret: {secretName: KEYS}}]":                               "volumes[v].secret",
		"volumes: [{name: v, projected: {sources: [{secret: {name: KEYS}}]}}]":           "volumes[v].projected.secret",
		"volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: t}}]}}]": "volumes[v].projected.serviceAccountToken",
		"volumes: [{name: v, projected: {sources: [{podCertificate: {}}]}}]":             "volumes[v].projected.podCertificate",
	} {
		t.Run(fields, func(t *testing.T) {
			draft := draftOf(t, c, podspec.Recipe{})
			draft.Spec = parse[corev1.PodSpec](t, "containers: [{name: main}], "+fields)
			if draft.Spec.AutomountServiceAccountToken == nil {
				draft.Spec.AutomountServiceAccountToken = new(false)
			}
			_, err := lax.Validate(draft, nil, nil)
			assertRefused(t, err, ": "+named+" ")
		})
	}
}

func TestEachRuleForAContainerOnEachRouteIntoAPod(t *testing.T) {
	c := composer(parse[corev1.PodSpec](t, "volumes: [{name: TOKEN, projected: {sources: [{serviceAccountToken: {path: token}}]}}]"))
	lax := policyOf(t, "podSecurity: privileged", "")
	routes := map[string]func(corev1.Container) podspec.Recipe{
		"containers[main]": func(given corev1.Container) podspec.Recipe { return podspec.Recipe{Container: &given} },
		"containers[main] by the pod spec": func(given corev1.Container) podspec.Recipe {
			given.Name = "main"
			return podspec.Recipe{PodSpec: &corev1.PodSpec{Containers: []corev1.Container{given}}}
		},
		"containers[side]": func(given corev1.Container) podspec.Recipe {
			given.Name = "side"
			return podspec.Recipe{PodSpec: &corev1.PodSpec{Containers: []corev1.Container{given}}}
		},
		"initContainers[fetcher]": func(given corev1.Container) podspec.Recipe {
			given.Name = "fetcher"
			return podspec.Recipe{PodSpec: &corev1.PodSpec{InitContainers: []corev1.Container{given}}}
		},
	}
	for fields, named := range map[string]string{
		"ports: [{containerPort: 1, hostPort: 1}]":                                    "ports.hostPort",
		"volumeMounts: [{name: TOKEN, mountPath: /t}]":                                "volumeMounts[operators-token]",
		"volumeMounts: [{name: v, mountPath: /v, mountPropagation: Bidirectional}]":   "volumeMounts[v].mountPropagation",
		"volumeDevices: [{name: v, devicePath: /v}]":                                  "volumeDevices",
		"env: [{name: K, valueFrom: {secretKeyRef: {name: KEYS, key: fetcherKey}}}]":  "env[K]",
		"env: [{name: K, valueFrom: {fileKeyRef: {volumeName: TOKEN, path: token}}}]": "env[K]",
		"envFrom: [{secretRef: {name: KEYS}}]":                                        "envFrom",
		"livenessProbe: {httpGet: {host: elsewhere.invalid, port: 1}}":                "livenessProbe.httpGet.host",
		"readinessProbe: {tcpSocket: {host: elsewhere.invalid, port: 1}}":             "readinessProbe.tcpSocket.host",
		"startupProbe: {httpGet: {host: elsewhere.invalid, port: 1}}":                 "startupProbe.httpGet.host",
		"lifecycle: {postStart: {httpGet: {host: elsewhere.invalid, port: 1}}}":       "lifecycle.postStart.httpGet.host",
		"lifecycle: {preStop: {tcpSocket: {host: elsewhere.invalid, port: 1}}}":       "lifecycle.preStop.tcpSocket.host",
		"securityContext: {procMount: Unmasked}":                                      "securityContext.procMount",
		"securityContext: {seccompProfile: {type: Unconfined}}":                       "securityContext.seccompProfile",
		"securityContext: {appArmorProfile: {type: Unconfined}}":                      "securityContext.appArmorProfile",
		"securityContext: {seLinuxOptions: {level: s0}}":                              "securityContext.seLinuxOptions",
	} {
		for route, recipe := range routes {
			t.Run(route+" "+fields, func(t *testing.T) {
				_, err := lax.Validate(draftOf(t, c, recipe(*parse[corev1.Container](t, fields))), nil, nil)
				assertRefused(t, err, strings.Fields(route)[0]+"."+named+" ")
			})
		}
	}

	// Merging takes these out already.
	for fields, named := range map[string]string{
		"privileged: true":               "privileged",
		"allowPrivilegeEscalation: true": "allowPrivilegeEscalation",
		"capabilities: {add: [CHOWN]}":   "capabilities.add[CHOWN]",
	} {
		draft := draftOf(t, c, podspec.Recipe{})
		draft.Spec.Containers[0].SecurityContext = parse[corev1.SecurityContext](t, fields)
		_, err := lax.Validate(draft, nil, nil)
		assertRefused(t, err, "containers[main].securityContext."+named)
	}
}

func TestAnnotationsAreValidated(t *testing.T) {
	c := composer(nil)
	draft := draftOf(t, c, podspec.Recipe{})
	for _, key := range []string{"container.apparmor.security.beta.kubernetes.io/main", "k8s.v1.cni.cncf.io/networks", "sidecar.istio.io/userVolume"} {
		_, err := policyOf(t, "podSecurity: privileged", "").Validate(draft, nil, map[string]string{key: "unconfined"})
		assertRefused(t, err, "metadata.annotations["+key+"]")
	}
	harmless := map[string]string{"team": "a", "sidecar.istio.io/inject": "false", "fission.io/judged": "restricted/"}
	template, err := podpolicy.Policy{}.Validate(draft, nil, harmless)
	require.NoError(t, err)
	assert.Equal(t, "a", template.Annotations["team"])
	assert.True(t, policyOf(t, "podSecurity: restricted", "").Forbids(template.Annotations, nil), "a tenant wrote the annotation itself")
}

func TestOnlyTheResourcesOfTheAgentCanBeChanged(t *testing.T) {
	for _, fields := range []string{
		"image: mine", "command: [sh]", "args: [a]", "env: [{name: A, value: b}]", "envFrom: [{configMapRef: {name: a}}]",
		"volumeMounts: [{name: v, mountPath: /fetcher}]", "lifecycle: {postStart: {exec: {command: [a]}}}",
		"livenessProbe: {exec: {command: [a]}}", "terminationMessagePath: /var/run/secrets/kubernetes.io/serviceaccount/token",
		"securityContext: {runAsUser: 0}", "workingDir: /userfunc",
	} {
		_, err := validate(t, "", "containers: [{name: fetcher, "+fields+"}]", podpolicy.Policy{})
		name, _, _ := strings.Cut(fields, ":")
		assertRefused(t, err, "containers[fetcher]."+name+" cannot be changed")
	}

	c := composer(nil)
	asking := podspec.Recipe{PodSpec: parse[corev1.PodSpec](t, "containers: [{name: fetcher, resources: {limits: {memory: 1Gi}}}]")}
	template, err := podpolicy.Policy{}.Validate(draftOf(t, c, asking), nil, nil)
	require.NoError(t, err)
	assert.Equal(t, "1Gi", template.Spec.Containers[1].Resources.Limits.Memory().String())
	assert.Empty(t, draftOf(t, c, podspec.Recipe{}).Spec.Containers[1].Resources.Limits, "the next tenant's agent")
}

func TestWhatTheOperatorAddsIsExemptButNotOpenToTheTenant(t *testing.T) {
	const patch = `priorityClassName: functions, tolerations: [{operator: Exists}],
		volumes: [{name: identity, projected: {sources: [{serviceAccountToken: {path: t}}]}}, {name: roots, configMap: {name: roots}}],
		containers: [{name: agent, image: agent, volumeMounts: [{name: identity, mountPath: /i}]}]`
	_, err := validate(t, patch, "containers: [{name: main, volumeMounts: [{name: roots, mountPath: /r}]}]", podpolicy.Policy{})
	require.NoError(t, err)
	for spec, named := range map[string]string{
		"priorityClassName: system-node-critical":                                     "priorityClassName",
		"containers: [{name: main, volumeMounts: [{name: identity, mountPath: /i}]}]": "containers[main].volumeMounts[identity]",
		"containers: [{name: agent, image: mine}]":                                    "containers[agent].image",
	} {
		_, err := validate(t, patch, spec, podpolicy.Policy{})
		assertRefused(t, err, named)
	}
	_, err = validate(t, "containers: [{name: agent, ports: [{containerPort: 1, hostPort: 1}]}]", "", podpolicy.Policy{})
	assertRefused(t, err, "Pod Security level baseline forbids hostPort")
}

func TestAValueWhoseShortDigestIsThatOfTheOperatorsIsNotExempt(t *testing.T) {
	const operators, tenants = "class-528296", "class-913601"
	require.Equal(t, digest.Short(operators), digest.Short(tenants))
	_, err := validate(t, "priorityClassName: "+operators, "priorityClassName: "+tenants, podpolicy.Policy{})
	assertRefused(t, err, "priorityClassName")
}

func TestAnOrdinaryPodPassesBaselineAsItIs(t *testing.T) {
	template, err := validate(t, "", `nodeSelector: {a: b}, tolerations: [{key: gpu, operator: Exists}], securityContext: {runAsUser: 0},
		initContainers: [{name: init, image: alpine, command: [sleep, "1"]}],
		volumes: [{name: a, secret: {secretName: mine}}, {name: b, persistentVolumeClaim: {claimName: b}}, {name: c, emptyDir: {}}],
		containers: [{name: main, envFrom: [{secretRef: {name: mine}}], volumeMounts: [{name: a, mountPath: /a}],
			securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}}]`, podpolicy.Policy{})
	require.NoError(t, err)
	assert.Equal(t, parse[corev1.SecurityContext](t, "capabilities: {add: [NET_BIND_SERVICE]}"), template.Spec.Containers[0].SecurityContext)
}

func TestRestrictedFillsInWhatIsUnsetAndRefusesTheRest(t *testing.T) {
	for _, policy := range []podpolicy.Policy{policyOf(t, "podSecurity: restricted", "baseline"), policyOf(t, "", "restricted")} {
		template, err := validate(t, "", "initContainers: [{name: init}]", policy)
		require.NoError(t, err)
		for _, container := range append(template.Spec.InitContainers, template.Spec.Containers...) {
			want := "runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}"
			if container.Name == "fetcher" {
				want += ", readOnlyRootFilesystem: true"
			}
			assert.Equal(t, parse[corev1.SecurityContext](t, want), container.SecurityContext, container.Name)
		}
		assert.False(t, policy.Forbids(template.Annotations, nil))
		_, err = validate(t, "", "securityContext: {runAsUser: 0}", policy)
		assertRefused(t, err, "Pod Security level restricted forbids runAsUser=0")
	}
}

func TestAStricterPolicyEndsPods(t *testing.T) {
	sandboxed, restricted := policyOf(t, "runtimeClassName: gvisor", ""), policyOf(t, "podSecurity: restricted", "")
	plain, err := validate(t, "", "", podpolicy.Policy{})
	require.NoError(t, err)
	forced, err := validate(t, "", "runtimeClassName: runc", sandboxed)
	require.NoError(t, err)
	assert.Equal(t, "gvisor", *forced.Spec.RuntimeClassName)

	assert.True(t, sandboxed.Forbids(plain.Annotations, nil))
	assert.True(t, restricted.Forbids(plain.Annotations, nil))
	assert.False(t, sandboxed.Forbids(forced.Annotations, nil))
	assert.False(t, podpolicy.Policy{}.Forbids(forced.Annotations, podpolicy.ErrRefused), "a bad edit leaves a good pod alone")
	assert.False(t, podpolicy.Policy{}.Forbids(nil, nil), "stock Fission's pods are adopted")
	assert.True(t, podpolicy.Policy{}.Forbids(nil, podpolicy.ErrRefused))
	assert.True(t, restricted.Forbids(nil, nil))
}

func TestEachContainerDeclaresWhatAQuotaCounts(t *testing.T) {
	const limited = "containers: [{name: main, resources: {limits: {memory: 1Gi}}}]"
	for _, row := range []struct{ profile, spec, main, fetcher string }{
		{"", "", "", ""},
		{"quota: {requests.cpu: 1}", "", "requests: {cpu: 10m}", "requests: {cpu: 10m}"},
		{"quota: {limits.memory: 1Gi}", "", "requests: {memory: 32Mi}, limits: {memory: 256Mi}", "requests: {memory: 32Mi}, limits: {memory: 128Mi}"},
		{"", limited, "limits: {memory: 1Gi}", "requests: {memory: 32Mi}, limits: {memory: 128Mi}"},
		{"quota: {limits.memory: 2Gi}, containers: {defaultLimits: {memory: 64Mi}}", limited, "limits: {memory: 1Gi}", ""},
	} {
		template, err := validate(t, "", row.spec, policyOf(t, row.profile, ""))
		require.NoError(t, err)
		for i, wanted := range []string{row.main, row.fetcher} {
			want, _ := yaml.Marshal(parse[corev1.ResourceRequirements](t, wanted))
			got, _ := yaml.Marshal(template.Spec.Containers[i].Resources)
			assert.YAMLEq(t, string(want), string(got), "%+v", row)
		}
	}
}

func TestContainersAlsoDeclareWhatOnlyTheNamespacesQuotaCounts(t *testing.T) {
	namespace := &corev1.Namespace{}
	namespace.Annotations = map[string]string{annotation.Quota: "limits.cpu=4"}
	template, err := validate(t, "", "", podpolicy.For(&profile.Profile{}, namespace))
	require.NoError(t, err)
	for _, container := range template.Spec.Containers {
		assert.Equal(t, "500m", container.Resources.Limits.Cpu().String(), container.Name)
	}
}

func TestTheSharedVolumesAreBounded(t *testing.T) {
	c := podspec.NewComposer(role.Pods{VolumeSize: new(resource.MustParse("4Gi"))}, "/userfunc")
	sizes := map[string]string{}
	for _, volume := range draftOf(t, c, podspec.Recipe{}).Spec.Volumes {
		if volume.EmptyDir != nil {
			sizes[volume.Name] = volume.EmptyDir.SizeLimit.String()
		}
	}
	assert.Equal(t, map[string]string{"userfunc": "4Gi", "secrets": "4Gi", "configmaps": "4Gi", "fission-agent": "64Mi"}, sizes)
}
