package storagesvc_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestVolume(t *testing.T) {
	s := newService(t)
	dir := filepath.Join(s.config.Root, s.config.Subdir)
	plant := func(name, content string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	plant("../outside", "not an archive")
	checkStore(t, s.start(t), dir+"/", plant)

	require.NoError(t, os.Symlink("../outside", filepath.Join(dir, "link")))
	for _, id := range []string{"../outside", dir + "/../outside", filepath.Join(s.config.Root, "outside"), "link", dir, "_tenant_", "a\x00b", strings.Repeat("a", 300)} {
		assert.Equal(t, http.StatusNotFound, s.operator().status(t, id), id)
	}
}

func TestBucket(t *testing.T) {
	subdir, s3 := rand.String(8), s3Server.client(t)
	s := newBucketService(t, subdir).start(t)
	plant := func(name, content string) {
		_, err := s3.PutObject(t.Context(), "archives", subdir+"/"+name, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
		require.NoError(t, err)
	}
	plant("notes.txt", "not an archive")
	checkStore(t, s, subdir+"/", plant)
	assert.Equal(t, http.StatusNotFound, s.operator().status(t, subdir+"/notes.txt"))
}

// checkStore needs a store without archives, whose ids begin with prefix.
func checkStore(t *testing.T, s *service, prefix string, plant func(name, content string)) {
	const stockName = "0b1c7c5e-3f0e-4a52-9d0b-7a8f6f1d2c34"
	operator, teamA := s.operator(), s.cli("team-a")
	assert.Empty(t, operator.list(t))
	old, scoped := prefix+stockName, prefix+"_tenant_/team-a/"+stockName
	plant(stockName, "stored by 1.22")
	plant("_tenant_/team-a/"+stockName, "stored by 1.27")
	assert.Equal(t, "stored by 1.22", teamA.read(t, old))
	assert.Equal(t, "stored by 1.27", teamA.read(t, scoped))

	empty, own := operator.put(t, ""), teamA.put(t, "content")
	assert.Regexp(t, "^"+prefix+"[0-9a-f-]{36}$", empty)
	assert.Regexp(t, "^"+prefix+"_tenant_/team-a/[0-9a-f-]{36}$", own)
	assert.Empty(t, operator.read(t, empty))
	assert.Equal(t, "content", operator.read(t, own))
	assert.ElementsMatch(t, []string{old, scoped, empty, own}, operator.list(t))
	assert.ElementsMatch(t, []string{scoped, own}, teamA.list(t))
	metrics := s.metrics(t)
	assert.Contains(t, metrics, "fission_archives 4\n")
	assert.Contains(t, metrics, "fission_archive_memory_bytes 35\n")
	assert.Contains(t, metrics, `http_requests_total{code="200",method="POST",path="/v1/archive"} 2`)

	info, err := teamA.Info(t.Context(), own)
	require.NoError(t, err)
	require.NoError(t, info.Body.Close())
	assert.Equal(t, "local", info.Header.Get("X-Fission-Storagetype"), "for any other type the CLI records a URL that is not ours")
	// This is the URL that the CLI then records, and that `fission archive get-url` prints.
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, teamA.GetUrl(own), nil)
	require.NoError(t, err)
	fetched, err := hmac.ServiceSigner([]byte(harness.MasterKey), hmac.ServiceStoragesvc, nil, time.Now).RoundTrip(request)
	require.NoError(t, err)
	require.NoError(t, fetched.Body.Close())
	assert.Equal(t, http.StatusOK, fetched.StatusCode)
	assert.EqualValues(t, len("content"), fetched.ContentLength)

	teamB := s.cli("team-b")
	assert.Equal(t, http.StatusNotFound, teamB.status(t, own))
	assert.Equal(t, http.StatusNotFound, teamB.status(t, strings.Replace(own, "team-a", "team-b/../team-a", 1)))
	require.ErrorContains(t, teamB.Delete(t.Context(), own), "404")
	require.NoError(t, teamA.Delete(t.Context(), own))
	assert.Equal(t, http.StatusNotFound, operator.status(t, own))

	checkStreaming(t, s)
}
