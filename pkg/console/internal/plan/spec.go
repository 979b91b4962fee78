package plan

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	// minMemory is what our runtimes need to start.
	minMemory = 64 << 20
	// agentMemory is about what the other container of a function's pod takes of the quota.
	agentMemory = 64 << 20
)

// resolve returns what an edit makes of a spec, or why no pod could run that.
func (s *Snapshot) resolve(edit objects.Edit, before objects.Spec) (objects.Spec, error) {
	spec := s.edited(edit, before)
	return spec, s.checkSpec(spec)
}

// edited leaves out a memory that is the default, so that naming it makes no release.
func (s *Snapshot) edited(edit objects.Edit, before objects.Spec) objects.Spec {
	spec := edit.Spec(before, s.Languages)
	if memory, err := resource.ParseQuantity(spec.Memory); err == nil && memory.Cmp(s.DefaultMemory(spec.Environment)) == 0 {
		spec.Memory = ""
	}
	return spec
}

func (s *Snapshot) checkSpec(spec objects.Spec) error {
	return cmp.Or(s.checkMemory(spec), s.checkVariables(spec))
}

// DefaultMemory is the limit of the functions of an Environment that name none. It is zero if there is none.
func (s *Snapshot) DefaultMemory(environment string) resource.Quantity {
	if env, exists := s.Get(Environments, environment).(*fv1.Environment); exists && !s.followsSettings(environment) {
		return *env.Spec.Resources.Limits.Memory()
	}
	limits := s.Languages[s.Languages.Of(environment)].Resources.Limits
	return *limits.Memory()
}

func (s *Snapshot) checkMemory(spec objects.Spec) error {
	memory, err := resource.ParseQuantity(spec.Memory)
	if err != nil {
		// It has its Environment's own.
		return nil //nolint:nilerr // See above.
	}
	quota, limited := s.Limits.Quota[corev1.ResourceLimitsMemory]
	switch most := s.Limits.MaxMemory; {
	case !s.followsSettings(spec.Environment):
		return problem.Invalid("memory: the environment %s is your operator's, and sets it; leave it out", spec.Environment)
	case memory.Value() < minMemory:
		return problem.Invalid("memory: the least is %dMi", minMemory>>20)
	case !most.IsZero() && memory.Cmp(most) > 0:
		return problem.Invalid("memory: the most that your profile allows is %s", &most)
	case limited && 2*(memory.Value()+agentMemory) > quota.Value():
		return problem.New(http.StatusForbidden, "memory: a deploy runs the new release beside the old, and two pods with %s do not fit into "+
			"your quota of limits.memory, which is %s", spec.Memory, &quota)
	default:
		return nil
	}
}

// chooseEnvironment returns the name of an Environment that exists, or that the console can create. It is that of the
// language, or the named one, or else the one that the function has.
func (s *Snapshot) chooseEnvironment(language, environment, present string) (string, error) {
	name := cmp.Or(environment, present)
	// What a GET returned names the present Environment, also if its language has been edited.
	sentBack := environment == present && s.Languages.Of(present) != ""
	if language != "" && (environment == "" || sentBack) && s.Languages.Of(present) != language {
		name = objects.EnvironmentName(language)
	}
	itsLanguage := s.Languages.Of(name)
	offered := strings.Join(s.Languages.Names(), ", ")
	switch {
	case language != "" && itsLanguage != "" && itsLanguage != language:
		return "", problem.Invalid("environment: %s is not for the language %s; leave one of the two out", name, language)
	case itsLanguage != "":
		return objects.EnvironmentName(itsLanguage), nil
	case s.Get(Environments, name) != nil:
		return name, nil
	case language == "" && name != "", environment != "" && name == environment:
		return "", problem.Invalid("environment: you have none named %q; name a language instead: %s", name, offered)
	default:
		return "", problem.Invalid("language: name one of %s", offered)
	}
}

// followsSettings reports whether the Environment is, or will be, as the console's settings describe it. An operator's may
// have a language's name and another image, for which the console has neither a builder nor other sizes.
func (s *Snapshot) followsSettings(environment string) bool {
	env := s.Get(Environments, environment)
	return s.Languages.Of(environment) != "" && (env == nil || env.GetAnnotations()[objects.SpecAnnotation] != "")
}

// builderFor returns the Environment that must build the code, if any must.
func (s *Snapshot) builderFor(environment string, uninstalled []string) string {
	language := s.Languages.Of(environment)
	env, exists := s.Get(Environments, environment).(*fv1.Environment)
	switch {
	case exists && env.Spec.Builder.Image != "":
		return environment
	case !s.followsSettings(environment), objects.InstallsDependencies(language) && !slices.Contains(uninstalled, language):
		return ""
	default:
		return s.Languages.BuildEnvironment(language)
	}
}

// createEnvironment is empty for one that exists, or that is not the console's to create.
func (s *Snapshot) createEnvironment(name string, now time.Time) Plan {
	if s.Get(Environments, name) != nil || s.Languages.Of(name) == "" {
		return nil
	}
	return Plan{createPending(Environments, s.Languages.Environment(s.Tenant.Name, name), now)}
}
