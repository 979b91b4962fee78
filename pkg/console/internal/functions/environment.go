package functions

import (
	"context"
	"maps"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
)

const (
	environmentSuffix = "-env"
	// specAnnotation on an Environment is the digest of the spec that the console gave it.
	specAnnotation = "fission-console/spec"
	graceSeconds   = 30
)

// Languages are those that have an image.
func (s *Store) Languages() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.settings.Languages)), func(name string) bool { return s.settings.Languages[name].Image == "" })
}

// languageOf is empty unless the console makes Environments of that name.
func (s *Store) languageOf(environment string) string {
	if language, ok := strings.CutSuffix(environment, environmentSuffix); ok && s.settings.Languages[language].Image != "" {
		return language
	}
	return ""
}

func (c *change) wantedEnvironment(language string) *fv1.Environment {
	settings := c.settings.Languages[language]
	env := &fv1.Environment{ObjectMeta: c.meta(language + environmentSuffix), Spec: fv1.EnvironmentSpec{
		Version:                3,
		Runtime:                fv1.Runtime{Image: settings.Image, Container: hardened(language + environmentSuffix)},
		Resources:              *settings.Resources.DeepCopy(),
		Poolsize:               settings.PoolSize,
		TerminationGracePeriod: graceSeconds,
	}}
	if settings.BuilderImage != "" {
		env.Spec.Builder = fv1.Builder{Image: settings.BuilderImage, Command: "build", Container: hardened(fv1.BuilderContainerName)}
		env.Spec.Builder.Container.Resources = *settings.BuilderResources.DeepCopy()
	}
	env.Annotations = map[string]string{specAnnotation: digest.Short(env.Spec)}
	return env
}

// hardened is all of Pod Security restricted that an image which runs as root can bear too.
func hardened(name string) *corev1.Container {
	return &corev1.Container{Name: name, SecurityContext: &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}}
}

// chooseEnvironment returns the one that the draft asks for, which has no UID if it is yet to be made.
func (c *change) chooseEnvironment(d Draft) (*fv1.Environment, error) {
	name := d.Environment
	if name == "" {
		name = d.Language + environmentSuffix
	}
	languages := strings.Join(c.Languages(), ", ")
	switch language := c.languageOf(name); {
	case d.Language != "" && language != "" && language != d.Language:
		return nil, problem.Invalid("environment: %s is not for the language %s; leave one of the two out", name, d.Language)
	case c.environments[name] != nil:
		return c.environments[name], nil
	case language != "":
		return c.wantedEnvironment(language), nil
	case d.Environment != "":
		return nil, problem.Invalid("environment: you have none named %q; name a language instead: %s", name, languages)
	default:
		return nil, problem.Invalid("language: name one of %s", languages)
	}
}

// refreshEnvironment follows a change of the settings, such as a new image. An operator's edit stays until then.
func (c *change) refreshEnvironment(ctx context.Context, env *fv1.Environment) error {
	language := c.languageOf(env.Name)
	if language == "" || env.Annotations[specAnnotation] == "" {
		return nil
	}
	wanted := c.wantedEnvironment(language)
	if env.Annotations[specAnnotation] == wanted.Annotations[specAnnotation] {
		return nil
	}
	env = env.DeepCopy()
	env.Spec, env.Annotations = wanted.Spec, maputil.Merge(env.Annotations, wanted.Annotations)
	updated, err := c.fission.Environments(env.Namespace).Update(ctx, env, metav1.UpdateOptions{})
	if err == nil {
		c.environments[env.Name] = updated
	}
	return err
}
