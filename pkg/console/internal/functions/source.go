package functions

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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

const (
	// longestRead bounds what is read back of an archive, which an operator's CLI may have stored.
	longestRead  = 8 << 20
	checkTimeout = 5 * time.Second
)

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
		return fv1.Archive{}, uploadError(err)
	}
	sum := sha256.Sum256(content)
	return fv1.Archive{
		Type: fv1.ArchiveTypeUrl, URL: client.GetUrl(id),
		Checksum: fv1.Checksum{Type: fv1.ChecksumTypeSHA256, Sum: hex.EncodeToString(sum[:])},
	}, nil
}

// storedID is empty unless the storage service keeps the archive. Only the id of a URL is used, so no URL can send
// the console elsewhere.
func storedID(archive fv1.Archive) string {
	location, err := url.Parse(archive.URL)
	if err != nil || len(archive.Literal) > 0 || !strings.HasSuffix(location.Path, "/v1/archive") {
		return ""
	}
	return location.Query().Get("id")
}

// readSource returns what the Package was made from, or nothing if that is kept elsewhere than with us.
func (s *Store) readSource(ctx context.Context, t *tenants.Tenant, pkg *fv1.Package) ([]byte, error) {
	archive := pkg.Spec.Source
	if archive.IsEmpty() {
		archive = pkg.Spec.Deployment
	}
	id := storedID(archive)
	if id == "" {
		return archive.Literal, nil
	}
	response, err := s.storage(t).GetFile(ctx, id)
	if err != nil {
		return nil, problem.Unreachable(storageService, err)
	}
	defer func() { _ = response.Body.Close() }()
	if err := downloadError(response); err != nil || response.ContentLength > longestRead {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, longestRead))
	if err != nil {
		return nil, problem.Unreachable(storageService, err)
	}
	return content, nil
}

// checkArchives returns errNoArchive if the storage service says so of the Package's source or its build, and downloads
// nothing. It passes over any other failure, since its caller can do without the service.
func (s *Store) checkArchives(ctx context.Context, t *tenants.Tenant, pkg *fv1.Package) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	for _, id := range []string{storedID(pkg.Spec.Source), storedID(pkg.Spec.Deployment)} {
		if id == "" {
			continue
		}
		if response, err := s.storage(t).Info(ctx, id); err == nil {
			_ = response.Body.Close()
			if response.StatusCode == http.StatusNotFound {
				return errNoArchive
			}
		}
	}
	return nil
}
