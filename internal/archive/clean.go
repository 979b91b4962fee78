package archive

import (
	"context"
	"fmt"
	"io"
	"slices"

	agenttree "github.com/fission-mt/fission-mt/internal/agent/tree"
)

const (
	copyBuffer = 32 << 10
	// maxLinkBytes bounds the targets of all links, which are held in memory.
	maxLinkBytes = 1 << 20
)

// Storage takes a zip, and then gives it back.
type Storage interface {
	io.Writer
	io.ReaderAt
}

// Clean checks every byte of a zip, and writes it anew, so that an agent gets only what was checked. It keeps an
// enclosing folder, which the runtimes look into. Errors other than the source's, the storage's and the context's
// are the uploader's to fix.
func Clean(ctx context.Context, to Storage, source io.ReaderAt, size, maxUnpacked int64) (*Zip, error) {
	source = contextReader{ctx, source}
	entries, err := list(source, size, maxUnpacked)
	if err != nil {
		return nil, err
	}
	sortByStart(entries)
	if err := checkOverlap(entries); err != nil {
		return nil, err
	}
	sortByName(entries)
	markDependencies(source, entries)
	if err := checkLinks(source, entries); err != nil {
		return nil, err
	}

	// The source is read from start to end, since it is not kept in the page cache.
	sortByStart(entries)
	r := newRepacker(to, source, maxUnpacked)
	for i := range entries {
		if err := r.add(&entries[i]); err != nil {
			return nil, err
		}
	}
	if err := r.close(); err != nil {
		return nil, err
	}
	sortByName(entries)
	return &Zip{ReaderAt: to, size: r.written.size, digest: r.digest(), entries: entries}, nil
}

// checkLinks refuses those that the agent would, which are the ones that lead out of the package.
func checkLinks(source io.ReaderAt, entries []Entry) error {
	if !slices.ContainsFunc(entries, func(entry Entry) bool { return entry.Link }) {
		return nil
	}
	var reader inflater
	var linkBytes int64
	shape := make([]agenttree.Entry, len(entries))
	for i, entry := range entries {
		shape[i] = agenttree.Entry{Name: entry.Name, Mode: entry.mode()}
		if !entry.Link {
			continue
		}
		linkBytes += entry.Size
		if linkBytes > maxLinkBytes {
			return fmt.Errorf("%w: the targets of its symbolic links are longer in all than the limit of %d bytes", ErrTooLarge, maxLinkBytes)
		}
		target, err := io.ReadAll(reader.open(source, entry))
		if err != nil {
			return damaged(entry, err)
		}
		shape[i].Target = string(target)
	}
	return agenttree.CheckShape(shape)
}

func damaged(entry Entry, cause error) error {
	return fmt.Errorf("%q is damaged: its data does not match its size or checksum (%w); zip the files again", entry.Name, cause)
}

// contextReader fails once its context has ended.
type contextReader struct {
	ctx  context.Context
	from io.ReaderAt
}

func (r contextReader) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.from.ReadAt(buffer, offset)
}
