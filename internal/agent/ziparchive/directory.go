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

func tooManyEntries() error {
	return invalid("the zip has more entries than the limit of %d", tree.MaxEntries)
}

func directoryTooLarge() error {
	return invalid("the zip's list of its files is larger than the limit of %s", failure.Size(maxDirectoryBytes))
}

// open loads the central directory, if that is within the limits.
func open(zipped io.ReaderAt, size int64) (*zip.Reader, error) {
	entries, directoryBytes := statedDirectory(zipped, size)
	switch {
	case entries > tree.MaxEntries:
		return nil, tooManyEntries()
	case directoryBytes > maxDirectoryBytes:
		return nil, directoryTooLarge()
	}

	// archive/zip reads headers for as long as it finds some, whatever the zip states. It reads the tail twice.
	const slack = 2 * tailBytes
	bounded := &directoryReader{ReaderAt: zipped, bytes: maxDirectoryBytes + slack, headers: tree.MaxEntries + slack/headerBytes}
	reader, err := zip.NewReader(bounded, size)
	bounded.loaded = true
	switch {
	case failure.IsTyped(err):
		return nil, err
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // The tree's writer says which path.
		return nil, invalid("the zip is truncated, damaged or one part of several: its list of files cannot be read")
	case len(reader.File) > tree.MaxEntries:
		return nil, tooManyEntries()
	}
	return reader, nil
}

// statedDirectory returns what a zip's last records say of its directory, or zeros if it has none.
func statedDirectory(zipped io.ReaderAt, size int64) (entries, directoryBytes uint64) {
	order := binary.LittleEndian
	tail := make([]byte, min(size, tailBytes))
	if _, err := zipped.ReadAt(tail, size-int64(len(tail))); err != nil || len(tail) < endBytes {
		return 0, 0
	}
	end := bytes.LastIndex(tail[:len(tail)-endBytes+len(endSignature)], []byte(endSignature))
	if end < 0 {
		return 0, 0
	}
	if locator := end - locatorBytes; locator >= 0 && bytes.HasPrefix(tail[locator:], []byte(locatorSignature)) {
		end64 := make([]byte, end64Bytes)
		_, err := zipped.ReadAt(end64, int64(order.Uint64(tail[locator+8:])))
		if err == nil && bytes.HasPrefix(end64, []byte(end64Signature)) {
			return order.Uint64(end64[32:]), order.Uint64(end64[40:])
		}
	}
	return uint64(order.Uint16(tail[end+10:])), uint64(order.Uint32(tail[end+12:]))
}

// directoryReader fails once it has given more bytes or headers than a directory may have, until that is loaded.
type directoryReader struct {
	io.ReaderAt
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
		return 0, directoryTooLarge()
	case r.headers < 0:
		return 0, tooManyEntries()
	}
	return n, err
}
