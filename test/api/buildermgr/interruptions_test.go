package buildermgr_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func answer(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
	}
}

func hangUp(reset bool, sent string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			panic(err)
		}
		_, _ = io.WriteString(conn, sent)
		if tcp, ok := conn.(*net.TCPConn); ok && reset {
			_ = tcp.SetLinger(0)
		}
		_ = conn.Close()
	}
}

// failOnce serves the first request with the fault.
func failOnce(fault, next http.Handler) http.HandlerFunc {
	var failed atomic.Bool
	return func(w http.ResponseWriter, r *http.Request) {
		if failed.Swap(true) {
			next.ServeHTTP(w, r)
		} else {
			fault.ServeHTTP(w, r)
		}
	}
}

func (t *tenant) createRemoteSource(name, address string) {
	t.createPackage(name, fv1.PackageSpec{Source: fv1.Archive{Type: fv1.ArchiveTypeUrl, URL: address}})
}

func TestBuildsOutlastAFailingStorageService(t *testing.T) {
	const halfAnAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf"
	faults := map[string]http.Handler{
		"eof": hangUp(false, ""), "cut": hangUp(false, halfAnAnswer), "reset": hangUp(true, halfAnAnswer),
		"429": answer(http.StatusTooManyRequests), "500": answer(http.StatusInternalServerError), "503": answer(http.StatusServiceUnavailable),
	}
	m := newManager(t)
	behind, err := url.Parse(m.storage.url)
	require.NoError(t, err)
	var uploads http.Handler = httputil.NewSingleHostReverseProxy(behind)
	mux := http.NewServeMux()
	for name, fault := range faults {
		uploads = failOnce(fault, uploads)
		mux.Handle("GET /v1/archive/"+name, failOnce(fault, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, copySource)
		})))
	}
	mux.Handle("POST /v1/archive", uploads)
	m.config.StorageURL = harness.Serve(t, harness.LoopbackIP(), 0, mux).URL
	m.config.RetryPeriod = time.Hour
	m.start(t)
	tn := m.tenant(t)
	tn.createEnvironment()
	tn.startPod()
	for name := range faults {
		tn.createRemoteSource("fault-"+name, m.config.StorageURL+"/v1/archive/"+name)
	}
	for name := range faults {
		tn.awaitBuilt("fault-"+name, copySource)
	}
}

func deadSource(t *tenant) {
	t.createEnvironment()
	t.startPod()
	server := harness.Serve(t, harness.LoopbackIP(), 0, http.NotFoundHandler())
	t.createRemoteSource("missing", server.URL+"/app.zip")
	assert.NotContains(t, t.await("missing", fv1.BuildStatusFailed, server.URL+"/app.zip", "404").Status.BuildLog, "interrupted")
	server.Close()
	t.createRemoteSource("dead", server.URL+"/app.zip")
	t.await("dead", fv1.BuildStatusFailed, server.URL+"/app.zip", "connection refused")
}

func TestABuildThatWaitsForItsRetryHoldsNoSlot(t *testing.T) {
	m := newManager(t)
	m.config.Concurrency = 1
	m.config.RetryPeriod = time.Hour
	m.config.RetryDelay = time.Hour
	m.start(t)
	tn := m.tenant(t)
	tn.createEnvironment()
	tn.startPod()
	server := harness.Serve(t, harness.LoopbackIP(), 0, answer(http.StatusServiceUnavailable))
	tn.createRemoteSource("waiting", server.URL)
	tn.await("waiting", fv1.BuildStatusPending, "BuildInterrupted", server.URL)
	tn.createSource("app", copySource)
	tn.awaitBuilt("app", copySource)
	tn.await("waiting", fv1.BuildStatusPending, "BuildInterrupted")
}
