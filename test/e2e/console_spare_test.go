package e2e

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	storage "github.com/fission/fission/pkg/storagesvc/client"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

// spare is one more replica of the console, run by the test under the console's account. Its settings and
// its faults disturb no other test.
type spare struct {
	origin string
	proxy  *faults.Proxy
	log    func() string
	kill   func()
}

// freePort is free on every address, since the console takes only a port and listens on them all.
func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", ":0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// newSpare takes variables that replace the Deployment's.
func newSpare(t *testing.T, variables ...string) *spare {
	proxy, err := faults.NewProxy(admin)
	require.NoError(t, err)
	server := httptest.NewTLSServer(proxy)
	t.Cleanup(server.Close)
	dir := t.TempDir()
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"": {Server: server.URL, InsecureSkipTLSVerify: true}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"": {Token: strings.TrimSpace(controlPlane(t).kubectl("create", "token", "fission-console"))}},
		Contexts:  map[string]*clientcmdapi.Context{"spare": {}}, CurrentContext: "spare",
	}, filepath.Join(dir, "kubeconfig")))
	master, err := storage.HMACSecretFromCluster(t.Context(), kube, installNamespace)
	require.NoError(t, err)

	port, metrics := freePort(t), harness.FreeAddress(t)
	command := exec.Command("../../.local/build/fission-bundle", "--consolePort="+port, "--executorUrl=http://"+harness.FreeAddress(t))
	for _, variable := range controlPlane(t).pods(t, "svc=console")[0].Spec.Containers[0].Env {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	command.Env = append(command.Env, "KUBECONFIG="+filepath.Join(dir, "kubeconfig"), "METRICS_ADDR="+metrics, "DEBUG_ENV=true",
		"POD_NAME=spare-"+rand.String(5), "POD_NAMESPACE="+installNamespace, "FISSION_INTERNAL_AUTH_SECRET="+string(master),
		"ROUTER_INTERNAL_URL="+routerInternalURL, "CONSOLE_PARSERS=python=http://"+harness.FreeAddress(t))
	command.Env = append(command.Env, variables...)
	output, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	command.Stdout, command.Stderr = output, output
	require.NoError(t, command.Start())
	require.NoError(t, output.Close())

	s := &spare{
		origin: "http://127.0.0.1:" + port, proxy: proxy,
		log:  func() string { return readFile(t, output.Name()) },
		kill: sync.OnceFunc(func() { _ = command.Process.Kill(); _ = command.Wait() }),
	}
	t.Cleanup(func() {
		if s.kill(); t.Failed() {
			t.Logf("the spare console:\n%s", s.log())
		}
	})
	awaitAnswer(t, "http://"+metrics+"/readyz", http.StatusOK, "")
	return s
}
