package objects

import (
	"maps"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
)

const (
	// SpecAnnotation on an Environment is the digest of the spec that the console gave it.
	SpecAnnotation = "fission-console/spec"

	environmentSuffix = "-env"
	graceSeconds      = 30
)

// Language is how the functions of one language run.
type Language struct {
	Image string `json:"image"`
	// BuilderImage, if set, builds the source.
	BuilderImage     string                      `json:"builderImage"`
	PoolSize         int                         `json:"poolSize"`
	RequestsPerPod   int                         `json:"requestsPerPod"`
	Resources        corev1.ResourceRequirements `json:"resources"`
	BuilderResources corev1.ResourceRequirements `json:"builderResources"`
}

// Languages are the operator's settings, by the language's name. A language without an image is not offered.
type Languages map[string]Language

// Names returns the languages that are offered, in order.
func (l Languages) Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l)), func(name string) bool { return l[name].Image == "" })
}

// Of returns the language of the Environment with that name. It is empty unless the console creates such Environments.
func (l Languages) Of(environment string) string {
	if language, ok := strings.CutSuffix(environment, environmentSuffix); ok && l[language].Image != "" {
		return language
	}
	return ""
}

// EnvironmentName is the name of the Environment that a tenant's functions of one language share.
func EnvironmentName(language string) string { return language + environmentSuffix }

// Environment builds that of a language.
func (l Languages) Environment(namespace, language string) *fv1.Environment {
	settings := l[language]
	name := EnvironmentName(language)
	env := &fv1.Environment{ObjectMeta: newMeta(namespace, name), Spec: fv1.EnvironmentSpec{
		Version:                3,
		Runtime:                fv1.Runtime{Image: settings.Image, Container: hardened(name)},
		Resources:              *settings.Resources.DeepCopy(),
		Poolsize:               settings.PoolSize,
		TerminationGracePeriod: graceSeconds,
	}}
	if settings.BuilderImage != "" {
		env.Spec.Builder = fv1.Builder{Image: settings.BuilderImage, Command: "build", Container: hardened(fv1.BuilderContainerName)}
		env.Spec.Builder.Container.Resources = *settings.BuilderResources.DeepCopy()
	}
	env.Annotations = map[string]string{SpecAnnotation: digest.Short(env.Spec)}
	return env
}

// hardened sets those parts of Pod Security "restricted" that an image which runs as root can work with too.
func hardened(name string) *corev1.Container {
	return &corev1.Container{Name: name, SecurityContext: &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}}
}
