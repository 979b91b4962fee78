package registry

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

func secretWith(key, content string) agentapi.Object {
	return agentapi.Object{Kind: agentapi.Secret, Name: "login", Data: map[string][]byte{key: []byte(content)}}
}

func userFor(t *testing.T, repository string, secrets ...agentapi.Object) string {
	parsed, err := name.NewRepository(repository)
	require.NoError(t, err)
	config, err := findLogin(secrets, parsed).authenticator.Authorization()
	require.NoError(t, err)
	return config.Username
}

func TestSecretsMatchAsForTheKubelet(t *testing.T) {
	for _, test := range []struct {
		key, repository string
		matches         bool
	}{
		{"registry.example", "registry.example/team/app", true},
		{"https://registry.example/", "registry.example/app", true},
		{"http://registry.example/v2/", "registry.example/app", true},
		{"registry.example/team", "registry.example/team/app", true},
		{"registry.example/other", "registry.example/team/app", false},
		{"registry.example", "registry.example:5000/app", false},
		{"registry.example:5000", "registry.example:5000/app", true},
		{"registry.example", "registry.example.test/app", false},
		{"*.example", "registry.example/app", true},
		{"*.example", "eu.registry.example/app", false},
		{"https://index.docker.io/v1/", "team/app", true},
		{"docker.io", "docker.io/team/app", true},
		{"docker.io", "registry.example/app", false},
	} {
		secret := secretWith(".dockerconfigjson", fmt.Sprintf(`{"auths":{%q:{"username":"user","password":"p"}}}`, test.key))
		assert.Equal(t, test.matches, userFor(t, test.repository, secret) == "user", "%s for %s", test.key, test.repository)
	}
}

func TestTheFirstSecretAndItsMostSpecificEntryAreUsed(t *testing.T) {
	entry := func(user string) string {
		return fmt.Sprintf(`{"auth":%q}`, base64.StdEncoding.EncodeToString([]byte(user+":password")))
	}
	legacy := secretWith(".dockercfg", `{"*.example":`+entry("wild")+`,"https://a.example":`+entry("host")+`,"a.example/team":`+entry("path")+`}`)
	later := secretWith(".dockerconfigjson", `{"auths":{"a.example/team/app":`+entry("later")+`}}`)
	for repository, user := range map[string]string{"a.example/team/app": "path", "a.example/app": "host", "b.example/app": "wild"} {
		assert.Equal(t, user, userFor(t, repository, agentapi.Object{}, secretWith(".dockerconfigjson", "{"), legacy, later))
	}
}
