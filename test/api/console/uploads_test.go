package console_test

import (
	"archive/zip"
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

const lintArchive = "POST /ai/lint-archive"

// largeUpload is a form whose zip is a little smaller than size. The console parses its Go itself.
func largeUpload(t *testing.T, size int) upload {
	var buffer bytes.Buffer
	writer := zip.NewWriter(&buffer)
	for name, content := range map[string][]byte{"main.go": []byte("package main"), "model.bin": make([]byte, size-1024)} {
		file, err := writer.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		require.NoError(t, err)
		_, err = file.Write(content)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return upload{archive: buffer.Bytes()}
}

// beginUpload sends the head of a request to lint, whose body has that length.
func (u *user) beginUpload(contentType string, length int) net.Conn {
	connection, err := net.Dial("tcp", u.replica.cfg.Addr)
	require.NoError(u.t, err)
	u.t.Cleanup(func() { _ = connection.Close() })
	_, err = fmt.Fprintf(connection, "POST /console/api/ai/lint-archive HTTP/1.1\r\nHost: console\r\nX-Auth-Token: %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n",
		u.token, contentType, length)
	require.NoError(u.t, err)
	return connection
}

func answerOn(connection net.Conn) answer {
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(text)}
}

func TestTenLargeUploadsAtOnceTakeLittleMemory(t *testing.T) {
	u := startReplica(t).user(t)
	body, contentType := encode(t, largeUpload(t, 50<<20))
	last := len(body) - 100
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)

	// None ends before all have nearly arrived.
	var arriving, ending sync.WaitGroup
	arriving.Add(10)
	for range 10 {
		connection := u.beginUpload(contentType, len(body))
		ending.Go(func() {
			_, _ = connection.Write(body[:last])
			arriving.Done()
			arriving.Wait()
			_, _ = connection.Write(body[last:])
			got := answerOn(connection)
			assert.Equal(t, http.StatusOK, got.status, got.body)
		})
	}
	ending.Wait()
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(50<<20), "all that was allocated, also what was freed since")
}

func TestAnUploadPastALimitIsRefusedByName(t *testing.T) {
	r := startReplica(t, func(r *replica) { r.cfg.MaxArchiveSize, r.cfg.MaxUnpackedSize, r.cfg.SpoolSize = "4Mi", "5Mi", "16Mi" })
	u, other := r.user(t), r.user(t)

	announced := answerOn(u.beginUpload("multipart/form-data; boundary=edge", 5<<20))
	assert.Equal(t, http.StatusRequestEntityTooLarge, announced.status, "before any of it is sent")
	assert.Contains(t, announced.body, "4194304")
	u.refused(http.StatusRequestEntityTooLarge, "4194304", lintArchive, upload{archive: make([]byte, 4<<20+1)})
	u.refused(http.StatusRequestEntityTooLarge, "unpacks.*5242880", lintArchive, upload{archive: zipped(t, "a.go", strings.Repeat("#", 5<<20+1))})

	// An upload that hangs leaves the tenant no room for another and its clean copy, until it is given up.
	large := largeUpload(t, 4<<20)
	body, contentType := encode(t, large)
	var hanging []net.Conn
	harness.Eventually(t, func(c *assert.CollectT) {
		// If the two overlap, it may be this one that is refused.
		connection := u.beginUpload(contentType, len(body))
		hanging = append(hanging, connection)
		_, _ = connection.Write(body[:len(body)-100])
		got := u.do(lintArchive, large)
		assert.Equal(c, http.StatusTooManyRequests, got.status)
		assert.Contains(c, got.body, "share of this replica's 15 MiB of disk")
	})
	other.expect(http.StatusOK, lintArchive, largeUpload(t, 100<<10))
	for _, connection := range hanging {
		require.NoError(t, connection.Close())
	}
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, http.StatusOK, u.do(lintArchive, large).status) })
}
