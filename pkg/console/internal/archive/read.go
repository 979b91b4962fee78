package archive

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	agenttree "github.com/fission-mt/fission-mt/internal/agent/tree"
)

const (
	maxEntries       = 5000
	encryptedFlag    = 0x1
	localHeaderBytes = 30
)

// entry is a file to unpack, under its clean name.
type entry struct {
	*zip.File
	name  string
	start int64
}

// Read unpacks a zip that is at most limit bytes, packed and unpacked, and sorts its files by name.
// It keeps an enclosing folder, which the runtimes look into. Every error is the uploader's to fix.
func Read(zipped []byte, limit int64) ([]File, error) {
	if int64(len(zipped)) > limit {
		return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	}
	reader, err := open(zipped)
	if err != nil {
		return nil, err
	}
	entries, err := list(reader)
	if err != nil {
		return nil, err
	}
	if err := checkOverlap(entries); err != nil {
		return nil, err
	}

	tooLarge := fmt.Errorf("%w: it unpacks to more than the limit of %d bytes", ErrTooLarge, limit)
	files := make([]File, 0, len(entries))
	room := uint64(limit)
	for _, entry := range entries {
		if entry.UncompressedSize64 > room {
			return nil, tooLarge
		}
		content, err := entry.unpack()
		if err != nil {
			return nil, fmt.Errorf("%q is damaged: its data does not match its size or checksum (%w); zip the files again", entry.name, err)
		}
		// Text may grow or shrink on its way to UTF-8.
		size := max(entry.UncompressedSize64, uint64(len(content)))
		if size > room {
			return nil, tooLarge
		}
		room -= size
		files = append(files, File{Name: entry.name, Content: content, Executable: entry.Mode()&0o111 != 0, Link: entry.isLink()})
	}
	if err := checkLinks(files); err != nil {
		return nil, err
	}
	slices.SortFunc(files, byName)
	return files, nil
}

// checkLinks refuses those that the agent would, which are the ones that lead out of the package.
func checkLinks(files []File) error {
	entries := make([]agenttree.Entry, len(files))
	for i, file := range files {
		entries[i] = agenttree.Entry{Name: file.Name, Mode: file.mode()}
		if file.Link {
			entries[i].Target = string(file.Content)
		}
	}
	return agenttree.CheckShape(entries)
}

func (e entry) isLink() bool { return e.Mode().Type() == fs.ModeSymlink }

func open(zipped []byte) (*zip.Reader, error) {
	if len(zipped) == 0 {
		return nil, errors.New("the archive is empty (0 bytes)")
	}
	if format := otherFormat(zipped); format != "" {
		return nil, fmt.Errorf("the archive is a %s file, not a zip; pack the files as a zip", format)
	}
	reader, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	switch {
	case err == nil, errors.Is(err, zip.ErrInsecurePath): // cleanName says which path.
		return reader, nil
	case bytes.HasPrefix(zipped, []byte("PK")):
		return nil, errors.New("the zip is truncated, damaged or one part of several: its list of files cannot be read")
	default:
		return nil, errors.New("the archive is not a zip; pack the files as a zip")
	}
}

func otherFormat(data []byte) string {
	for _, format := range []struct {
		name, magic string
		offset      int
	}{
		{"", "PK\x03\x04", 0},
		{"gzip (tar.gz)", "\x1f\x8b", 0},
		{"RAR", "Rar!\x1a\x07", 0},
		{"7z", "7z\xbc\xaf\x27\x1c", 0},
		{"xz (tar.xz)", "\xfd7zXZ\x00", 0},
		{"bzip2 (tar.bz2)", "BZh", 0},
		{"Zstandard (tar.zst)", "\x28\xb5\x2f\xfd", 0},
		{"tar", "ustar", 257},
	} {
		if len(data) > format.offset && bytes.HasPrefix(data[format.offset:], []byte(format.magic)) {
			return format.name
		}
	}
	return ""
}

// list checks every header before anything is unpacked.
func list(reader *zip.Reader) ([]entry, error) {
	if len(reader.File) > maxEntries {
		return nil, fmt.Errorf("%w: it has %d entries, and the limit is %d", ErrTooLarge, len(reader.File), maxEntries)
	}
	var entries []entry
	taken := tree{}
	for _, file := range reader.File {
		name, err := cleanName(&file.FileHeader)
		if err != nil {
			return nil, err
		}
		if isClutter(name) {
			continue
		}
		folder := file.UncompressedSize64 == 0 && (file.Mode().IsDir() || strings.HasSuffix(file.Name, `\`))
		if err := taken.add(name, folder); err != nil {
			return nil, err
		}
		if folder {
			continue
		}
		if err := checkReadable(name, &file.FileHeader); err != nil {
			return nil, err
		}
		start, err := file.DataOffset()
		if err != nil {
			return nil, fmt.Errorf("the zip is damaged: the data of %q is missing", name)
		}
		entries = append(entries, entry{File: file, name: name, start: start})
	}
	if len(entries) == 0 {
		return nil, errNoFiles
	}
	return entries, nil
}

func checkReadable(name string, header *zip.FileHeader) error {
	switch {
	case !header.Mode().IsRegular() && header.Mode().Type() != fs.ModeSymlink:
		return fmt.Errorf("%q is a device or another special file; only files and links are allowed", name)
	case header.Flags&encryptedFlag != 0:
		return fmt.Errorf("%q is encrypted; zip the files without a password", name)
	case header.Method != zip.Store && header.Method != zip.Deflate:
		known := map[uint16]string{9: "Deflate64", 12: "BZip2", 14: "LZMA", 93: "Zstandard", 95: "XZ", 98: "PPMd"}
		method := cmp.Or(known[header.Method], fmt.Sprint("number ", header.Method))
		return fmt.Errorf("%q uses the unsupported compression method %s; zip the files with Deflate", name, method)
	}
	return nil
}

// checkOverlap ensures that no byte is inflated twice, which bounds the time that unpacking takes.
func checkOverlap(entries []entry) error {
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.start, b.start) })
	for i, next := range entries[1:] {
		previous := entries[i]
		if room := next.start - localHeaderBytes - previous.start; room < 0 || previous.CompressedSize64 > uint64(room) {
			return fmt.Errorf("the zip is damaged: the data of %q and %q overlap", previous.name, next.name)
		}
	}
	return nil
}

func (e entry) unpack() ([]byte, error) {
	reader, err := e.Open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	// The reader fails as soon as it passes the size in the header.
	content, err := io.ReadAll(reader)
	if err != nil || e.isLink() || !isSource(e.name) {
		return content, err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return content, err
}

func isSource(name string) bool {
	switch path.Ext(name) {
	case ".py", ".js", ".mjs", ".cjs", ".go", ".php", ".rb", ".json":
		return true
	}
	return path.Base(name) == "go.mod"
}
