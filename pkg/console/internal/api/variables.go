package api

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	maxVariables = 100
	// maxEnvBytes is for them all, as JSON. They are stored with each release; a secret may be larger.
	maxEnvBytes     = 16 << 10
	maxSecretBytes  = 64 << 10
	maxSecretsOfOne = 50
)

var (
	variableForm = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)

	// The platform sets these, or reads them before a function's variables are there, so that they would have no effect.
	reservedPrefixes = []string{"FISSION_", "KUBERNETES_", "LD_"}
	reservedNames    = []string{
		"PATH", "HOME", "HOSTNAME", "PWD", "PORT", "LISTEN_HOST", "CGROUP_PATH", "V1_CODE_PATH",
		"BODY_PARSER_LIMIT", "NODE_OPTIONS", "NODE_PATH", "NODE_EXTRA_CA_CERTS",
		"WSGI_THREADS", "PYTHONPATH", "PYTHONHOME", "PHP_FCGI_CHILDREN", "RUBY_THREADS",
	}
)

// checkVariableName is for the names of secrets too, which become variables.
func checkVariableName(field, name string) error {
	switch {
	case !variableForm.MatchString(name):
		return problem.Invalid("%s: %.130q is no name for a variable; write up to 128 letters, digits and _, with no digit first", field, name)
	case slices.Contains(reservedNames, name), slices.ContainsFunc(reservedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
		return problem.Invalid("%s: the platform uses the name %s; choose another", field, name)
	default:
		return nil
	}
}

// checkValue quotes nothing of it.
func checkValue(field, value string) error {
	if strings.ContainsRune(value, 0) {
		return problem.Invalid("%s: it has a NUL, which no variable can hold; encode it, as with Base64", field)
	}
	return nil
}

func checkEnv(env map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if err := cmp.Or(checkVariableName("env", name), checkValue("env."+name, env[name])); err != nil {
			return err
		}
	}
	if len(env) > maxVariables || objects.EnvSize(env) > maxEnvBytes {
		return problem.New(http.StatusRequestEntityTooLarge, "env: the limit is %d variables of %d bytes in all, as JSON; make a large value a secret", maxVariables, maxEnvBytes)
	}
	return nil
}

// parseSecretNames sorts them, since their order makes no difference to a release. Nil stays nil.
func parseSecretNames(given []string) ([]string, error) {
	if given == nil {
		return nil, nil
	}
	names := sets.New[string]()
	for _, name := range given {
		if err := checkVariableName("secrets", strings.TrimSpace(name)); err != nil {
			return nil, err
		}
		names.Insert(strings.TrimSpace(name))
	}
	if names.Len() > maxSecretsOfOne {
		return nil, problem.Invalid("secrets: the limit is %d for one function", maxSecretsOfOne)
	}
	return sets.List(names), nil
}
