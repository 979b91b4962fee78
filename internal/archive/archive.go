// Package archive checks the zips that users upload, and writes the clean ones that Fission gets. Of a zip it holds
// only the list of files in memory. The console and its command-line client share it, so both give a zip the same digest.
package archive

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// File is a regular file or a symbolic link, in memory.
type File struct {
	// Name is a relative path with forward slashes.
	Name       string
	Content    []byte
	Executable bool
	// Link says that Content is the target of a symbolic link.
	Link bool
	// Unread says that Content was left in the zip.
	Unread bool
	// Dependency is as in [Entry].
	Dependency bool
}

// ErrTooLarge is wrapped by the error for an archive that is over a limit on size.
var ErrTooLarge = errors.New("the archive is too large")

// Read unpacks a small zip into memory, with the checks of [Clean], and sorts its files by name. The limit holds both
// packed and unpacked.
func Read(zipped []byte, limit int64) ([]File, error) {
	if int64(len(zipped)) > limit {
		return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	}
	clean, err := Clean(context.Background(), &memory{}, bytes.NewReader(zipped), int64(len(zipped)), limit)
	if err != nil {
		return nil, err
	}
	return clean.Files(func(Entry) bool { return true })
}

// FromFiles makes a zip in memory, as if the files had been uploaded. The same files, in any order, give the same bytes.
func FromFiles(files []File) (*Zip, error) {
	zipped, err := pack(files)
	if err != nil {
		return nil, err
	}
	return Clean(context.Background(), &memory{}, bytes.NewReader(zipped), int64(len(zipped)), math.MaxInt32)
}

// pack checks only what a zip could not hold.
func pack(files []File) ([]byte, error) {
	var zipped bytes.Buffer
	writer := zip.NewWriter(&zipped)
	for _, file := range slices.SortedFunc(slices.Values(files), func(a, b File) int { return strings.Compare(a.Name, b.Name) }) {
		if _, err := cleanName(file.Name); err != nil {
			return nil, err
		}
		if strings.HasSuffix(file.Name, "/") || strings.HasSuffix(file.Name, `\`) {
			return nil, fmt.Errorf("%q is the name of a folder; name a file in it", file.Name)
		}
		entry, err := writer.CreateHeader(Entry{Name: file.Name, Executable: file.Executable, Link: file.Link}.header(zip.Deflate))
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

// memory is the [Storage] of a small zip.
type memory struct{ bytes.Buffer }

func (m *memory) ReadAt(buffer []byte, offset int64) (int, error) {
	return bytes.NewReader(m.Bytes()).ReadAt(buffer, offset)
}
