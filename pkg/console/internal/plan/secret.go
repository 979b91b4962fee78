package plan

import (
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	maxSecrets = 100
	// maxVariableBytes is a little less than what the executor takes for all of a function's variables.
	maxVariableBytes = 500 << 10
)

// Secrets returns the tenant's, in order of name.
func (s *Snapshot) Secrets() (secrets []objects.Secret) {
	for _, object := range list[metav1.Object](s, Secrets) {
		if secret := objects.SecretOf(object); object.GetName() == objects.SecretObjectName(secret.Name) {
			secrets = append(secrets, secret)
		}
	}
	slices.SortFunc(secrets, func(a, b objects.Secret) int { return strings.Compare(a.Name, b.Name) })
	return secrets
}

// activeReleases returns those that have calls or are about to.
func (s *Snapshot) activeReleases() objects.History {
	active := s.Pending()
	for _, fn := range s.Functions() {
		history := s.History(fn.Name)
		running := history.Running(fn, s.Languages)
		// It has no name if its Package is missing.
		running.Function = fn.Name
		active = append(active, running)
		active = append(active, slices.DeleteFunc(history.In(objects.Kept), func(r objects.Release) bool { return s.Share(r) == 0 })...)
	}
	return active
}

// SecretUsers returns, by the secret's name, the functions that need it, in order.
func (s *Snapshot) SecretUsers() map[string][]string {
	users := map[string][]string{}
	for _, release := range s.activeReleases() {
		for _, secret := range release.Secrets {
			users[secret] = append(users[secret], release.Function)
		}
	}
	for secret, functions := range users {
		users[secret] = sets.List(sets.New(functions...))
	}
	return users
}

// PutSecret creates a secret or changes its value. The executor then replaces the pods that have it.
func PutSecret(s *Snapshot, name, value string) (Plan, error) {
	secret := objects.NewSecret(s.Tenant.Name, name, value)
	stored := s.Get(Secrets, secret.Name)
	if stored == nil && len(s.Secrets()) >= maxSecrets {
		return nil, problem.New(http.StatusForbidden, "the quota of secrets is used up: the limit is %d; delete one first", maxSecrets)
	} else if stored == nil {
		return Plan{create(Secrets, secret)}, nil
	}
	for _, release := range s.activeReleases() {
		if slices.Contains(release.Secrets, name) && s.variableBytes(release.Spec)-objects.SecretOf(stored).Size+len(value) > maxVariableBytes {
			return nil, problem.TooLarge("with this value, the sum of the variables and secrets of the function "+release.Function, maxVariableBytes)
		}
	}
	update := patch(Secrets, stored, fields{"annotations": secret.Annotations}, nil)
	update.Patch["data"] = secret.Data
	return Plan{update}, nil
}

// DeleteSecret refuses while a function needs it. A release that is only kept does not count, and cannot be rolled back
// to until the secret is set again.
func DeleteSecret(s *Snapshot, name string) (Plan, error) {
	stored := s.Get(Secrets, objects.SecretObjectName(name))
	if stored == nil {
		return nil, problem.Missing("secret", name)
	}
	if users := s.SecretUsers()[name]; len(users) > 0 {
		return nil, problem.New(http.StatusConflict, "the secret %s is in use; first take it out of the secrets of %s", name, strings.Join(users, ", "))
	}
	return Plan{remove(Secrets, stored)}, nil
}

func (s *Snapshot) checkVariables(spec objects.Spec) error {
	for _, name := range spec.Secrets {
		if _, twice := spec.Env[name]; twice {
			return problem.Invalid("secrets: %s is in env too; leave one of the two out", name)
		}
		if s.Get(Secrets, objects.SecretObjectName(name)) == nil {
			return problem.Invalid("secrets: you have no secret %s; set it first, with PUT /secrets/%[1]s", name)
		}
	}
	if s.variableBytes(spec) > maxVariableBytes {
		return problem.TooLarge("the sum of the function's variables and secrets", maxVariableBytes)
	}
	return nil
}

func (s *Snapshot) variableBytes(spec objects.Spec) (sum int) {
	for name, value := range spec.Env {
		sum += len(name) + len(value)
	}
	for _, name := range spec.Secrets {
		if stored := s.Get(Secrets, objects.SecretObjectName(name)); stored != nil {
			sum += len(name) + objects.SecretOf(stored).Size
		}
	}
	return sum
}
