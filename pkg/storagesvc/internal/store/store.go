// Package store keeps archives on a volume or in an S3 bucket, under the ids that stock Fission gives them.
package store

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
)

// tenantDir holds a directory for each namespace that has archives of its own.
const tenantDir = "_tenant_"

// Store is a place for archives. An id that names no archive, however odd, gives [io/fs.ErrNotExist].
type Store interface {
	// Stage begins an upload.
	Stage() (Upload, error)
	// Stat returns the archive under its canonical id.
	Stat(ctx context.Context, id string) (Archive, error)
	Open(ctx context.Context, id string) (io.ReadSeekCloser, error)
	// Delete removes the archive for good, with its marks.
	Delete(ctx context.Context, archive Archive) error
	List(ctx context.Context) ([]Archive, error)
	// ListOf returns the archives that are scoped to the namespace.
	ListOf(ctx context.Context, namespace string) ([]Archive, error)

	// Marks, Mark and Unmark take the zero Archive for the store as a whole. Mark and Unmark can be repeated.
	Marks(ctx context.Context, archive Archive) ([]Mark, error)
	Mark(ctx context.Context, archive Archive, mark Mark) error
	Unmark(ctx context.Context, archive Archive, mark Mark) error

	// Space is the room for archives, and StagingSpace that for uploads under way.
	Space() (Space, error)
	StagingSpace() (Space, error)
}

// Upload is an archive that nobody can see yet. It must be closed, committed or not.
type Upload interface {
	io.WriteCloser
	// Commit makes it appear, whole and marked, among the namespace's archives, or as an unscoped one if that is empty.
	Commit(ctx context.Context, namespace string, marks ...Mark) (Archive, error)
}

// Archive describes a stored archive.
type Archive struct {
	ID       string
	Size     int64
	Modified time.Time
	Marks    []Mark
}

// Name is the random part of the id, which tells the archive from all others.
func (a Archive) Name() string { return path.Base(a.ID) }

// Namespace is the name that the archive is scoped to, or empty for an unscoped archive.
func (a Archive) Namespace() string {
	segments := strings.Split(a.ID, "/")
	if i := slices.Index(segments, tenantDir); i >= 0 && i+1 < len(segments) {
		return segments[i+1]
	}
	return ""
}

func totalSize(archives []Archive) (total int64) {
	for _, archive := range archives {
		total += archive.Size
	}
	return total
}

func markAll(ctx context.Context, store Store, archive Archive) error {
	for _, mark := range archive.Marks {
		if err := store.Mark(ctx, archive, mark); err != nil {
			return err
		}
	}
	return nil
}

func newName(namespace string) string {
	if namespace == "" {
		return string(uuid.NewUUID())
	}
	return path.Join(tenantDir, namespace, string(uuid.NewUUID()))
}
