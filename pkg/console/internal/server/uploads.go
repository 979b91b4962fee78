package server

import (
	"bufio"
	"io"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/spool"
)

// Uploads keeps the files of forms on disk.
type Uploads struct {
	spool *spool.Dir
	sizes Sizes
}

// NewUploads returns one that puts up to capacity bytes in the directory.
func NewUploads(dir string, capacity int64, sizes Sizes) *Uploads {
	return &Uploads{spool: spool.New(dir, capacity), sizes: sizes}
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
