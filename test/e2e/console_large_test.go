package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/test/scale"
)

const maxArchiveSize = 50 << 20

// streamUpload returns a form that is written as it is read, so that the tests hold the model only once. It calls pause
// before it ends the zip.
func streamUpload(code string, model []byte, pause func()) (body io.Reader, contentType string) {
	reader, writer := io.Pipe()
	fields := multipart.NewWriter(writer)
	write := func() error {
		file, err := fields.CreateFormFile("archive", "large.zip")
		if err != nil {
			return err
		}
		archive := zip.NewWriter(file)
		for name, content := range map[string][]byte{"main.py": []byte(code), "model.bin": model} {
			entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
			if err == nil {
				_, err = entry.Write(content)
			}
			if err != nil {
				return err
			}
		}
		pause()
		return errors.Join(archive.Close(), fields.Close())
	}
	go func() {
		// The others must not wait for one that has failed.
		defer pause()
		writer.CloseWithError(write())
	}()
	return reader, fields.FormDataContentType()
}

func TestUploadsOf50MiBAtOnceAddLittleMemoryToAConsole(t *testing.T) {
	t.Parallel()
	uploads := scale.Count(10, 4)
	console := controlPlane(t).pods(t, "svc=console")[0]
	u := newUser(t).at(originOf(console))
	u.create("f", "python", helloPython)
	model := make([]byte, maxArchiveSize-1024)
	_, _ = rand.Read(model)

	metrics := console.Status.PodIP + ":8080"
	before := residentMiB(t, metrics)
	var arriving, sending sync.WaitGroup
	arriving.Add(uploads)
	for i := range uploads {
		code := fmt.Sprintf("import hashlib\ndef main(): return hashlib.file_digest(open('model.bin', 'rb'), 'sha256').hexdigest() # %d", i)
		// None ends before all have nearly arrived.
		body, contentType := streamUpload(code, model, sync.OnceFunc(func() {
			arriving.Done()
			arriving.Wait()
		}))
		sending.Go(func() {
			got, err := u.try("PUT /functions/f/archive?wait=false", body, "Content-Type", contentType)
			assert.NoError(t, err)
			assert.Equal(t, http.StatusAccepted, got.status, got.body)
		})
	}
	stored := make(chan struct{})
	go func() {
		sending.Wait()
		close(stored)
	}()
	peak := before
	for samples, done := time.Tick(tick/2), false; !done; {
		select {
		case <-samples:
		case <-stored:
			done = true
		}
		peak = max(peak, residentMiB(t, metrics))
	}
	t.Logf("the console's resident memory rose from %.0f MiB to %.0f MiB", before, peak)
	assert.Less(t, peak-before, 100.0)

	// One release shows that the bytes arrive. The others would each take a pod's start.
	for _, r := range u.releases(t, "f") {
		if r.State == "queued" {
			u.do(fmt.Sprint("DELETE /functions/f/releases/", r.Number), nil)
		}
	}
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, "live", u.releases(c, "f")[0].State) })
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, fmt.Sprintf("%x", sha256.Sum256(model)), u.invoke("f")) })
}

func TestConsoleRefusesWhatIsPastALimitEarlyAndByName(t *testing.T) {
	t.Parallel()
	u := newUser(t).at(replicas(t)[0])
	u.names("functions")

	// No byte of the body is ever sent, so the answer cannot have waited for it.
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(u.origin, "http://"))
	require.NoError(t, err)
	defer func() { _ = connection.Close() }()
	_, err = fmt.Fprintf(connection, "PUT %s/functions/f HTTP/1.1\r\nHost: console\r\nX-Auth-Token: %s\r\n"+
		"Content-Type: multipart/form-data; boundary=edge\r\nContent-Length: %d\r\n\r\n", api, u.token, maxArchiveSize+2<<20)
	require.NoError(t, err)
	announced := readReply(connection)
	assert.Equal(t, http.StatusRequestEntityTooLarge, announced.status)
	assert.Contains(t, announced.body, fmt.Sprint(maxArchiveSize))

	// This body has no length and no end.
	endless := io.MultiReader(strings.NewReader("--edge\r\nContent-Disposition: form-data; name=\"archive\"; filename=\"a.zip\"\r\n\r\n"), rand.Reader)
	u.refused(http.StatusRequestEntityTooLarge, fmt.Sprint(maxArchiveSize), "PUT /functions/f", endless, "Content-Type", "multipart/form-data; boundary=edge")

	u.refused(http.StatusRequestEntityTooLarge, fmt.Sprint(250<<20), "PUT /functions/f", form{"language": "python", "archive": zipOfZeros(t, 251)})
	u.refused(http.StatusRequestEntityTooLarge, fmt.Sprint(1<<20), "PUT /functions/f", function("f", "python", strings.Repeat("#", 1<<20+1)))
	u.refused(http.StatusRequestEntityTooLarge, fmt.Sprint(64<<10), "PUT /secrets/KEY", object{"value": strings.Repeat("x", 64<<10+1)})
	assert.Empty(t, u.remains(t))
}

// zipOfZeros unpacks to that many files of 1 MiB, and compresses only one.
func zipOfZeros(t *testing.T, files int) []byte {
	one := zipped(t, "zeros", string(make([]byte, 1<<20)))
	source, err := zip.NewReader(bytes.NewReader(one), int64(len(one)))
	require.NoError(t, err)
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for i := range files {
		source.File[0].Name = fmt.Sprint(i, ".bin")
		require.NoError(t, archive.Copy(source.File[0]))
	}
	require.NoError(t, archive.Close())
	return content.Bytes()
}
