package registry

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// login is how the agent presents itself to a registry.
type login struct {
	authenticator authn.Authenticator
	// description explains a refusal.
	description string
}

// findLogin returns the credentials of the first Secret that names the repository. Like the kubelet, it passes over
// Secrets that are missing or unreadable, since the image may be public.
func findLogin(secrets []agentapi.Object, repository name.Repository) login {
	description := "no Secret has credentials for " + repository.RegistryStr()
	for _, secret := range secrets {
		entries, ok := readEntries(secret)
		if !ok {
			description += fmt.Sprintf("; the Secret %q is missing, or holds no valid .dockerconfigjson or .dockercfg", secret.Name)
		}
		byPattern := map[string]authn.AuthConfig{}
		for key, entry := range entries {
			byPattern[patternOf(key)] = entry
		}
		// In this order a longer path comes before a shorter, and a name before a wildcard.
		for _, pattern := range slices.Backward(slices.Sorted(maps.Keys(byPattern))) {
			if matches(pattern, repository) {
				return login{authn.FromConfig(byPattern[pattern]), fmt.Sprintf("with the credentials of the Secret %q", secret.Name)}
			}
		}
	}
	return login{authn.Anonymous, description}
}

// readEntries drops the errors of decoding, which could quote a password.
func readEntries(secret agentapi.Object) (entries map[string]authn.AuthConfig, ok bool) {
	var config struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}
	if json.Unmarshal(secret.Data[".dockerconfigjson"], &config) == nil {
		return config.Auths, true
	}
	if json.Unmarshal(secret.Data[".dockercfg"], &entries) == nil {
		return entries, true
	}
	return nil, false
}

// patternOf reduces a key such as https://index.docker.io/v1/ to a host and a path.
func patternOf(key string) string {
	key = strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://")
	host, prefix, _ := strings.Cut(key, "/")
	if strings.HasPrefix(prefix, "v1/") || strings.HasPrefix(prefix, "v2/") {
		prefix = prefix[len("v1/"):]
	}
	if host == "docker.io" {
		host = name.DefaultRegistry
	}
	return host + "/" + prefix
}

// matches follows the kubelet: the ports are equal, each label of the host matches as a glob, and the path is a prefix.
func matches(pattern string, repository name.Repository) bool {
	host, prefix, _ := strings.Cut(pattern, "/")
	wanted, actual := url.URL{Host: host}, url.URL{Host: repository.RegistryStr()}
	sameHost := slices.EqualFunc(strings.Split(wanted.Hostname(), "."), strings.Split(actual.Hostname(), "."), func(glob, label string) bool {
		matched, _ := path.Match(glob, label)
		return matched
	})
	return sameHost && wanted.Port() == actual.Port() && strings.HasPrefix(repository.RepositoryStr(), prefix)
}
