package archive

import (
	"archive/zip"
	"bufio"
	"compress/flate"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"unicode/utf8"
)

// Fields of a zip's headers (APPNOTE 4.4.3, 4.4.4 and 4.4.6).
const (
	deflateVersion = 20
	encryptedFlag  = 0x1
	utf8Flag       = 0x800
	// fixedDate is 1 January 2000.
	fixedDate = (2000-1980)<<9 | 1<<5 | 1
)

// Entry is a file or a symbolic link in a zip. It takes a fraction of the memory of a [zip.File].
type Entry struct {
	// Name is a clean, relative path with forward slashes.
	Name string
	// Size is unpacked.
	Size       int64
	Executable bool
	Link       bool
	// Dependency says that a package manager installed it.
	Dependency bool

	method   uint16
	checksum uint32
	// start and length locate its packed data.
	start, length int64
}

// mode lets any user read it.
func (e Entry) mode() fs.FileMode {
	switch {
	case e.Link:
		return fs.ModeSymlink | 0o777
	case e.Executable:
		return 0o755
	default:
		return 0o644
	}
}

// header says nothing of the time, the owner or the tool that made the file.
func (e Entry) header(method uint16) *zip.FileHeader {
	header := &zip.FileHeader{Name: e.Name, Method: method, CreatorVersion: deflateVersion, ReaderVersion: deflateVersion}
	header.ModifiedDate = fixedDate //nolint:staticcheck // CreateRaw ignores its successor.
	if utf8.RuneCountInString(e.Name) < len(e.Name) {
		header.Flags = utf8Flag
	}
	header.SetMode(e.mode())
	return header
}

func (e Entry) packedIn(zipped io.ReaderAt) io.Reader {
	return io.NewSectionReader(zipped, e.start, e.length)
}

// inflater reads one entry after another with the same buffers.
type inflater struct {
	packed *bufio.Reader
	flate  io.Reader
}

// open returns the entry's content, which can be read until the next call. The reader fails as soon as it passes the
// stated size, and at the end if that or the checksum is wrong.
func (i *inflater) open(zipped io.ReaderAt, e Entry) io.Reader {
	if e.method == zip.Store {
		return &checkedReader{from: e.packedIn(zipped), left: e.Size, want: e.checksum}
	}
	if i.packed == nil {
		i.packed = bufio.NewReaderSize(nil, copyBuffer)
	}
	i.packed.Reset(e.packedIn(zipped))
	if used, ok := i.flate.(flate.Resetter); !ok || used.Reset(i.packed, nil) != nil {
		i.flate = flate.NewReader(i.packed)
	}
	return &checkedReader{from: i.flate, left: e.Size, want: e.checksum}
}

type checkedReader struct {
	from      io.Reader
	left      int64
	sum, want uint32
}

func (r *checkedReader) Read(buffer []byte) (int, error) {
	n, err := r.from.Read(buffer)
	r.left -= int64(n)
	r.sum = crc32.Update(r.sum, crc32.IEEETable, buffer[:n])
	switch ended := errors.Is(err, io.EOF); {
	case r.left < 0, ended && r.left > 0:
		return 0, zip.ErrFormat
	case ended && r.sum != r.want:
		return 0, zip.ErrChecksum
	default:
		return n, err
	}
}
