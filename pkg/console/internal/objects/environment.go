package objects

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
)

const (
	// SpecAnnotation on an Environment is the digest of the spec that the console gave it.
	SpecAnnotation = "fission-console/spec"

	environmentSuffix = "-env"
	buildSuffix       = "-build"
	graceSeconds      = 30
	// maxPooledMemory is the largest size that gets a pool. A larger idle pod would take too much of a tenant's quota.
	maxPooledMemory = 512 << 20
)

var environmentForm = regexp.MustCompile(`^(.+)(-build|-env(?:-([1-9]\d*)([mgt]i))?)$`)

// Language is how the functions of one language run.
type Language struct {
	Image string `json:"image"`
	// BuilderImage, if set, compiles the source or installs its dependencies.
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
func (l Languages) Of(environment string) string { return l.parse(environment).language }

// DefaultMemory is the limit of a function that names none, or empty if there is none.
func (l Languages) DefaultMemory(language string) string {
	limit, limited := l[language].Resources.Limits[corev1.ResourceMemory]
	if !limited {
		return ""
	}
	return limit.String()
}

// EnvironmentName is the name of the Environment that a tenant's functions of one language share.
func EnvironmentName(language string) string { return language + environmentSuffix }

// SizedEnvironment is the name of the Environment that runs functions with that much memory. A pool's pods get their
// limits before they get a function, so each size needs one. An empty size stands for the Environment's own.
func SizedEnvironment(environment, memory string) string {
	if memory == "" {
		return environment
	}
	return environment + "-" + strings.ToLower(memory)
}

// Unsized undoes [SizedEnvironment].
func (l Languages) Unsized(sized string) (environment, memory string) {
	if kind := l.parse(sized); kind.memory != "" {
		return EnvironmentName(kind.language), kind.memory
	}
	return sized, ""
}

// BuildEnvironment is the name of the Environment that builds a language's code, or empty if it has no builder.
//
// A compiled language needs its builder for each deploy, and has it in the Environment that runs the code. The others
// need one only to install dependencies. Theirs is apart, so that tenants who have none pay for no builder's pod.
func (l Languages) BuildEnvironment(language string) string {
	switch {
	case l[language].BuilderImage == "":
		return ""
	case InstallsDependencies(language):
		return language + buildSuffix
	default:
		return EnvironmentName(language)
	}
}

// InstallsDependencies reports whether the language's builder does nothing but that.
func InstallsDependencies(language string) bool { return language == "nodejs" || language == "python" }

// environmentKind is what the name of one of the console's Environments says.
type environmentKind struct {
	language, memory string
	onlyBuilds       bool
}

func (l Languages) parse(name string) environmentKind {
	parts := environmentForm.FindStringSubmatch(name)
	if parts == nil || l[parts[1]].Image == "" {
		return environmentKind{}
	}
	return environmentKind{language: parts[1], memory: parts[3] + strings.Replace(strings.ToUpper(parts[4]), "I", "i", 1), onlyBuilds: parts[2] == buildSuffix}
}

// Environment builds the one of that name, which must be one of a language.
func (l Languages) Environment(namespace, name string) *fv1.Environment {
	kind := l.parse(name)
	settings := l[kind.language]
	env := &fv1.Environment{ObjectMeta: newMeta(namespace, name), Spec: fv1.EnvironmentSpec{
		Version:                3,
		Runtime:                fv1.Runtime{Image: settings.Image, Container: hardened(name)},
		Resources:              *settings.Resources.DeepCopy(),
		Poolsize:               settings.PoolSize,
		TerminationGracePeriod: graceSeconds,
	}}
	if kind.onlyBuilds {
		env.Spec.Poolsize = 0
	}
	if memory, err := resource.ParseQuantity(kind.memory); err == nil {
		resize(&env.Spec, memory)
	}
	if name == l.BuildEnvironment(kind.language) {
		env.Spec.Builder = fv1.Builder{Image: settings.BuilderImage, Command: "build", Container: hardened(fv1.BuilderContainerName)}
		env.Spec.Builder.Container.Resources = *settings.BuilderResources.DeepCopy()
	}
	env.Annotations = map[string]string{SpecAnnotation: digest.Short(env.Spec)}
	return env
}

// resize sets the limit on memory, and keeps the request's share of it.
func resize(spec *fv1.EnvironmentSpec, memory resource.Quantity) {
	request, limit := spec.Resources.Requests.Memory().Value(), spec.Resources.Limits.Memory().Value()
	share := 1.0
	if request > 0 && limit > request {
		share = float64(request) / float64(limit)
	}
	requested := resource.NewQuantity(int64(share*float64(memory.Value()))>>20<<20, resource.BinarySI)
	spec.Resources.Requests = withMemory(spec.Resources.Requests, *requested)
	spec.Resources.Limits = withMemory(spec.Resources.Limits, memory)
	if memory.Value() > maxPooledMemory {
		spec.Poolsize = 0
	}
}

func withMemory(resources corev1.ResourceList, memory resource.Quantity) corev1.ResourceList {
	changed := corev1.ResourceList{}
	maps.Copy(changed, resources)
	changed[corev1.ResourceMemory] = memory
	return changed
}

// hardened sets those parts of Pod Security "restricted" that an image which runs as root can work with too.
func hardened(name string) *corev1.Container {
	return &corev1.Container{Name: name, SecurityContext: &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}}
}
