package archive

import (
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strings"
)

// Zip is a clean zip, which any agent can unpack. Its [io.ReaderAt] gives its bytes. It is safe for concurrent use.
type Zip struct {
	io.ReaderAt
	size   int64
	digest string
	// entries are in order of name.
	entries []Entry
}

// Size is that of the zip itself.
func (z *Zip) Size() int64 { return z.size }

// Digest identifies the files' names, modes and content, in hex. It does not depend on how they were zipped.
func (z *Zip) Digest() string { return z.digest }

// Entries gives the files and links in order of name. A clean zip has no entry for a folder.
func (z *Zip) Entries() iter.Seq[Entry] { return slices.Values(z.entries) }

// Names are those of the [Zip.Entries].
func (z *Zip) Names() []string {
	names := make([]string, len(z.entries))
	for i, entry := range z.entries {
		names[i] = entry.Name
	}
	return names
}

// Open returns a file's content or a link's target. If there is none of that name, its error wraps [fs.ErrNotExist].
func (z *Zip) Open(name string) (io.ReadCloser, error) {
	i, found := search(z.entries, name)
	if !found {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return io.NopCloser(new(inflater).open(z, z.entries[i])), nil
}

// Files returns all entries, of which it reads those that are wanted into memory. The others are [File.Unread].
func (z *Zip) Files(wanted func(Entry) bool) ([]File, error) {
	var reader inflater
	files := make([]File, len(z.entries))
	for i, entry := range z.entries {
		files[i] = File{Name: entry.Name, Executable: entry.Executable, Link: entry.Link, Unread: !wanted(entry), Dependency: entry.Dependency}
		if files[i].Unread {
			continue
		}
		files[i].Content = make([]byte, entry.Size)
		if _, err := io.ReadFull(reader.open(z, entry), files[i].Content); err != nil {
			return nil, fmt.Errorf("reading %q: %w", entry.Name, err)
		}
	}
	return files, nil
}

func sortByName(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
}

// search takes entries that are in order of name.
func search(entries []Entry, name string) (int, bool) {
	return slices.BinarySearchFunc(entries, name, func(entry Entry, name string) int { return strings.Compare(entry.Name, name) })
}
