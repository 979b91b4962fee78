package storagesvc_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	endpoint, s3 := startS3(t)
	s := newBucketService(t, endpoint).start(t)
	plant := func(name, content string) {
		_, err := s3.PutObject(t.Context(), "archives", "fission/"+name, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
		require.NoError(t, err)
	}
	plant("notes.txt", "not an archive")
	checkStore(t, s, "fission/", plant)
	assert.Equal(t, http.StatusNotFound, s.operator().status(t, "fission/notes.txt"))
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

const s3Key, s3Secret = "test-key", "test-secret"

// newBucketService prepares a replica that keeps its archives at the endpoint of [startS3].
func newBucketService(t *testing.T, endpoint string) *service {
	s := newService(t)
	s.config.Type, s.config.S3Endpoint, s.config.S3Bucket, s.config.S3Subdir = "s3", "http://"+endpoint, "archives", "fission"
	s.config.S3AccessKeyID, s.config.S3SecretAccessKey, s.config.S3Region = s3Key, s3Secret, "us-east-1"
	return s
}

// startS3 runs SeaweedFS, with all its ports on a loopback address of its own.
func startS3(t *testing.T) (endpoint string, client *minio.Client) {
	dir, ip := t.TempDir(), harness.LoopbackIP()
	identities := fmt.Sprintf(`{"identities":[{"name":"test","actions":["Admin"],"credentials":[{"accessKey":%q,"secretKey":%q}]}]}`, s3Key, s3Secret)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	output, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)

	ctx, stop := context.WithCancel(context.Background())
	weed := exec.CommandContext(ctx, filepath.Join(cluster.Root, ".local", "bin", "weed"), "-logtostderr", "server",
		"-dir="+dir, "-ip="+ip, "-ip.bind="+ip, "-master.telemetry=false", "-master.volumeSizeLimitMB=256",
		"-master.peers=none", "-volume.port=9340", "-volume.max=16", "-volume.minFreeSpace=0", "-filer.localSocket="+filepath.Join(dir, "filer"),
		"-s3", "-s3.ip.bind="+ip, "-s3.port.iceberg=0", "-s3.config="+filepath.Join(dir, "s3.json"), "-s3.localSocket="+filepath.Join(dir, "s3"))
	weed.Dir, weed.Env, weed.Stdout, weed.Stderr = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}, output, output
	weed.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	t.Cleanup(stop)
	require.NoError(t, weed.Start(), "hack/install-tools.sh s3 installs weed")
	t.Cleanup(func() {
		stop()
		_ = weed.Wait()
		assert.NoError(t, output.Close())
		if log, _ := os.ReadFile(output.Name()); t.Failed() {
			t.Logf("log of weed:\n%s", log)
		}
	})

	endpoint = net.JoinHostPort(ip, "8333")
	client, err = minio.New(endpoint, &minio.Options{Creds: credentials.NewStaticV4(s3Key, s3Secret, ""), Region: "us-east-1", MaxRetries: 1})
	require.NoError(t, err)
	harness.Eventually(t, func(collect *assert.CollectT) {
		_, err := client.ListBuckets(t.Context())
		assert.NoError(collect, err)
	})
	return endpoint, client
}
