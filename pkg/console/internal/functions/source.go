package functions

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	storage "github.com/fission/fission/pkg/storagesvc/client"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// longestRead bounds what is read back of an archive, which an operator's CLI may have stored.
const longestRead = 8 << 20

// Source is one file of code, or a zip.
type Source struct {
	Content []byte
	// ArchiveName is set for a zip.
	ArchiveName string
}

func isZip(content []byte) bool { return bytes.HasPrefix(content, []byte("PK\x03\x04")) }

func (s *Store) storage(t *tenants.Tenant) storage.ClientInterface {
	return storage.MakeClientNS(s.settings.StorageURL, s.process.Master.Now().Current, t.Name)
}

// createPackage first makes the Environment, if that has no UID yet. It leaves the archive of a Package that it
// cannot make to the pruner.
func (c *change) createPackage(ctx context.Context, name string, env *fv1.Environment, source Source) error {
	if env.UID == "" {
		if err := create(ctx, c, c.fission.Environments(c.tenant.Name), c.environments, env); err != nil {
			return err
		}
	}
	archive, err := c.archive(ctx, source.Content)
	if err != nil {
		return err
	}
	pkg := &fv1.Package{ObjectMeta: c.meta(name)}
	pkg.Spec.Environment = fv1.EnvironmentReference{Namespace: c.tenant.Name, Name: env.Name}
	if env.Spec.Builder.Image != "" {
		pkg.Spec.Source = archive
	} else {
		pkg.Spec.Deployment = archive
	}
	made := map[string]*fv1.Package{}
	if err := create(ctx, c, c.fission.Packages(c.tenant.Name), made, pkg); err != nil {
		return err
	}
	c.packages[name] = &metav1.PartialObjectMetadata{ObjectMeta: made[name].ObjectMeta}
	return nil
}

func (c *change) archive(ctx context.Context, content []byte) (fv1.Archive, error) {
	size := int64(len(content))
	if size < fv1.ArchiveLiteralSizeLimit {
		return fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: content}, nil
	}
	client := c.storage(c.tenant)
	id, err := client.UploadReader(ctx, "source", bytes.NewReader(content), size, nil)
	if err != nil {
		// The client gives only the status line, which names the limit.
		if _, limit, full := strings.Cut(err.Error(), strconv.Itoa(http.StatusRequestEntityTooLarge)+" "); full && strings.Contains(limit, "limit") {
			return fv1.Archive{}, problem.New(http.StatusForbidden, "the quota of storage is used up: %s; the archives of deleted code are freed later", limit)
		}
		return fv1.Archive{}, problem.Unreachable("the storage service", err)
	}
	sum := sha256.Sum256(content)
	return fv1.Archive{
		Type: fv1.ArchiveTypeUrl, URL: client.GetUrl(id),
		Checksum: fv1.Checksum{Type: fv1.ChecksumTypeSHA256, Sum: hex.EncodeToString(sum[:])},
	}, nil
}

// readSource returns what the Package was made from, or nothing if that is kept elsewhere than with us.
func (s *Store) readSource(ctx context.Context, t *tenants.Tenant, pkg *fv1.Package) ([]byte, error) {
	archive := pkg.Spec.Source
	if archive.IsEmpty() {
		archive = pkg.Spec.Deployment
	}
	// Only the id is used, so no URL can send the console elsewhere.
	location, err := url.Parse(archive.URL)
	if err != nil || len(archive.Literal) > 0 || !location.Query().Has("id") {
		return archive.Literal, nil
	}
	response, err := s.storage(t).GetFile(ctx, location.Query().Get("id"))
	if err != nil {
		return nil, problem.Unreachable("the storage service", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotFound || response.ContentLength > longestRead {
		return nil, nil
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, longestRead))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("it answered %s", response.Status)
	}
	if err != nil {
		return nil, problem.Unreachable("the storage service", err)
	}
	return content, nil
}
