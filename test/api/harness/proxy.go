package harness

import (
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/test/faults"
)

// Proxy stands in front of the API server, and fails requests on cue.
type Proxy struct {
	*faults.Proxy
	server *httptest.Server
}

// Proxy starts one that fails nothing yet, and lasts until the test ends.
func (c *Cluster) Proxy(t testing.TB) *Proxy {
	t.Helper()
	proxy, err := faults.NewProxy(c.Admin)
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(proxy)
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return &Proxy{proxy, server}
}

// Intercept makes a replica that does not run yet reach the API server through the proxy.
func (p *Proxy) Intercept(replica *Replica) {
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	replica.Config.Kube.Host = p.server.URL
	replica.Config.Kube.TLSClientConfig = rest.TLSClientConfig{CAData: certificate}
}
