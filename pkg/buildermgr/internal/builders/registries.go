package builders

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Registries are the URLs from which all tenants' builders install dependencies. An empty one leaves the tool's default.
type Registries struct {
	NPM, Pip, Go string
}

// ValidateRegistry refuses a URL that a tool could not use, or that tenants must not see. The error does not quote it.
func ValidateRegistry(address string) error {
	if address == "" {
		return nil
	}
	// Tokens are passed in a query, too.
	parsed, err := url.Parse(address)
	switch {
	case err != nil, parsed.Hostname() == "", parsed.Scheme != "http" && parsed.Scheme != "https", strings.ContainsAny(address, " ,|#"):
		return errors.New("must be one http or https URL")
	case parsed.User != nil, parsed.RawQuery != "":
		return fmt.Errorf("must have no credentials and no query, since every tenant's build can read it; let %s admit builders without them", parsed.Host)
	}
	return nil
}

// addTo gives the builder's container the tools' own variables, but for those that the tenant or the operator's pod spec has set.
func (r Registries) addTo(builder *corev1.Container) {
	add := func(name, value string) (added bool) {
		// npm and pip take the names of their settings in any case.
		taken := slices.ContainsFunc(builder.Env, func(set corev1.EnvVar) bool { return strings.EqualFold(set.Name, name) })
		if value == "" || taken {
			return false
		}
		builder.Env = append(builder.Env, corev1.EnvVar{Name: name, Value: value})
		return true
	}
	add("NPM_CONFIG_REGISTRY", r.NPM)
	add("GOPROXY", r.Go)
	if add("PIP_INDEX_URL", r.Pip) {
		// pip ignores an index with plain HTTP unless it is told to trust the host.
		if index, err := url.Parse(r.Pip); err == nil && index.Scheme == "http" {
			add("PIP_TRUSTED_HOST", index.Host)
		}
	}
}
