package archive

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/internal/agent/ziparchive"
)

const (
	// maxEntries counts files, links and folders, also those that only a path implies.
	maxEntries = 60_000
	// maxDirectoryBytes bounds a zip's list of its entries. It has room for paths of 120 bytes on average.
	maxDirectoryBytes = 12 << 20

	localHeaderBytes = 30
	// headBytes reach the mark of every format that is told from a zip.
	headBytes = 512
)

var errNoFiles = errors.New("the zip holds no files")

func unpacksTooLarge(limit int64) error {
	return fmt.Errorf("%w: it unpacks to more than the limit of %d bytes", ErrTooLarge, limit)
}

// Cost is about how many bytes of memory a zip takes.
type Cost struct {
	// Working is for [Clean] while it runs, and Kept for its result.
	Working, Kept int64
}

// CostOf reads only the end of the zip. It refuses one whose list of files is over a limit.
func CostOf(source io.ReaderAt, size int64) (Cost, error) {
	// These were measured on zips of many small files.
	const buffers, workingPerEntry, workingPerByte, keptPerEntry = 512 << 10, 400, 2, 64
	stated, err := statedDirectory(source, size)
	entries, directory := int64(stated.Entries), int64(stated.Bytes)
	return Cost{Working: buffers + entries*workingPerEntry + directory*workingPerByte, Kept: entries*keptPerEntry + directory}, err
}

func statedDirectory(source io.ReaderAt, size int64) (ziparchive.Directory, error) {
	switch stated := ziparchive.StatedDirectory(source, size); {
	case stated.Entries > maxEntries:
		return stated, fmt.Errorf("%w: it has %d entries, and the limit is %d", ErrTooLarge, stated.Entries, maxEntries)
	case stated.Bytes > maxDirectoryBytes:
		return stated, fmt.Errorf("%w: its list of files is longer than the limit of %d bytes", ErrTooLarge, maxDirectoryBytes)
	default:
		return stated, nil
	}
}

// open loads no more of the list of files than the zip states, so that its [Cost] holds.
func open(source io.ReaderAt, size int64) (*zip.Reader, error) {
	if size == 0 {
		return nil, errors.New("the archive is empty (0 bytes)")
	}
	head := make([]byte, min(size, headBytes))
	if _, err := io.ReadFull(io.NewSectionReader(source, 0, size), head); err != nil {
		return nil, err
	}
	if format := otherFormat(head); format != "" {
		return nil, fmt.Errorf("the archive is a %s file, not a zip; pack the files as a zip", format)
	}
	stated, err := statedDirectory(source, size)
	if err != nil {
		return nil, err
	}
	reader, err := ziparchive.Open(source, size, stated)
	switch {
	case err == nil:
		return reader, nil
	case bytes.HasPrefix(head, []byte("PK")):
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
func list(source io.ReaderAt, size, maxUnpacked int64) ([]Entry, error) {
	reader, err := open(source, size)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(reader.File))
	taken := tree{}
	room := uint64(maxUnpacked)
	for i, file := range reader.File {
		// The directory shrinks while the entries grow, so the two do not add up.
		reader.File[i] = nil
		name, err := cleanName(ziparchive.UnicodeName(&file.FileHeader))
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
		if file.UncompressedSize64 > room {
			return nil, unpacksTooLarge(maxUnpacked)
		}
		room -= file.UncompressedSize64
		entry, err := entryOf(name, file, size)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return nil, errNoFiles
	}
	return entries, nil
}

func entryOf(name string, file *zip.File, zipSize int64) (Entry, error) {
	if err := checkReadable(name, &file.FileHeader); err != nil {
		return Entry{}, err
	}
	start, err := file.DataOffset()
	if err != nil || start > zipSize || file.CompressedSize64 > uint64(zipSize-start) {
		return Entry{}, fmt.Errorf("the zip is damaged: the data of %q is missing", name)
	}
	link := file.Mode().Type() == fs.ModeSymlink
	return Entry{
		Name: name, Size: int64(file.UncompressedSize64), Executable: link || file.Mode()&0o111 != 0, Link: link,
		method: file.Method, checksum: file.CRC32, start: start, length: int64(file.CompressedSize64),
	}, nil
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

func sortByStart(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.start, b.start) })
}

// checkOverlap ensures that no byte is inflated for two entries, which bounds the time that unpacking takes. The
// entries are in order of their start.
func checkOverlap(entries []Entry) error {
	for i, next := range entries[1:] {
		if previous := entries[i]; previous.start+previous.length+localHeaderBytes > next.start {
			return fmt.Errorf("the zip is damaged: the data of %q and %q overlap", previous.Name, next.Name)
		}
	}
	return nil
}
