package storagesvc_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	auth "github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestATenantWithNoLimitGetsOnlyAShareOfTheVolume(t *testing.T) {
	s := newService(t).start(t)
	hog, bystander := s.tenant(t, cluster.Namespace(t)), s.tenant(t, cluster.Namespace(t))
	var volume syscall.Statfs_t
	require.NoError(t, syscall.Statfs(s.config.Root, &volume))
	// The file is sparse, and takes no room.
	require.NoError(t, os.Truncate(hog.put(t, "large"), int64(volume.Blocks)*volume.Bsize/4))

	_, err := hog.upload("more")
	require.ErrorContains(t, err, "413 the namespace's archives would exceed the limit of")
	require.ErrorContains(t, err, "a quarter of the volume")
	bystander.put(t, "served")
}

// stall sends all but the end of an upload that claims to be the namespace's, and leaves it open.
func (s *service) stall(t *testing.T, from, namespace string, size int64) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	conn, err := dialer.DialContext(t.Context(), "tcp", s.config.Addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "POST /v1/archive HTTP/1.1\r\nHost: storagesvc\r\nContent-Type: multipart/form-data; boundary=edge\r\n"+
		"Content-Length: %d\r\nX-File-Size: %d\r\n%s: %s\r\n%s: %s\r\n%s: %d\r\n\r\n", size+1000, size,
		auth.HeaderNamespace, namespace, auth.HeaderSignature, strings.Repeat("0", 64), auth.HeaderTimestamp, time.Now().Unix())
	require.NoError(t, err)
	_, err = io.CopyN(conn, form(noise(size)), size)
	require.NoError(t, err)
}

func TestStalledUploadsFromManyAddressesRefuseNobodyElse(t *testing.T) {
	const size = 2 << 20
	s := newService(t)
	s.config.MaxUpload = "2Mi"
	s.start(t)
	victim := cluster.Namespace(t)
	agent := s.tenant(t, victim)
	staged := func(t require.TestingT) (bytes int64) {
		files, err := os.ReadDir(filepath.Join(s.config.Root, s.config.Subdir, ".uploads"))
		require.NoError(t, err)
		for _, file := range files {
			info, err := file.Info()
			require.NoError(t, err)
			bytes += info.Size()
		}
		return bytes
	}
	first, second := harness.LoopbackIP(), harness.LoopbackIP()
	for _, address := range []string{first, first, second, second} {
		s.stall(t, address, victim.Name, size)
		harness.Eventually(t, func(collect *assert.CollectT) { assert.Greater(collect, staged(collect), int64(size-4096)) })
	}

	content := strings.Repeat("a", size)
	for _, sender := range []caller{agent, s.operator()} {
		assert.Len(t, sender.read(t, sender.put(t, content)), size)
	}
	assert.Contains(t, s.metrics(t), `http_requests_total{code="307",method="POST",path="/v1/archive"} 2`)
	harness.Eventually(t, func(collect *assert.CollectT) { assert.LessOrEqual(collect, staged(collect), int64(size)) })
}

func TestATenantsLimitIsToldOnlyToItsKey(t *testing.T) {
	cluster.SetProfiles(t, "default: {storage: 1Ki}")
	s := newService(t).start(t)
	namespace := cluster.Namespace(t)
	s.tenant(t, namespace)
	request := s.post(t, noise(2000), strings.NewReader("another body"), 2000, time.Now())
	request.Header.Set(auth.HeaderNamespace, namespace.Name)
	status, body := send(t, request)
	assert.Equal(t, http.StatusUnauthorized, status, body)
}
