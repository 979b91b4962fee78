package codestore

import (
	"context"
	"errors"
	"io"
	"net/http"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/internal/agent/transfer"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// maxLiteral keeps Packages small, since several roles cache each of them, and a function keeps many.
const maxLiteral = 64 << 10

// Put returns the archive for a Package: the content itself if it is small, and otherwise its URL in the storage service.
// If no Package comes to name that, the service prunes it.
func (c *Client) Put(ctx context.Context, namespace string, content io.ReaderAt, size int64) (fv1.Archive, error) {
	if size < maxLiteral {
		literal := make([]byte, size)
		_, err := io.ReadFull(io.NewSectionReader(content, 0, size), literal)
		return fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: literal}, err
	}
	c.init()
	release, err := c.uploads.Acquire(ctx, namespace)
	if err != nil {
		return fv1.Archive{}, problem.Unreachable(storageService, err)
	}
	defer release()
	upload, err := transfer.NewUpload(ctx, c.URL, content, size)
	if err != nil {
		return fv1.Archive{}, err
	}
	response, err := c.send(ctx, namespace, upload.Request, upload.BodyDigest)
	if err != nil {
		return fv1.Archive{}, err
	}
	defer response.Body.Close()
	location, err := upload.StoredURL(response.Body)
	if err != nil {
		return fv1.Archive{}, problem.Unreachable(storageService, err)
	}
	return fv1.Archive{Type: fv1.ArchiveTypeUrl, URL: location, Checksum: fv1.Checksum{Type: fv1.ChecksumTypeSHA256, Sum: upload.SHA256}}, nil
}

// SetAside takes archives out of the tenant's quota at once, without waiting for the storage service to prune them.
// One comes back if it is read or referred to again. Archives that the service does not have are passed over.
func (c *Client) SetAside(ctx context.Context, namespace string, archives ...fv1.Archive) error {
	var errs []error
	for _, archive := range archives {
		id := storedID(archive)
		if id == "" {
			continue
		}
		response, err := c.ask(ctx, namespace, http.MethodPost, archivePath+"/aside", id)
		if err == nil {
			_ = response.Body.Close()
		} else if !errors.Is(err, ErrNoArchive) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
