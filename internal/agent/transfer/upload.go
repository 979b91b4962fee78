package transfer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Upload is a request that stores an archive in the storage service. It can be sent many times, and never holds the
// archive in memory.
type Upload struct {
	// Request has no context, and no Body but a GetBody.
	Request *http.Request
	// BodyDigest is what a [Signer] needs, and SHA256 is the archive's own checksum, in hex.
	BodyDigest []byte
	SHA256     string
}

// NewUpload reads the archive once, since the signature goes before the body and covers it. The URL has no path.
func NewUpload(ctx context.Context, storageURL string, archive io.ReaderAt, size int64) (Upload, error) {
	request, err := http.NewRequest(http.MethodPost, strings.TrimSuffix(storageURL, "/")+archivePath, nil)
	if err != nil {
		return Upload{}, err
	}
	body := newForm(archive, size)
	request.ContentLength = int64(len(body.head)+len(body.tail)) + size
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(body.reader(io.Discard)), nil }
	request.Header.Set("Content-Type", body.contentType)
	request.Header.Set("X-File-Size", strconv.FormatInt(size, 10))

	bodyDigest, checksum := sha256.New(), sha256.New()
	if _, err := io.Copy(contextWriter{ctx, bodyDigest}, body.reader(checksum)); err != nil {
		return Upload{}, err
	}
	return Upload{Request: request, BodyDigest: bodyDigest.Sum(nil), SHA256: hex.EncodeToString(checksum.Sum(nil))}, nil
}

// StoredURL reads the body of a successful answer, and returns the archive's URL.
func (u Upload) StoredURL(answer io.Reader) (string, error) {
	id, err := readID(answer)
	if err != nil {
		return "", err
	}
	// Upstream's client escapes the id as it would a path, and Packages' URLs are compared as text.
	return u.Request.URL.String() + "?id=" + url.PathEscape(id), nil
}

// Upload stores an archive of that size in the storage service, whose URL has no path.
func (c *Client) Upload(ctx context.Context, storageURL string, archive io.ReaderAt, size int64) (agentapi.Archive, error) {
	upload, err := NewUpload(ctx, storageURL, archive, size)
	if err != nil {
		return agentapi.Archive{}, err
	}
	e := exchange{transport: NewTransport(c.Policy.Upload), request: upload.Request, stored: true, bodyDigest: upload.BodyDigest}
	defer e.transport.Close()

	var location string
	err = Retry(ctx, c.Policy.Upload.Retry, func() error {
		response, err := c.send(ctx, e)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		location, err = upload.StoredURL(response.Body)
		return err
	})
	if err != nil {
		return agentapi.Archive{}, fmt.Errorf("cannot store the build at %s: %w", upload.Request.URL.Redacted(), err)
	}
	return agentapi.Archive{URL: location, Stored: true, SHA256: upload.SHA256}, nil
}

func readID(body io.Reader) (string, error) {
	content, err := io.ReadAll(io.LimitReader(body, 4<<10))
	if err != nil {
		return "", err
	}
	var stored struct {
		ID string `json:"id"`
	}
	if json.Unmarshal(content, &stored) != nil || stored.ID == "" {
		return "", failure.New(agentapi.Refused, "the server's answer names no archive")
	}
	return stored.ID, nil
}

// form is a multipart form with one file, which is not held in memory.
type form struct {
	contentType string
	head, tail  []byte
	archive     io.ReaderAt
	size        int64
}

func newForm(archive io.ReaderAt, size int64) form {
	// Writing to a buffer does not fail.
	var frame bytes.Buffer
	writer := multipart.NewWriter(&frame)
	_, _ = writer.CreateFormFile("uploadfile", "archive")
	headBytes := frame.Len()
	_ = writer.Close()
	return form{contentType: writer.FormDataContentType(), head: frame.Bytes()[:headBytes], tail: frame.Bytes()[headBytes:], archive: archive, size: size}
}

// reader returns the whole form, and copies the archive's part of it to a writer.
func (f form) reader(copyTo io.Writer) io.Reader {
	return io.MultiReader(bytes.NewReader(f.head), io.TeeReader(io.NewSectionReader(f.archive, 0, f.size), copyTo), bytes.NewReader(f.tail))
}

// contextWriter fails once its context has ended.
type contextWriter struct {
	ctx context.Context
	to  io.Writer
}

func (w contextWriter) Write(content []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.to.Write(content)
}
