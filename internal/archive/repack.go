package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// repacker writes the clean zip, entry by entry.
type repacker struct {
	source   io.ReaderAt
	inflater inflater
	deflater *flate.Writer
	content  *bufio.Reader
	buffer   []byte
	// unpacked counts the files so far, up to maxUnpacked.
	unpacked, maxUnpacked int64
	// sums has the SHA-256 of each file with its name and mode.
	sums [][sha256.Size]byte

	// What zip writes passes written, and then goes to out.
	zip     *zip.Writer
	written *counter
	out     *bufio.Writer
}

func newRepacker(to io.Writer, source io.ReaderAt, maxUnpacked int64) *repacker {
	r := &repacker{
		source: source, content: bufio.NewReader(nil), buffer: make([]byte, copyBuffer), maxUnpacked: maxUnpacked,
		out: bufio.NewWriterSize(to, copyBuffer),
	}
	r.written = &counter{to: r.out}
	r.zip = zip.NewWriter(r.written)
	return r
}

// add changes the entry into that of the clean zip.
func (r *repacker) add(entry *Entry) error {
	content, converted := r.open(*entry)
	sum, checksum := sha256.New(), crc32.NewIEEE()
	_, _ = fmt.Fprintf(sum, "%o %q\n", uint32(entry.mode()), entry.Name)
	// Text may grow or shrink on its way to UTF-8.
	size, err := io.CopyBuffer(io.MultiWriter(sum, checksum), io.LimitReader(content, r.maxUnpacked-r.unpacked+1), r.buffer)
	if err != nil {
		return damaged(*entry, err)
	}
	r.unpacked += max(size, entry.Size)
	if r.unpacked > r.maxUnpacked {
		return unpacksTooLarge(r.maxUnpacked)
	}
	r.sums = append(r.sums, [sha256.Size]byte(sum.Sum(nil)))

	original := *entry
	entry.Size, entry.checksum = size, checksum.Sum32()
	if !converted {
		return r.write(entry, func(to io.Writer) error {
			_, err := io.CopyBuffer(to, original.packedIn(r.source), r.buffer)
			return err
		})
	}
	// A header states the packed length before the data. Deflate gives the same bytes each time, so it runs twice.
	deflate := func(to io.Writer) error {
		content, _ := r.open(original)
		return r.deflate(to, content)
	}
	measured := &counter{to: io.Discard}
	if err := deflate(measured); err != nil {
		return err
	}
	entry.method, entry.length = zip.Deflate, measured.size
	return r.write(entry, deflate)
}

// open returns the content that the file gets in the clean zip, and whether that differs from what it has.
// A tenant's own source loses its byte order mark and becomes UTF-8, which is all that the runtimes read.
func (r *repacker) open(entry Entry) (content io.Reader, converted bool) {
	content = r.inflater.open(r.source, entry)
	if entry.Link || entry.Dependency || !isSource(entry.Name) {
		return content, false
	}
	r.content.Reset(content)
	head, err := r.content.Peek(int(min(entry.Size, 3)))
	if err != nil {
		// The error comes again when the file is read from its start.
		return r.inflater.open(r.source, entry), false
	}
	if !slices.ContainsFunc([]string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}, func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }) {
		return r.content, false
	}
	return transform.NewReader(r.content, unicode.BOMOverride(transform.Nop)), true
}

func (r *repacker) deflate(to io.Writer, content io.Reader) error {
	if r.deflater == nil {
		// The level is valid.
		r.deflater, _ = flate.NewWriter(to, flate.BestSpeed)
	}
	r.deflater.Reset(to)
	if _, err := io.CopyBuffer(r.deflater, content, r.buffer); err != nil {
		return err
	}
	return r.deflater.Close()
}

// write adds the entry with the packed data that writeData gives, and notes where that starts.
func (r *repacker) write(entry *Entry, writeData func(io.Writer) error) error {
	header := entry.header(entry.method)
	header.CRC32, header.CompressedSize64, header.UncompressedSize64 = entry.checksum, uint64(entry.length), uint64(entry.Size)
	data, err := r.zip.CreateRaw(header)
	if err == nil {
		err = r.zip.Flush()
	}
	if err != nil {
		return err
	}
	entry.start = r.written.size
	return writeData(data)
}

func (r *repacker) close() error {
	if err := r.zip.Close(); err != nil {
		return err
	}
	return r.out.Flush()
}

// digest does not depend on the order of the files.
func (r *repacker) digest() string {
	slices.SortFunc(r.sums, func(a, b [sha256.Size]byte) int { return bytes.Compare(a[:], b[:]) })
	all := sha256.New()
	for i := range r.sums {
		_, _ = all.Write(r.sums[i][:])
	}
	return hex.EncodeToString(all.Sum(nil))
}

func isSource(name string) bool {
	switch path.Ext(name) {
	case ".py", ".js", ".mjs", ".cjs", ".go", ".php", ".rb", ".json":
		return true
	}
	return path.Base(name) == "go.mod"
}

type counter struct {
	to   io.Writer
	size int64
}

func (c *counter) Write(content []byte) (int, error) {
	n, err := c.to.Write(content)
	c.size += int64(n)
	return n, err
}
