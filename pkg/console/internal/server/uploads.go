package server

import (
	"bufio"
	"io"

	"github.com/fission-mt/fission-mt/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/limits"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/spool"
)

// Repacking a zip takes a processor for up to seconds, and memory for its list of files. A tenant has one slot in each line.
const (
	// maxRepacking are repacked at once, besides one long zip.
	maxRepacking = 3
	// longZip is the working memory from which a zip is long. It has about 10,000 entries.
	longZip = 8 << 20
)

// Uploads keeps the files of forms on disk, and bounds the work on them.
type Uploads struct {
	spool *spool.Dir
	sizes Sizes
	// Long zips have a line of their own, so that they neither add up nor hold up the others.
	ordinary, long *limits.Slots
}

// NewUploads returns one that puts up to capacity bytes in the directory.
func NewUploads(dir string, capacity int64, sizes Sizes) *Uploads {
	return &Uploads{spool: spool.New(dir, capacity), sizes: sizes, ordinary: limits.NewSlots(1, maxRepacking), long: limits.NewSlots(1, 1)}
}

// CleanZip checks an upload and repacks it, into a file that lasts until the request ends. The upload's own content
// is freed, and cannot be read afterwards. Its errors are problems.
func (r *Request) CleanZip(upload input.Upload) (*archive.Zip, error) {
	clean, err := r.repack(upload)
	if err != nil {
		return nil, problem.OfArchive("archive: ", err)
	}
	if file, spooled := upload.ReaderAt.(*spool.File); spooled {
		file.Close()
	}
	return clean, nil
}

func (r *Request) repack(upload input.Upload) (*archive.Zip, error) {
	cost, err := archive.CostOf(upload, upload.Size)
	if err != nil {
		return nil, err
	}
	line := r.uploads.ordinary
	if cost.Working > longZip {
		line = r.uploads.long
	}
	release, err := line.Acquire(r.ctx, r.account)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := r.Reservation.Grow(cost.Kept); err != nil {
		return nil, err
	}
	giveBack, err := r.Reservation.Borrow(cost.Working)
	if err != nil {
		return nil, err
	}
	defer giveBack()
	file, err := r.createFile()
	if err != nil {
		return nil, err
	}
	return archive.Clean(r.ctx, file, upload, upload.Size, r.uploads.sizes.Unpacked)
}

func (r *Request) createFile() (*spool.File, error) {
	file, err := r.uploads.spool.Create(r.account)
	if err == nil {
		r.files = append(r.files, file)
	}
	return file, err
}

func (r *Request) closeFiles() {
	for _, file := range r.files {
		file.Close()
	}
}

func (r *Request) saveUpload(content io.Reader) (io.ReaderAt, int64, error) {
	file, err := r.createFile()
	if err != nil {
		return nil, 0, err
	}
	limit := r.uploads.sizes.Archive
	// A form yields a few KiB at a time.
	buffered := bufio.NewWriterSize(file, copyBuffer)
	size, err := buffered.ReadFrom(io.LimitReader(content, limit+1))
	if err != nil {
		return nil, 0, err
	} else if size > limit {
		return nil, 0, problem.TooLarge("the archive", limit)
	}
	return file, size, buffered.Flush()
}
