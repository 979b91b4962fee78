package exportfile

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
	"github.com/fission-mt/fission-mt/internal/version"
)

// Writer streams to a temporary file, which only its owner can read. That gets its name once it is complete.
type Writer struct {
	Manifest Manifest

	path string
	file *os.File
	zip  *zip.Writer
}

// Create refuses a path that exists, since that may be the only copy of another tenant. The caller must call [Writer.Discard].
func Create(path string, t tenant.Tenant) (*Writer, error) {
	if _, err := os.Lstat(path); err == nil {
		return nil, fmt.Errorf("%s exists; remove it, or name another file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".partial-*")
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	manifest := Manifest{Type: fileType, Format: format, Program: version.String(), ExportedAt: time.Now().UTC(), Tenant: t}
	return &Writer{Manifest: manifest, path: path, file: file, zip: zip.NewWriter(file)}, nil
}

// AddObject takes an object of a kind that moves.
func (w *Writer) AddObject(object tenant.Object) error {
	name := path.Join(objectsDir, tenant.KindOf(object).Resource.Resource, object.GetName()+".json")
	entry, err := w.addJSON(name, object.Object)
	w.Manifest.Objects = append(w.Manifest.Objects, entry)
	return err
}

// AddArchive takes what Packages find at the URL.
func (w *Writer) AddArchive(url string, content io.Reader) error {
	entry, err := w.add("archives/"+strconv.Itoa(len(w.Manifest.Archives)+1), content)
	w.Manifest.Archives = append(w.Manifest.Archives, Archive{Entry: entry, URL: url})
	return err
}

func (w *Writer) addJSON(name string, value any) (Entry, error) {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return Entry{}, err
	}
	return w.add(name, &content)
}

func (w *Writer) add(name string, content io.Reader) (Entry, error) {
	header := &zip.FileHeader{Name: name, Method: zip.Store, Modified: w.Manifest.ExportedAt}
	header.SetMode(0o600)
	to, err := w.zip.CreateHeader(header)
	if err != nil {
		return Entry{}, err
	}
	digest := sha256.New()
	size, err := io.Copy(io.MultiWriter(to, digest), content)
	return Entry{Name: name, Size: size, SHA256: hex.EncodeToString(digest.Sum(nil))}, err
}

// Commit completes the file, and gives it its name once it is on the disk.
func (w *Writer) Commit() error {
	if _, err := w.addJSON(manifestName, w.Manifest); err != nil {
		return err
	}
	for _, step := range []func() error{w.zip.Close, w.file.Sync, w.file.Close} {
		if err := step(); err != nil {
			return err
		}
	}
	return os.Rename(w.file.Name(), w.path)
}

// Discard removes a file that was not committed.
func (w *Writer) Discard() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}
