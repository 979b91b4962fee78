// Package archive reads the zips that users upload, and writes the clean ones that Fission gets.
package archive

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"
)

// File is a regular file or a symbolic link. Its name is a clean, relative path with forward slashes.
type File struct {
	Name       string
	Content    []byte
	Executable bool
	// Link says that Content is the target of a symbolic link.
	Link bool
}

// ErrTooLarge is wrapped by the error for an archive that is over a limit on size.
var ErrTooLarge = errors.New("the archive is too large")

func (f File) mode() fs.FileMode {
	switch {
	case f.Link:
		return fs.ModeSymlink | 0o777
	case f.Executable:
		return 0o755
	default:
		return 0o644
	}
}

var errNoFiles = errors.New("the zip holds no files")

// Pack zips the files so that any user can read them. The same files, in any order, give the same bytes.
func Pack(files []File) ([]byte, error) {
	if len(files) == 0 {
		return nil, errNoFiles
	}
	var zipped bytes.Buffer
	writer := zip.NewWriter(&zipped)
	taken := tree{}
	for _, file := range slices.SortedFunc(slices.Values(files), byName) {
		if !fs.ValidPath(file.Name) || file.Name == "." {
			return nil, fmt.Errorf("%q is not a clean, relative path", file.Name)
		}
		if err := taken.add(file.Name, false); err != nil {
			return nil, err
		}
		header := &zip.FileHeader{Name: file.Name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(file.mode())
		entry, err := writer.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(file.Content)
		}
		if err != nil {
			return nil, fmt.Errorf("packing %q: %w", file.Name, err)
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return zipped.Bytes(), nil
}

func byName(a, b File) int { return strings.Compare(a.Name, b.Name) }
