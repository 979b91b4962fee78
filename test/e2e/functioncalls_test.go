package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// relay calls the function "inner" while it loads, and again at each call. It then gives its token away.
const relay = `import json, os, urllib.request

def inner():
    request = urllib.request.Request(os.environ["FISSION_FUNCTIONS_URL"] + "/inner/below?a=1", b"sent",
        {"Authorization": "Bearer " + os.environ["FISSION_FUNCTIONS_TOKEN"], "Content-Type": "text/plain"})
    return urllib.request.urlopen(request).read().decode()

AT_LOAD = inner()

def main():
    return json.dumps({"AtLoad": AT_LOAD, "Now": inner(), "Token": os.environ["FISSION_FUNCTIONS_TOKEN"]})
`

func TestAFunctionCallsItsTenantsPrivateFunctionsWithATokenThatCanDoNothingElse(t *testing.T) {
	t.Parallel()
	u, other := newUser(t), newTenant(t)
	u.create("inner", "nodejs", echo)
	u.create("relay", "python", relay)
	var got struct{ AtLoad, Now, Token string }
	require.NoError(t, json.Unmarshal([]byte(u.invoke("relay")), &got))
	for _, seen := range []string{got.AtLoad, got.Now} {
		assert.Regexp(t, `"method":"POST","url":"/below\?a=1".*"body":"sent"`, seen)
		assert.NotContains(t, seen, "fmt_pod_")
	}

	status := func(t require.TestingT, url, token string) int {
		reply, err := exchange(u.t.Context(), http.MethodGet, url, nil, "X-Auth-Token", token)
		require.NoError(t, err)
		return reply.status
	}
	own := routerURL + "/fission-function/" + u.namespace
	assert.Equal(t, http.StatusOK, status(t, own+"/inner", got.Token))
	assert.Equal(t, http.StatusNotFound, status(t, own+"/none", got.Token))
	assert.Equal(t, http.StatusNotFound, status(t, own+"/inner", ""))
	for _, url := range []string{
		routerURL + "/fission-function/" + other.name + "/inner", routerInternalURL + "/fission-function/" + u.namespace + "/inner",
		consoleURL + api + "/functions", consoleURL + "/fn" + u.prefix() + "/inner",
	} {
		assert.Equal(t, http.StatusUnauthorized, status(t, url, got.Token), url)
	}
	assert.Equal(t, http.StatusUnauthorized, status(t, own+"/inner", strings.Replace(got.Token, "poolmgr", "another", 1)))

	u.expect(http.StatusOK, "DELETE /functions/relay", nil)
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, http.StatusUnauthorized, status(c, own+"/inner", got.Token), "the token ends with its pod")
	})
}
