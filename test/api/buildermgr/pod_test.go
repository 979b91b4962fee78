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

func (t *tenant) run(created *corev1.Pod) *builderPod {
	shared, ip := t.TempDir(), harness.LoopbackIP()
	key := func(service hmac.Service) []byte {
		return hmac.DeriveServiceKeyNS([]byte(harness.MasterKey), service, t.namespace.Name+"/"+string(t.namespace.UID))
	}

	pod := &builderPod{}
	builderAPI := http.NewServeMux()
	builderAPI.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) {
		pod.builds.Add(1)
		defer context.AfterFunc(r.Context(), func() { pod.abandoned.Add(1) })()
		builder.MakeBuilder(logr.Discard(), shared).Handler(w, r)
	})
	pod.builder = harness.Serve(t, ip, 8001, hmac.VerifierFromKey(key(hmac.ServiceBuilder), nil, hmac.VerifierOpts{})(builderAPI))

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(ip, "8000"))
	require.NoError(t, err)
	// This agent gives up at once, so that the retries which these tests see are the build manager's.
	once := transfer.Timeouts{Dial: harness.Timeout, Stall: harness.Timeout}
	options := agent.Options{
		Config:      agentapi.Config{Builder: true, CodeDir: shared},
		Namespace:   t.namespace.Name,
		PodKeys:     []agentapi.PodKey{agentapi.NewPodKey(key(hmac.ServiceFetcher), string(created.UID))},
		StorageKeys: [][]byte{key(hmac.ServiceStoragesvc)},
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

// slowSource returns a source whose build lasts until finish is called or the test ends.
func (t *tenant) slowSource() (script string, finish func()) {
	hold := filepath.Join(t.TempDir(), "hold")
	require.NoError(t, os.WriteFile(hold, nil, 0o600))
	finish = func() { _ = os.Remove(hold) }
	// The test's context ends before its servers are closed, which wait for their builds.
	context.AfterFunc(t.Context(), finish)
	return fmt.Sprintf("while [ -e '%s' ]; do sleep 0.05; done; %s", hold, copySource), finish
}

// storage stands in for the storage service.
type storage struct {
	url      string
	archives sync.Map
}

func newStorage(t *testing.T) *storage {
	s := &storage{}
	s.url = harness.Serve(t, harness.LoopbackIP(), 0, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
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
