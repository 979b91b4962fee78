package podspec

import (
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// agentProgram is where the agent's image has it.
const agentProgram = "/fission-agent"

// addAgent adds the sidecar, and the volumes that it shares with the main container, which is the first.
func (c *Composer) addAgent(spec *corev1.PodSpec, recipe Recipe) error {
	settings := c.settings.Agent
	config := agentapi.Config{
		Builder:               recipe.Builder,
		CodeDir:               c.codeDir,
		InsecureRegistries:    settings.InsecureRegistries,
		RequireAuthentication: recipe.RequireAuthentication,
		RouterURL:             settings.RouterURL,
		Specialize:            recipe.Specialize,
	}
	if c.settings.VolumeSize != nil {
		config.MaxBytes = c.settings.VolumeSize.Value()
	}
	encoded, err := json.Marshal(config)
	if err != nil {
		return err
	}
	agent := corev1.Container{
		Name:            wellknown.AgentContainer,
		Image:           settings.Image,
		ImagePullPolicy: settings.PullPolicy,
		// The kubelet expands $(NAME) in a command.
		Command:   []string{agentProgram, agentapi.ServeCommand, strings.ReplaceAll(string(encoded), "$", "$$")},
		Env:       agentVariables(),
		Resources: *settings.Resources.DeepCopy(),
		// A readiness probe each second for the life of every pod would keep the kubelet busy.
		StartupProbe:             StartupProbe(askAgent(agentapi.ReadyPath)),
		LivenessProbe:            &corev1.Probe{ProbeHandler: askAgent(agentapi.LivePath), PeriodSeconds: 30, TimeoutSeconds: 10},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}

	main := &spec.Containers[0]
	mount := func(name, at string, source corev1.VolumeSource, into ...*corev1.Container) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		for _, container := range into {
			container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: at})
		}
	}
	// The shared volumes have stock Fission's names, by which tenants' own containers mount them.
	mount(fv1.SharedVolumeUserfunc, c.codeDir, emptyDir(c.settings.VolumeSize), main, &agent)
	mount(fv1.SharedVolumeSecrets, agentapi.SecretsDir, emptyDir(c.settings.VolumeSize), main, &agent)
	mount(fv1.SharedVolumeConfigmaps, agentapi.ConfigMapsDir, emptyDir(c.settings.VolumeSize), main, &agent)
	mount(fv1.PodInfoVolume, fv1.PodInfoMount, podInfo(), main)
	// The agent keeps a folder entry for each call that it must not take twice. This is room for about a million.
	mount("fission-agent", agentapi.StateDir, emptyDir(new(resource.MustParse("64Mi"))), &agent)
	for i, input := range inputsOf(recipe.Specialize) {
		mount("fission-input-"+strconv.Itoa(i), path.Join(agentapi.InputsDir, input.InputPath()), input.volume(), &agent)
	}
	spec.Containers = append(spec.Containers, agent)
	return nil
}

func agentVariables() []corev1.EnvVar {
	field := func(variable, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	return slices.Concat(
		[]corev1.EnvVar{
			field(agentapi.PodUIDVariable, "metadata.uid"), field(agentapi.PodNameVariable, "metadata.name"), field(agentapi.NamespaceVariable, "metadata.namespace"),
		},
		KeyVariables(agentapi.KeyVariable, agentapi.OldKeyVariable, fv1.TenantAuthFetcherKey),
		KeyVariables(agentapi.StorageKeyVariable, agentapi.OldStorageKeyVariable, fv1.TenantAuthStorageKey),
	)
}

// KeyVariables give a container one of its tenant's keys, without which it does not start, and during a rotation the
// one before.
func KeyVariables(current, old, field string) []corev1.EnvVar {
	key := func(variable, field string, optional bool) corev1.EnvVar {
		return corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: fv1.TenantAuthKeysSecret},
			Key:                  field,
			Optional:             &optional,
		}}}
	}
	return []corev1.EnvVar{key(current, field, false), key(old, field+"Old", true)}
}

func askAgent(path string) corev1.ProbeHandler {
	return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(agentapi.Port)}}
}

func emptyDir(limit *resource.Quantity) corev1.VolumeSource {
	return corev1.VolumeSource{EmptyDir: (&corev1.EmptyDirVolumeSource{SizeLimit: limit}).DeepCopy()}
}

// podInfo holds the pod's name and namespace, as under stock Fission.
func podInfo() corev1.VolumeSource {
	source := &corev1.DownwardAPIVolumeSource{}
	for _, field := range []string{"name", "namespace"} {
		source.Items = append(source.Items, corev1.DownwardAPIVolumeFile{Path: field, FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata." + field}})
	}
	return corev1.VolumeSource{DownwardAPI: source}
}

// input is a Secret or a ConfigMap that the kubelet hands to the agent of a Deployment's pod. That is how such a pod
// starts with no token, and while the executor is down.
type input struct {
	agentapi.Object
	optional bool
}

// inputsOf lists each Secret and ConfigMap of the request once.
func inputsOf(request *agentapi.SpecializeRequest) (inputs []input) {
	if request == nil {
		return nil
	}
	add := func(objects []agentapi.Object, optional bool) {
		for _, object := range objects {
			if !object.Inline() && !slices.ContainsFunc(inputs, func(other input) bool { return other.InputPath() == object.InputPath() }) {
				inputs = append(inputs, input{object, optional})
			}
		}
	}
	add(request.Files, false)
	add(request.Variables, false)
	if image := request.Archive.Image; image != nil {
		// The kubelet, too, pulls without a pull secret that is missing.
		add(image.PullSecrets, true)
	}
	return inputs
}

func (in input) volume() corev1.VolumeSource {
	if in.Kind == agentapi.Secret {
		return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: in.Name, Optional: &in.optional}}
	}
	return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: in.Name}}}
}
