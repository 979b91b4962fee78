package exportfile

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
)

var (
	errForeign   = errors.New("it is not an export of a tenant; `fission-migrate export` writes those")
	errTruncated = errors.New("it is truncated, or its end is damaged")
)

// File is an export that has been checked. Its archives stay on the disk.
type File struct {
	Manifest Manifest
	// ID is the manifest's checksum, and so stands for the whole content.
	ID string
	// Objects are valid and portable, and each comes after the kinds that it refers to.
	Objects []tenant.Object
	// Archives are by the URL that the Packages have.
	Archives map[string]*io.SectionReader

	file *os.File
	// unread are the entries of the zip that the manifest has not named yet.
	unread map[string]*zip.File
}

// Open reads the whole file, and refuses it unless all of it is sound. The caller must close it.
func Open(ctx context.Context, path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, Archives: map[string]*io.SectionReader{}, unread: map[string]*zip.File{}}
	if err := f.read(ctx); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("cannot import %s: %w", path, err)
	}
	return f, nil
}

// Close ends the use of the archives.
func (f *File) Close() error { return f.file.Close() }

func (f *File) read(ctx context.Context) error {
	if err := f.readDirectory(); err != nil {
		return err
	}
	if err := f.readManifest(); err != nil {
		return err
	}
	if err := f.readObjects(); err != nil {
		return err
	}
	for _, archive := range f.Manifest.Archives {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		content, err := f.verified(archive.Entry)
		if err != nil {
			return err
		}
		f.Archives[archive.URL] = content
	}
	if len(f.unread) > 0 {
		return fmt.Errorf("it has the entry %.200q, which its manifest does not list", slices.Sorted(maps.Keys(f.unread))[0])
	}
	return nil
}

func (f *File) readDirectory() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	directory, err := zip.NewReader(f.file, info.Size())
	// In a truncated file, the directory that is found may be that of one of the tenant's own zips.
	if err != nil || !slices.ContainsFunc(directory.File, func(entry *zip.File) bool { return entry.Name == manifestName }) {
		return f.whyNoManifest()
	}
	room := uint64(info.Size())
	for _, entry := range directory.File {
		// Entries that overlap would make a small file take any amount of memory, time and storage.
		if f.unread[entry.Name] != nil || entry.CompressedSize64 > room {
			return fmt.Errorf("it is damaged: the entry %.200q repeats or overlaps another", entry.Name)
		}
		room -= entry.CompressedSize64
		f.unread[entry.Name] = entry
	}
	return nil
}

// whyNoManifest goes by the name of the first entry, which follows a zip's first 30 bytes.
func (f *File) whyNoManifest() error {
	name := make([]byte, len(objectsDir))
	if _, err := f.file.ReadAt(name, 30); err == nil && string(name) == objectsDir {
		return errTruncated
	}
	return errForeign
}

func (f *File) readManifest() error {
	entry := f.unread[manifestName]
	delete(f.unread, manifestName)
	if entry.UncompressedSize64 > maxManifestBytes {
		return fmt.Errorf("its manifest is larger than the limit of %d MiB", maxManifestBytes>>20)
	}
	content, err := readChecked(entry)
	if err != nil {
		return fmt.Errorf("it is damaged: %s: %w", manifestName, err)
	}
	// These three keep their meaning in every format.
	var head struct {
		Type, Program string
		Format        int
	}
	switch {
	case json.Unmarshal(content, &head) != nil || head.Type != fileType || head.Format < 1:
		return f.whyNoManifest()
	case head.Format > format:
		return fmt.Errorf("it has format %d, and this program reads up to format %d; use the one that wrote it, %.100q, or a later one", head.Format, format, head.Program)
	}
	if err := json.Unmarshal(content, &f.Manifest); err != nil {
		return fmt.Errorf("it is damaged: %s: %w", manifestName, err)
	}
	sum := sha256.Sum256(content)
	f.ID = hex.EncodeToString(sum[:])
	return f.Manifest.Tenant.Validate()
}

// readChecked goes by the zip's own checksum, which is all that the manifest has.
func readChecked(entry *zip.File) ([]byte, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func (f *File) readObjects() error {
	seen := sets.New[tenant.ID]()
	for _, entry := range f.Manifest.Objects {
		if entry.Size > maxObjectBytes {
			return fmt.Errorf("the entry %.200q is larger than the limit of %d MiB for an object", entry.Name, maxObjectBytes>>20)
		}
		content, err := f.verified(entry)
		if err != nil {
			return err
		}
		object, err := decode(content, f.Manifest.Tenant.Name)
		if err != nil {
			return fmt.Errorf("the entry %.200q: %w", entry.Name, err)
		}
		if seen.Has(tenant.IDOf(object)) {
			return fmt.Errorf("it has %s twice", tenant.IDOf(object))
		}
		seen.Insert(tenant.IDOf(object))
		f.Objects = append(f.Objects, object)
	}
	slices.SortStableFunc(f.Objects, func(a, b tenant.Object) int {
		return slices.Index(tenant.Kinds, tenant.KindOf(a)) - slices.Index(tenant.Kinds, tenant.KindOf(b))
	})
	return nil
}

func decode(content io.Reader, namespace string) (tenant.Object, error) {
	text, err := io.ReadAll(content)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	if object.UnmarshalJSON(text) != nil {
		// The decoder's error would quote the entry, which may be a Secret.
		return nil, errors.New("it is not a Kubernetes object in JSON")
	}
	if err := tenant.Validate(object, namespace); err != nil {
		return nil, err
	}
	return tenant.Portable(object), nil
}

// verified returns the content of an entry, once that has matched its checksum.
func (f *File) verified(listed Entry) (*io.SectionReader, error) {
	entry := f.unread[listed.Name]
	delete(f.unread, listed.Name)
	switch {
	case entry == nil:
		return nil, fmt.Errorf("it is damaged: the entry %.200q is missing", listed.Name)
	case entry.Method != zip.Store:
		return nil, errors.New("it has been packed anew with compression; import the file as the export wrote it")
	}
	offset, err := entry.DataOffset()
	if err != nil {
		return nil, fmt.Errorf("it is damaged: the entry %.200q: %w", listed.Name, err)
	}
	section := func() *io.SectionReader { return io.NewSectionReader(f.file, offset, int64(entry.CompressedSize64)) }
	digest := sha256.New()
	size, err := io.Copy(digest, section())
	if err != nil {
		return nil, err
	}
	if size != listed.Size || !strings.EqualFold(hex.EncodeToString(digest.Sum(nil)), listed.SHA256) {
		return nil, fmt.Errorf("it is damaged: the entry %.200q does not match its checksum", listed.Name)
	}
	return section(), nil
}
