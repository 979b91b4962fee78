package codestore

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	// maxRead bounds what is read into memory of an archive, which an operator's CLI may have stored.
	maxRead      = 8 << 20
	checkTimeout = 5 * time.Second
)

// Open returns what the Package was made from, which can be read until ctx ends. The size is negative if the storage
// service states none. Its errors are problems, and one of them is [ErrNoArchive].
func (c *Client) Open(ctx context.Context, pkg *fv1.Package) (content io.ReadCloser, size int64, err error) {
	code := objects.SourceOf(pkg)
	if len(code.Literal) > 0 {
		return io.NopCloser(bytes.NewReader(code.Literal)), int64(len(code.Literal)), nil
	}
	id := storedID(code)
	if id == "" {
		return nil, 0, errElsewhere
	}
	response, err := c.ask(ctx, pkg.Namespace, http.MethodGet, archivePath, id)
	if err != nil {
		return nil, 0, err
	}
	return response.Body, response.ContentLength, nil
}

// ReadCode is [Client.Open] into memory. It returns nothing if the code is too large, or stored outside Fission.
func (c *Client) ReadCode(ctx context.Context, pkg *fv1.Package) ([]byte, error) {
	if code := objects.SourceOf(pkg); storedID(code) == "" {
		return code.Literal, nil
	}
	stream, size, err := c.Open(ctx, pkg)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if size > maxRead {
		return nil, nil
	}
	content, err := io.ReadAll(io.LimitReader(stream, maxRead+1))
	if err != nil {
		return nil, problem.Unreachable(storageService, err)
	} else if len(content) > maxRead {
		return nil, nil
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
		response, err := c.ask(ctx, pkg.Namespace, http.MethodHead, archivePath, id)
		if err == nil {
			_ = response.Body.Close()
		} else if errors.Is(err, ErrNoArchive) {
			return err
		}
	}
	return nil
}
