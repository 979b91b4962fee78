package ziparchive

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
)

// maxDirectoryBytes bounds the central directory, which is a zip's list of its entries, and the only part that is held
// in memory.
const maxDirectoryBytes = 32 << 20

// The records at the end of a zip (APPNOTE 4.3.12 to 4.3.16).
const (
	headerSignature  = "PK\x01\x02"
	endSignature     = "PK\x05\x06"
	end64Signature   = "PK\x06\x06"
	locatorSignature = "PK\x06\x07"

	headerBytes  = 46
	endBytes     = 22
	end64Bytes   = 56
	locatorBytes = 20
	// tailBytes has room for the last two records and the longest comment.
	tailBytes = locatorBytes + endBytes + math.MaxUint16
)

// Directory is the size of a central directory.
type Directory struct{ Entries, Bytes uint64 }

func (limit Directory) tooManyEntries() error {
	return invalid("the zip has more entries than the limit of %d", limit.Entries)
}

func (limit Directory) tooLarge() error {
	return invalid("the zip's list of its files is larger than the limit of %s", failure.Size(int64(limit.Bytes)))
}

// agentLimit is what an agent unpacks.
var agentLimit = Directory{Entries: tree.MaxEntries, Bytes: maxDirectoryBytes}

// Open loads the central directory, if that is within the limit.
func Open(zipped io.ReaderAt, size int64, limit Directory) (*zip.Reader, error) {
	switch stated := StatedDirectory(zipped, size); {
	case stated.Entries > limit.Entries:
		return nil, limit.tooManyEntries()
	case stated.Bytes > limit.Bytes:
		return nil, limit.tooLarge()
	}

	// archive/zip reads headers for as long as it finds some, whatever the zip states. It reads the tail twice.
	const slack = 2 * tailBytes
	bounded := &directoryReader{ReaderAt: zipped, limit: limit, bytes: int(limit.Bytes) + slack, headers: int(limit.Entries) + slack/headerBytes}
	reader, err := zip.NewReader(bounded, size)
	bounded.loaded = true
	switch {
	case failure.IsTyped(err):
		return nil, err
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // The caller says which path.
		return nil, invalid("the zip is truncated, damaged or one part of several: its list of files cannot be read")
	case uint64(len(reader.File)) > limit.Entries:
		return nil, limit.tooManyEntries()
	}
	return reader, nil
}

// StatedDirectory returns what a zip's last records say of its directory, or zeros if it has none.
func StatedDirectory(zipped io.ReaderAt, size int64) Directory {
	order := binary.LittleEndian
	tail := make([]byte, min(size, tailBytes))
	if _, err := zipped.ReadAt(tail, size-int64(len(tail))); err != nil || len(tail) < endBytes {
		return Directory{}
	}
	end := bytes.LastIndex(tail[:len(tail)-endBytes+len(endSignature)], []byte(endSignature))
	if end < 0 {
		return Directory{}
	}
	if locator := end - locatorBytes; locator >= 0 && bytes.HasPrefix(tail[locator:], []byte(locatorSignature)) {
		end64 := make([]byte, end64Bytes)
		_, err := zipped.ReadAt(end64, int64(order.Uint64(tail[locator+8:])))
		if err == nil && bytes.HasPrefix(end64, []byte(end64Signature)) {
			return Directory{Entries: order.Uint64(end64[32:]), Bytes: order.Uint64(end64[40:])}
		}
	}
	return Directory{Entries: uint64(order.Uint16(tail[end+10:])), Bytes: uint64(order.Uint32(tail[end+12:]))}
}

// directoryReader fails once it has given more bytes or headers than a directory may have, until that is loaded.
type directoryReader struct {
	io.ReaderAt
	limit          Directory
	bytes, headers int
	loaded         bool
}

func (r *directoryReader) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(buffer, offset)
	if r.loaded {
		return n, err
	}
	r.bytes -= n
	r.headers -= bytes.Count(buffer[:n], []byte(headerSignature))
	switch {
	case r.bytes < 0:
		return 0, r.limit.tooLarge()
	case r.headers < 0:
		return 0, r.limit.tooManyEntries()
	}
	return n, err
}
