package storagesvc_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	auth "github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/storagesvc"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// noise returns random bytes, the same at each call. They repeat after a block of odd length, because drawing each
// byte takes most of a large upload's time under the race detector.
func noise(size int64) io.Reader {
	block := make([]byte, 65521)
	_, _ = rand.NewChaCha8([32]byte{}).Read(block)
	blocks := make([]io.Reader, size/int64(len(block))+1)
	for i := range blocks {
		blocks[i] = bytes.NewReader(block)
	}
	return io.LimitReader(io.MultiReader(blocks...), size)
}

func form(file io.Reader) io.Reader {
	return io.MultiReader(strings.NewReader("--edge\r\nContent-Disposition: form-data; name=\"uploadfile\"; filename=\"a.zip\"\r\n\r\n"),
		file, strings.NewReader("\r\n--edge--\r\n"))
}

func digest(t *testing.T, content io.Reader) []byte {
	hash := sha256.New()
	_, err := io.Copy(hash, content)
	require.NoError(t, err)
	return hash.Sum(nil)
}

// post streams an upload, which upstream's client cannot. Its signature is the operator's, over signed.
func (s *service) post(t *testing.T, sent, signed io.Reader, size int64, at time.Time) *http.Request {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/v1/archive", form(sent))
	require.NoError(t, err)
	mac := hmac.New(sha256.New, auth.DeriveServiceKey([]byte(harness.MasterKey), auth.ServiceStoragesvc))
	fmt.Fprintf(mac, "POST\n/v1/archive\n%x\n%d", digest(t, form(signed)), at.Truncate(time.Minute).Unix())
	request.Header.Set(auth.HeaderSignature, fmt.Sprintf("%x", mac.Sum(nil)))
	request.Header.Set(auth.HeaderTimestamp, strconv.FormatInt(at.Unix(), 10))
	request.Header.Set("Content-Type", "multipart/form-data; boundary=edge")
	request.Header.Set("X-File-Size", strconv.FormatInt(size, 10))
	return request
}

func checkStreaming(t *testing.T, s *service) {
	const size = 48 << 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)

	status, body := send(t, s.post(t, noise(size), noise(size), size, time.Now()))
	require.Equal(t, http.StatusOK, status, body)
	var stored struct{ ID string }
	require.NoError(t, json.Unmarshal([]byte(body), &stored))
	response, err := s.operator().GetFile(t.Context(), stored.ID)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, digest(t, noise(size)), digest(t, response.Body))

	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/4), "bytes allocated")
}

func TestRefusedUploadsLeaveNothing(t *testing.T) {
	s := newService(t)
	s.config.MaxUpload = "1Mi"
	s.start(t)
	staged := func(t require.TestingT) []os.DirEntry {
		entries, err := os.ReadDir(filepath.Join(s.config.Root, s.config.Subdir, ".uploads"))
		require.NoError(t, err)
		return entries
	}

	_, err := s.operator().upload(strings.Repeat("x", 16<<20))
	require.ErrorContains(t, err, "413 the archive is larger than the limit of 1Mi (STORAGE_MAX_UPLOAD_SIZE)")

	with := func(header, value string) *http.Request {
		request := s.post(t, noise(10), noise(10), 10, time.Now())
		request.Header.Set(header, value)
		return request
	}
	for name, c := range map[string]struct {
		request *http.Request
		status  int
	}{
		"another body":        {s.post(t, strings.NewReader("0123456789"), noise(10), 10, time.Now()), http.StatusUnauthorized},
		"an old signature":    {s.post(t, noise(10), noise(10), 10, time.Now().Add(-2*time.Minute)), http.StatusUnauthorized},
		"no signature":        {with(auth.HeaderSignature, ""), http.StatusUnauthorized},
		"a path as namespace": {with(auth.HeaderNamespace, "../up"), http.StatusUnauthorized},
		"more than announced": {s.post(t, noise(2<<20), noise(2<<20), 10, time.Now()), http.StatusBadRequest},
		"less than announced": {with("X-File-Size", "11"), http.StatusBadRequest},
		"no size":             {with("X-File-Size", ""), http.StatusBadRequest},
		"no form":             {with("Content-Type", "text/plain"), http.StatusBadRequest},
	} {
		status, body := send(t, c.request)
		assert.Equal(t, c.status, status, "%s: %s", name, body)
	}

	// An upload under way is invisible, and one that is cut off goes.
	reader, writer := io.Pipe()
	request, ended := s.post(t, io.MultiReader(noise(64<<10), reader), noise(1<<20), 1<<20, time.Now()), make(chan error)
	go func() {
		response, err := http.DefaultClient.Do(request)
		if err == nil {
			err = response.Body.Close()
		}
		ended <- err
	}()
	harness.Eventually(t, func(collect *assert.CollectT) { assert.NotEmpty(collect, staged(collect)) })
	assert.Empty(t, s.operator().list(t))
	writer.CloseWithError(io.ErrClosedPipe)
	require.Error(t, <-ended)
	harness.Eventually(t, func(collect *assert.CollectT) { assert.Empty(collect, staged(collect)) })

	largest := s.operator().put(t, strings.Repeat("x", 1<<20))
	assert.Equal(t, []string{largest}, s.operator().list(t))
}

func TestBadSettingsAreNamed(t *testing.T) {
	err := storagesvc.Run(t.Context(), newService(t).Config, storagesvc.Config{Type: "tape", MaxUpload: "big", PruneEnabled: true, PruneInterval: "0"})
	for _, name := range []string{"--storageType", "--storageServicePort", "STORAGE_MAX_UPLOAD_SIZE", "PRUNE_INTERVAL"} {
		require.ErrorContains(t, err, name)
	}
}
