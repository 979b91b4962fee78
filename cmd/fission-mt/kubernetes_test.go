package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

const proxyPath = "/api/v1/namespaces/fission/services/console-kubernetes:http/proxy/console/api"

// withKubeconfig makes the user's server an API server. The function that it returns counts the proofs that are left.
func (u *user) withKubeconfig() (proofs func() int32) {
	u.withoutToken()
	u.write("kubeconfig", fmt.Sprintf(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "namespace": "team"}}],
		"clusters": [{"name": "c", "cluster": {"server": %q}}]}`, u.console.URL))
	u.t.Setenv("KUBECONFIG", "kubeconfig")
	var left atomic.Int32
	u.routes.Handle("POST /apis/authentication.k8s.io/v1/selfsubjectreviews", ok(`{"status": {"userInfo": {"username": "ada"}}}`))
	u.routes.HandleFunc("POST /api/v1/namespaces/team/configmaps", func(http.ResponseWriter, *http.Request) { left.Add(1) })
	u.routes.HandleFunc("DELETE /api/v1/namespaces/team/configmaps/{name}", func(http.ResponseWriter, *http.Request) { left.Add(-1) })
	return left.Load
}

func TestAConsoleThatIsOffIsExplainedAndLeavesNoProof(t *testing.T) {
	u := newUser(t)
	proofs := u.withKubeconfig()
	u.routes.Handle(proxyPath+"/", reply(http.StatusNotFound, `{"kind": "Status", "code": 404, "message": "services not found"}`))
	u.run("list").expect(t, 1, "console.kubernetes.enabled").expect(t, 1, "your kubeconfig's namespace team was tried")
	assert.Zero(t, proofs())
}

func TestWithoutADatabaseLogsComeFromThePodsAndUsageIsTheQuota(t *testing.T) {
	u := newUser(t)
	u.withKubeconfig()
	const spec = `"spec": {"containers": [{"name": "python"}, {"name": "fetcher"}]}`
	for path, body := range map[string]string{
		proxyPath + "/info":                  `{"records": false}`,
		proxyPath + "/auth/kubernetes":       `{"token": "session", "expires_at": "2100-01-01T00:00:00Z"}`,
		proxyPath + "/functions/f":           `{}`,
		proxyPath + "/usage":                 `{"quota": {"pods": {"used": "1", "limit": "30"}}}`,
		"/api/v1/namespaces/team/pods":       `{"items": [{"metadata": {"name": "a"}, ` + spec + `}, {"metadata": {"name": "b"}, ` + spec + `}]}`,
		"/api/v1/namespaces/team/pods/a/log": "2030-01-01T00:00:01Z one\n2030-01-01T00:00:03Z [0123456789abcdef] three\n",
		"/api/v1/namespaces/team/pods/b/log": "2030-01-01T00:00:02.5Z Two\n",
	} {
		u.routes.Handle(path, ok(body))
	}
	for flags, want := range map[string]string{"": "one Two three", "--tail 2": "Two three", "--search TWO": "Two", "--invocation 0123456789abcdef": "three"} {
		var words []string
		for line := range strings.Lines(u.run("logs f "+flags).expect(t, 0, "").stdout) {
			words = append(words, strings.TrimSpace(line[strings.LastIndex(line, " "):]))
		}
		assert.Equal(t, want, strings.Join(words, " "), flags)
	}
	assert.Equal(t, "RESOURCE   USED   LIMIT\npods       1      30\n", u.run("usage").expect(t, 0, "no database").stdout)
	u.run("invoke f -H Authorization:x").expect(t, 2, "would go to the Kubernetes API server")
}
