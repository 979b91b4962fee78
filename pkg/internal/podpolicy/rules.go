package podpolicy

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
)

// The fields that a tenant may set. Whatever Kubernetes adds is refused until it is listed here.
const (
	podFields = "volumes initContainers containers restartPolicy terminationGracePeriodSeconds activeDeadlineSeconds dnsPolicy " +
		"dnsConfig nodeSelector automountServiceAccountToken shareProcessNamespace securityContext imagePullSecrets hostname " +
		"subdomain affinity schedulerName tolerations hostAliases runtimeClassName enableServiceLinks topologySpreadConstraints"
	podSecurityFields = "runAsUser runAsGroup runAsNonRoot supplementalGroups supplementalGroupsPolicy fsGroup " +
		"fsGroupChangePolicy seccompProfile appArmorProfile"
	containerFields = "name image command args workingDir ports envFrom env resources resizePolicy restartPolicy " +
		"restartPolicyRules volumeMounts livenessProbe readinessProbe startupProbe lifecycle terminationMessagePath " +
		"terminationMessagePolicy imagePullPolicy securityContext stdin stdinOnce tty"
	containerSecurityFields = "capabilities privileged runAsUser runAsGroup runAsNonRoot readOnlyRootFilesystem " +
		"allowPrivilegeEscalation procMount seccompProfile appArmorProfile"
	portFields       = "name containerPort protocol"
	volumeTypes      = "emptyDir configMap secret downwardAPI projected persistentVolumeClaim image"
	projectionTypes  = "configMap secret downwardAPI clusterTrustBundle"
	variableSources  = "fieldRef resourceFieldRef configMapKeyRef secretKeyRef fileKeyRef"
	controlPlaneKeys = "node-role.kubernetes.io/control-plane node-role.kubernetes.io/master node-role.kubernetes.io/etcd " +
		"node-role.kubernetes.io/controlplane CriticalAddonsOnly"

	// With these, a node's runtime, its network plugin or an injector gives a pod what its spec does not show.
	// Annotations are free text, so there can be no list of the harmless ones.
	privilegedAnnotations = "container.apparmor.security.beta.kubernetes.io/ seccomp.security.alpha.kubernetes.io/ " +
		"container.seccomp.security.alpha.kubernetes.io/ io.kubernetes.cri io.containerd. io.katacontainers. dev.gvisor. " +
		"cdi.k8s.io/ devices.nri.io k8s.v1.cni.cncf.io/ v1.multus-cni.io/ cni.projectcalico.org/ iam.amazonaws.com/ " +
		"sidecar.istio.io/userVolume sidecar.istio.io/proxyImage inject.istio.io/ config.linkerd.io/proxy-image " +
		"config.linkerd.io/init-image vault.hashicorp.com/agent-copy-volume-mounts vault.hashicorp.com/agent-image " +
		"vault.hashicorp.com/agent-json-patch vault.hashicorp.com/agent-init-json-patch"

	notAllowed = "is not allowed"
)

// finding is one breach of our rules.
//
// What the operator's pod spec adds is exempt, so a finding in the final pod is dropped if the pod without the tenant's
// additions has the same one. Say that the operator sets a priorityClassName and the tenant replaces it. Only the
// values tell the two findings apart. The digest is therefore the full one: with a short one, a tenant could search for
// a value of its own that collides with the operator's.
type finding struct{ field, why, digest string }

type findings []finding

func (f *findings) add(field string, value any, why string) {
	*f = append(*f, finding{field: field, why: why, digest: digest.Full(value)})
}

func (f *findings) addIf(broken bool, field string, value any, why string) {
	if broken {
		f.add(field, value, why)
	}
}

// only finds the fields that the struct sets and the list lacks.
func (f *findings) only(allowed, path string, object any) {
	for _, set := range fieldsOf(object) {
		f.addIf(!slices.Contains(strings.Fields(allowed), set.name), path+set.name, set.value, notAllowed)
	}
}

func (f *findings) secret(field, name string, reference any) {
	f.addIf(name == fv1.TenantAuthKeysSecret, field, reference, "names the Secret "+name+", which is for Fission's own use")
}

type field struct {
	name  string
	value any
}

// fieldsOf returns what is set in a struct, or behind a pointer to one, by the names in JSON.
func fieldsOf(object any) (set []field) {
	value := reflect.Indirect(reflect.ValueOf(object))
	if !value.IsValid() {
		return nil
	}
	for i := range value.NumField() {
		if member := value.Field(i); !member.IsZero() && (member.Kind() != reflect.Slice || member.Len() > 0) {
			name, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ",")
			set = append(set, field{name, member.Interface()})
		}
	}
	return set
}

// podAffinityTerms returns all terms. They matter because the scheduler applies a running pod's terms to other pods.
func podAffinityTerms(affinity *corev1.Affinity) (terms []corev1.PodAffinityTerm) {
	if affinity == nil {
		return nil
	}
	near, apart := cmp.Or(affinity.PodAffinity, &corev1.PodAffinity{}), cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{})
	for _, weighted := range slices.Concat(near.PreferredDuringSchedulingIgnoredDuringExecution, apart.PreferredDuringSchedulingIgnoredDuringExecution) {
		terms = append(terms, weighted.PodAffinityTerm)
	}
	return slices.Concat(terms, near.RequiredDuringSchedulingIgnoredDuringExecution, apart.RequiredDuringSchedulingIgnoredDuringExecution)
}

// inspect applies our own rules, which hold at every Pod Security level.
func inspect(spec *corev1.PodSpec, annotations map[string]string) (f findings) {
	f.only(podFields, "", spec)
	f.addIf(ptr.Deref(spec.AutomountServiceAccountToken, true), "automountServiceAccountToken", nil, "must be false")
	f.addIf(ptr.Deref(spec.ShareProcessNamespace, false), "shareProcessNamespace", nil, "would show the agent's keys to other containers")
	f.addIf(spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName, "schedulerName", spec.SchedulerName, notAllowed)
	if context := spec.SecurityContext; context != nil {
		f.only(podSecurityFields, "securityContext.", context)
		f.confinement("securityContext.", context.SeccompProfile, context.AppArmorProfile)
	}
	f.addIf(ptr.Deref(spec.TerminationGracePeriodSeconds, 0) > podspec.MaxGraceSeconds,
		"terminationGracePeriodSeconds", spec.TerminationGracePeriodSeconds, fmt.Sprintf("is past the limit of %d", podspec.MaxGraceSeconds))
	for _, term := range podAffinityTerms(spec.Affinity) {
		f.addIf(len(term.Namespaces) > 0 || term.NamespaceSelector != nil, "affinity", term, "reaches into other namespaces")
	}
	for _, toleration := range spec.Tolerations {
		f.addIf(toleration.Key == "" || slices.Contains(strings.Fields(controlPlaneKeys), toleration.Key),
			"tolerations["+toleration.Key+"]", toleration, "would tolerate the control plane's taints")
	}
	for _, reference := range spec.ImagePullSecrets {
		f.secret("imagePullSecrets", reference.Name, nil)
	}

	restrictedVolumes := map[string]bool{}
	for _, volume := range spec.Volumes {
		before := len(f)
		f.volume("volumes["+volume.Name+"].", volume.VolumeSource)
		restrictedVolumes[volume.Name] = restrictedVolumes[volume.Name] || len(f) > before
	}
	for _, container := range spec.InitContainers {
		f.container("initContainers["+container.Name+"].", container, restrictedVolumes)
	}
	for _, container := range spec.Containers {
		f.container("containers["+container.Name+"].", container, restrictedVolumes)
	}

	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		privileged := slices.ContainsFunc(strings.Fields(privilegedAnnotations), func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		f.addIf(privileged && annotations[key] != "runtime/default", "metadata.annotations["+key+"]", nil, notAllowed)
	}
	return f
}

func (f *findings) volume(path string, source corev1.VolumeSource) {
	f.only(volumeTypes, path, source)
	if source.Secret != nil {
		f.secret(path+"secret", source.Secret.SecretName, source.Secret)
	}
	if source.Projected == nil {
		return
	}
	for _, projection := range source.Projected.Sources {
		f.only(projectionTypes, path+"projected.", projection)
		if projection.Secret != nil {
			f.secret(path+"projected.secret", projection.Secret.Name, projection.Secret)
		}
	}
}

// container checks one container. restrictedVolumes are those that a tenant could not have declared, and so cannot
// mount either.
func (f *findings) container(path string, container corev1.Container, restrictedVolumes map[string]bool) {
	f.only(containerFields, path, container)
	for _, port := range container.Ports {
		f.only(portFields, path+"ports.", port)
	}
	for _, mount := range container.VolumeMounts {
		field := path + "volumeMounts[" + mount.Name + "]"
		f.addIf(restrictedVolumes[mount.Name], field, mount, "mounts a volume that is only the operator's, or not allowed")
		f.addIf(mount.MountPropagation != nil && *mount.MountPropagation != corev1.MountPropagationNone, field+".mountPropagation", mount, notAllowed)
	}
	for _, variable := range container.Env {
		field := path + "env[" + variable.Name + "]"
		f.only(variableSources, field+".valueFrom.", variable.ValueFrom)
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			f.secret(field, from.SecretKeyRef.Name, from)
		}
		if from := variable.ValueFrom; from != nil && from.FileKeyRef != nil {
			f.addIf(restrictedVolumes[from.FileKeyRef.VolumeName], field, from, "reads a volume that is only the operator's, or not allowed")
		}
	}
	for _, source := range container.EnvFrom {
		if source.SecretRef != nil {
			f.secret(path+"envFrom", source.SecretRef.Name, source)
		}
	}
	f.probes(path, container)
	if context := container.SecurityContext; context != nil {
		f.privileges(path+"securityContext.", context)
	}
}

// probes finds those that would have the kubelet call another host, from the node's network.
func (f *findings) probes(path string, container corev1.Container) {
	check := func(name string, get *corev1.HTTPGetAction, dial *corev1.TCPSocketAction) {
		f.addIf(get != nil && get.Host != "", path+name+".httpGet.host", get, notAllowed)
		f.addIf(dial != nil && dial.Host != "", path+name+".tcpSocket.host", dial, notAllowed)
	}
	for _, set := range slices.Concat(fieldsOf(container), fieldsOf(container.Lifecycle)) {
		switch action := set.value.(type) {
		case *corev1.Probe:
			check(set.name, action.HTTPGet, action.TCPSocket)
		case *corev1.LifecycleHandler:
			check("lifecycle."+set.name, action.HTTPGet, action.TCPSocket)
		}
	}
}

func (f *findings) privileges(path string, context *corev1.SecurityContext) {
	f.only(containerSecurityFields, path, context)
	f.addIf(ptr.Deref(context.Privileged, false), path+"privileged", nil, notAllowed)
	f.addIf(ptr.Deref(context.AllowPrivilegeEscalation, false), path+"allowPrivilegeEscalation", nil, notAllowed)
	f.addIf(context.ProcMount != nil && *context.ProcMount != corev1.DefaultProcMount, path+"procMount", nil, "must be Default")
	f.confinement(path, context.SeccompProfile, context.AppArmorProfile)
	if context.Capabilities != nil {
		for _, capability := range context.Capabilities.Add {
			f.addIf(capability != "NET_BIND_SERVICE", fmt.Sprintf("%scapabilities.add[%s]", path, capability), nil, notAllowed)
		}
	}
}

// confinement allows only the runtime's default profiles. Even Localhost is refused, since a node may hold a profile
// that confines nothing.
func (f *findings) confinement(path string, seccomp *corev1.SeccompProfile, appArmor *corev1.AppArmorProfile) {
	f.addIf(seccomp != nil && seccomp.Type != corev1.SeccompProfileTypeRuntimeDefault, path+"seccompProfile", seccomp, "must be RuntimeDefault")
	f.addIf(appArmor != nil && appArmor.Type != corev1.AppArmorProfileTypeRuntimeDefault, path+"appArmorProfile", appArmor, "must be RuntimeDefault")
}
