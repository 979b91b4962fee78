package buildermgr_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/fission/fission/pkg/builder"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/internal/agent"
	"github.com/fission-mt/fission-mt/internal/agent/neighbor"
	"github.com/fission-mt/fission-mt/internal/agent/transfer"
	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// builderPod is the agent and upstream's builder on an address of their own, which take only the tenant's keys.
type builderPod struct {
	*corev1.Pod
	builder *httptest.Server
	// builds counts the commands that were started, and abandoned those whose caller left.
	builds, abandoned atomic.Int32
}

func (t *tenant) createPod() *corev1.Pod {
	template := t.awaitDeployment().Spec.Template
	template.GenerateName = "builder-"
	pod, err := cluster.Kube.CoreV1().Pods(t.namespace.Name).Create(t.Context(),
		&corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
	require.NoError(t, err)
	return pod
}

func (t *tenant) startPod() *builderPod { return t.run(t.createPod()) }

// deletePod also stops the builder, so that it runs no build even if the manager has not seen the deletion yet.
func (t *tenant) deletePod(pod *builderPod) {
	pod.builder.Close()
	require.NoError(t, cluster.Kube.CoreV1().Pods(t.namespace.Name).Delete(t.Context(), pod.Name, *metav1.NewDeleteOptions(0)))
}

func (t *tenant) key(service hmac.Service) []byte {
	return hmac.DeriveServiceKeyNS([]byte(harness.MasterKey), service, t.namespace.Name+"/"+string(t.namespace.UID))
}

func (t *tenant) run(created *corev1.Pod) *builderPod {
	shared, ip := t.TempDir(), harness.LoopbackIP()

	pod := &builderPod{}
	builderAPI := http.NewServeMux()
	builderAPI.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) {
		pod.builds.Add(1)
		defer context.AfterFunc(r.Context(), func() { pod.abandoned.Add(1) })()
		builder.MakeBuilder(logr.Discard(), shared).Handler(w, r)
	})
	pod.builder = harness.Serve(t, ip, 8001, hmac.VerifierFromKey(t.key(hmac.ServiceBuilder), nil, hmac.VerifierOpts{})(builderAPI))

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(ip, "8000"))
	require.NoError(t, err)
	// This agent gives up at once, so that the retries which these tests see are the build manager's.
	once := transfer.Timeouts{Dial: harness.Timeout, Stall: harness.Timeout}
	options := agent.Options{
		Config:      agentapi.Config{Builder: true, CodeDir: shared, InsecureRegistries: t.manager.config.RegistryInsecureHosts},
		Namespace:   t.namespace.Name,
		PodKeys:     []agentapi.PodKey{agentapi.NewPodKey(t.key(hmac.ServiceFetcher), string(created.UID))},
		StorageKeys: [][]byte{t.key(hmac.ServiceStoragesvc)},
		StateDir:    t.TempDir(),
		Neighbor:    neighbor.Client{Address: pod.builder.Listener.Addr().String()},
		Policy:      transfer.Policy{Stored: once, Upload: once, Foreign: once, Push: once},
		Log:         slog.New(slog.DiscardHandler),
	}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { assert.NoError(t, agent.Run(t.Context(), listener, options)) })
	pod.Pod = cluster.MarkRunning(t, created, ip)
	return pod
}

func (t *tenant) awaitCount(counter *atomic.Int32, want int32) {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) { assert.Equal(collect, want, counter.Load()) })
}

// pause returns a line of a build script that waits until goOn is called or the test ends.
func (t *tenant) pause() (line string, goOn func()) {
	hold := filepath.Join(t.TempDir(), "hold")
	require.NoError(t, os.WriteFile(hold, nil, 0o600))
	goOn = func() { _ = os.Remove(hold) }
	// The test's context ends before its servers are closed, which wait for their builds.
	context.AfterFunc(t.Context(), goOn)
	return fmt.Sprintf("while [ -e '%s' ]; do sleep 0.05; done\n", hold), goOn
}

// slowSource returns a source whose build lasts until finish is called or the test ends.
func (t *tenant) slowSource() (script string, finish func()) {
	wait, finish := t.pause()
	return wait + copySource, finish
}

// storage stands in for the storage service.
type storage struct {
	url      string
	archives sync.Map
}

func newStorage(t *testing.T) *storage {
	s := &storage{}
	s.url = harness.Serve(t, harness.LoopbackIP(), 0, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			s.download(w, r)
			return
		}
		file, _, err := r.FormFile("uploadfile")
		if !assert.NoError(t, err) {
			return
		}
		content, err := io.ReadAll(file)
		assert.NoError(t, err)
		id := rand.String(10)
		s.archives.Store(id, string(content))
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]string{"id": id}))
	})).URL
	return s
}

func (s *storage) content(t require.TestingT, address string) any {
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	content, _ := s.archives.Load(parsed.Query().Get("id"))
	return content
}

func (s *storage) download(w http.ResponseWriter, r *http.Request) {
	if content, found := s.archives.Load(r.URL.Query().Get("id")); found {
		_, _ = fmt.Fprint(w, content)
		return
	}
	http.NotFound(w, r)
}

func (s *storage) lose(t require.TestingT, address string) {
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	s.archives.Delete(parsed.Query().Get("id"))
}
