package transfer

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Download writes what the archive's URL gives to the file, and checks it against the archive's checksum.
func (c *Client) Download(ctx context.Context, archive agentapi.Archive, to *os.File) error {
	request, err := http.NewRequest(http.MethodGet, strings.TrimSpace(archive.URL), nil)
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		// Nothing of it is quoted, as it is not known which part is a password.
		return failure.New(agentapi.InvalidArchive, "the archive's URL is not a valid one that begins with http:// or https://")
	}
	timeouts, shown := c.Policy.Foreign, redacted(request.URL)
	if archive.Stored {
		timeouts, shown = c.Policy.Stored, request.URL.Redacted()
	}
	e := exchange{transport: NewTransport(timeouts), request: request, stored: archive.Stored, bodyDigest: sha256.New().Sum(nil)}
	defer e.transport.Close()

	err = Retry(ctx, timeouts.Retry, func() error {
		response, err := c.send(ctx, e)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return c.save(response, strings.TrimSpace(archive.SHA256), to)
	})
	if err != nil {
		return fmt.Errorf("cannot download %s: %w", shown, err)
	}
	return nil
}

func (c *Client) save(response *http.Response, checksum string, to *os.File) error {
	tooLarge := failure.New(agentapi.InvalidArchive, "it is larger than the limit of %s", failure.Size(c.MaxBytes))
	var body io.Reader = response.Body
	if c.MaxBytes > 0 {
		if response.ContentLength > c.MaxBytes {
			return tooLarge
		}
		body = io.LimitReader(body, c.MaxBytes+1)
	}
	digest := sha256.New()
	if checksum != "" {
		body = io.TeeReader(body, digest)
	}

	size, err := io.Copy(io.NewOffsetWriter(to, 0), body)
	if err != nil {
		return err
	}
	if c.MaxBytes > 0 && size > c.MaxBytes {
		return tooLarge
	}
	if actual := hex.EncodeToString(digest.Sum(nil)); checksum != "" && !strings.EqualFold(actual, checksum) {
		return failure.New(agentapi.InvalidArchive, "its SHA-256 checksum is %s, and the Package says %.80s", actual, checksum)
	}
	// An earlier try may have written more.
	return to.Truncate(size)
}
