package storagesvc_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/transfer"
	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestTheAgentStoresAndFetchesAnArchive(t *testing.T) {
	const size = 2 << 20
	s := newService(t)
	s.config.MaxUpload = "2Mi"
	s.start(t)
	namespace := cluster.Namespace(t)
	stock := s.tenant(t, namespace)
	key := hmac.DeriveServiceKeyNS([]byte(harness.MasterKey), hmac.ServiceStoragesvc, namespace.Name+"/"+string(namespace.UID))
	agent := transfer.Client{Namespace: namespace.Name, Keys: [][]byte{[]byte("not known yet"), key}, Policy: transfer.DefaultPolicy()}

	// With the shared buffer taken, the upload needs a ticket.
	s.stall(t, harness.LoopbackIP(), namespace.Name, size)
	harness.Eventually(t, func(collect *assert.CollectT) {
		staged, _ := filepath.Glob(filepath.Join(s.config.Root, s.config.Subdir, ".uploads", "*"))
		require.Len(collect, staged, 1)
		info, err := os.Stat(staged[0])
		require.NoError(collect, err)
		assert.Greater(collect, info.Size(), int64(size-4096))
	})
	content := strings.Repeat("a", size)
	stored, err := agent.Upload(t.Context(), s.url, strings.NewReader(content), size)
	require.NoError(t, err)
	assert.Contains(t, s.metrics(t), `http_requests_total{code="307",method="POST",path="/v1/archive"} 1`)
	address, err := url.Parse(stored.URL)
	require.NoError(t, err)
	assert.Equal(t, stock.GetUrl(address.Query().Get("id")), stored.URL)

	file, err := os.Create(filepath.Join(t.TempDir(), "archive"))
	require.NoError(t, err)
	defer file.Close()
	require.NotEmpty(t, stored.SHA256)
	assert.NoError(t, agent.Download(t.Context(), stored, file))

	_, err = agent.Upload(t.Context(), s.url, strings.NewReader(content+content), 2*size)
	assert.True(t, agentapi.HasCode(err, agentapi.Refused))
	assert.ErrorContains(t, err, "larger than the limit of 2Mi")
}
