// Package codestore puts code that is too large for a Package into the storage service, and reads it back.
package codestore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	storage "github.com/fission/fission/pkg/storagesvc/client"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

const (
	// maxRead bounds what is read back of an archive, which an operator's CLI may have stored.
	maxRead      = 8 << 20
	checkTimeout = 5 * time.Second
)

// Client signs each request with the key of the Package's namespace.
type Client struct {
	URL    string
	Master *keys.Ring
}

func (c *Client) storageFor(pkg *fv1.Package) storage.ClientInterface {
	return storage.MakeClientNS(c.URL, c.Master.Now().Current, pkg.Namespace)
}

// codeOf returns the archive that holds what the Package was made from.
func codeOf(pkg *fv1.Package) *fv1.Archive {
	if pkg.Spec.Source.IsEmpty() {
		return &pkg.Spec.Deployment
	}
	return &pkg.Spec.Source
}

// MoveLargeCode uploads the code of a new Package if it is over the limit of a literal, and puts its URL in its place.
// If the Package is never created, the storage service prunes the upload.
func (c *Client) MoveLargeCode(ctx context.Context, pkg *fv1.Package) error {
	code := codeOf(pkg)
	size := int64(len(code.Literal))
	if size < fv1.ArchiveLiteralSizeLimit {
		return nil
	}
	client := c.storageFor(pkg)
	id, err := client.UploadReader(ctx, "source", bytes.NewReader(code.Literal), size, nil)
	if err != nil {
		return uploadError(err)
	}
	sum := sha256.Sum256(code.Literal)
	*code = fv1.Archive{
		Type: fv1.ArchiveTypeUrl, URL: client.GetUrl(id),
		Checksum: fv1.Checksum{Type: fv1.ChecksumTypeSHA256, Sum: hex.EncodeToString(sum[:])},
	}
	return nil
}

// storedID is empty unless the storage service has the archive. Only the id of a URL is used, so no URL can send the
// console elsewhere.
func storedID(archive fv1.Archive) string {
	location, err := url.Parse(archive.URL)
	if err != nil || len(archive.Literal) > 0 || !strings.HasSuffix(location.Path, "/v1/archive") {
		return ""
	}
	return location.Query().Get("id")
}

// ReadCode returns what the Package was made from. It returns nothing if that is too large, or stored outside Fission.
func (c *Client) ReadCode(ctx context.Context, pkg *fv1.Package) ([]byte, error) {
	code := codeOf(pkg)
	id := storedID(*code)
	if id == "" {
		return code.Literal, nil
	}
	response, err := c.storageFor(pkg).GetFile(ctx, id)
	if err != nil {
		return nil, problem.Unreachable(storageService, err)
	}
	defer func() { _ = response.Body.Close() }()
	if err := downloadError(response); err != nil || response.ContentLength > maxRead {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, maxRead))
	if err != nil {
		return nil, problem.Unreachable(storageService, err)
	}
	return content, nil
}

// CheckArchives returns [ErrNoArchive] if the storage service says so of the Package's source or its build, and
// downloads nothing. It ignores any other failure, since its caller can do without the service.
func (c *Client) CheckArchives(ctx context.Context, pkg *fv1.Package) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	for _, id := range []string{storedID(pkg.Spec.Source), storedID(pkg.Spec.Deployment)} {
		if id == "" {
			continue
		}
		if response, err := c.storageFor(pkg).Info(ctx, id); err == nil {
			_ = response.Body.Close()
			if response.StatusCode == http.StatusNotFound {
				return ErrNoArchive
			}
		}
	}
	return nil
}
