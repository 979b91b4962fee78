// Package release_test takes dist/ to a new local cluster as an operator would: from a folder outside the checkout,
// through a registry. `make test-release` sets it up.
package release_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

const (
	checkout    = "../.."
	waitTimeout = 3 * time.Minute
	tick        = 200 * time.Millisecond
)

// operator has a shell in a folder that holds only a release, and a registry in $REGISTRY.
type operator struct {
	*testing.T
	dir, router string
}

func newOperator(t *testing.T) *operator {
	require.NotEmpty(t, os.Getenv("NODE_RUNTIME_IMAGE"), "run `make test-release`")
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithBlobHandler(registry.NewDiskBlobHandler(t.TempDir()))))
	t.Cleanup(server.Close)
	t.Setenv("REGISTRY", strings.TrimPrefix(server.URL, "http://"))

	o := &operator{T: t, dir: t.TempDir()}
	require.NoError(t, os.CopyFS(o.dir, os.DirFS(checkout+"/dist")))
	t.Setenv("PATH", o.dir+"/bin:"+os.Getenv("PATH"))
	o.run(`sha256sum --check --quiet SHA256SUMS
		mkdir bin
		for tool in fission fission-migrate fission-release; do install $tool-v*-linux-$(go env GOARCH) bin/$tool; done
		fission-release push images $REGISTRY`)
	t.Setenv("VERSION", o.run(`helm show chart fission-all-*.tgz | sed -n 's/^appVersion: //p'`))
	t.Cleanup(func() {
		if t.Failed() {
			state, _ := o.try("kubectl get pods --all-namespaces; kubectl logs --namespace fission --selector svc --prefix --tail 15 --max-log-requests 20")
			t.Log(state)
		}
	})
	return o
}

func (o *operator) try(script string) (string, error) {
	command := exec.Command("bash", "-eu", "-o", "pipefail", "-c", script)
	command.Dir = o.dir
	return subprocess.Output(command)
}

func (o *operator) run(script string) string {
	o.Helper()
	output, err := o.try(script)
	require.NoError(o, err)
	return output
}

// await repeats a script until it succeeds.
func (o *operator) await(script string) {
	o.Helper()
	require.EventuallyWithT(o, func(c *assert.CollectT) {
		_, err := o.try(script)
		assert.NoError(c, err)
	}, waitTimeout, tick)
}

// awaitFission covers the gap between ready pods and kube-proxy's rules for their Services.
func (o *operator) awaitFission() {
	o.router = "http://" + o.run("kubectl get service router --namespace fission --output jsonpath={.spec.clusterIP}")
	o.await(`kubectl create --dry-run=server --namespace default --filename - <<<'{"apiVersion": "fission.io/v1", "kind": "Environment",
		"metadata": {"name": "probe"}, "spec": {"version": 3, "runtime": {"image": "none"}}}'`)
}

// call returns nothing unless the status is 200.
func (o *operator) call(path string) string {
	body, _ := o.tryCall(path)
	return body
}

func (o *operator) tryCall(path string) (string, error) {
	client := http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	if strings.HasPrefix(path, "/") {
		path = o.router + path
	}
	request, err := http.NewRequestWithContext(o.Context(), http.MethodGet, path, nil)
	require.NoError(o, err)
	request.Header.Set("X-Auth-Token", consoleToken)
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return "", err
	} else if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), nil
}

func (o *operator) awaitAnswer(path, want string) {
	o.Helper()
	require.EventuallyWithT(o, func(c *assert.CollectT) { assert.Equal(c, want, o.call(path), path) }, waitTimeout, tick)
}
