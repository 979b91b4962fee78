// Package spool keeps uploads on disk while their requests last, and divides that disk between tenants.
package spool

import (
	"errors"
	"io"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
)

const (
	// step is how much of the budget a file takes at a time. It is a multiple of any file system's block.
	step = 256 << 10
	// cacheWindow is about how much of a file stays in the page cache, which counts as the container's memory.
	cacheWindow = 2 << 20
	// page is the least that a read brings into that cache.
	page = 4 << 10
)

// Dir is safe for concurrent use.
type Dir struct {
	path    string
	budget  *fairshare.Budget[string]
	errFull error
}

// New returns a spool whose files never take more than capacity bytes. An empty path means [os.TempDir].
func New(path string, capacity int64) *Dir {
	return &Dir{path: path, budget: fairshare.New[string](capacity), errFull: problem.New(http.StatusTooManyRequests,
		"your uploads under way are at their limit, which is your share of this replica's %d MiB of disk; wait for some to end", capacity>>20)}
}

// File is written from start to end by one goroutine, and then read by any. The errors of its writes are problems.
type File struct {
	dir  *Dir
	file *os.File
	// room is taken as the bytes arrive, since announcing a length costs a sender nothing.
	room           *fairshare.Reservation[string]
	size, reserved int64
	// cached is what has been written or read since the page cache was last emptied.
	cached atomic.Int64
}

// Create returns an empty file that counts against the account's share. It has no name, so not even a crash leaves it behind.
func (d *Dir) Create(account string) (*File, error) {
	file, err := os.CreateTemp(d.path, "upload-")
	if err != nil {
		return nil, diskFailure(err)
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, diskFailure(err)
	}
	return &File{dir: d, file: file, room: d.budget.Reserve(account)}, nil
}

func (f *File) Write(content []byte) (int, error) {
	for f.reserved < f.size+int64(len(content)) {
		if !f.room.Hold(step) {
			return 0, f.dir.errFull
		}
		f.reserved += step
	}
	n, err := f.file.Write(content)
	f.size += int64(n)
	if err != nil {
		return n, diskFailure(err)
	}
	f.touched(n)
	return n, nil
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(buffer []byte, offset int64) (int, error) {
	if offset < 0 {
		// A damaged zip points there, which is no failure of the disk.
		return 0, io.ErrUnexpectedEOF
	}
	if offset >= f.size {
		return 0, io.EOF
	}
	n, err := f.file.ReadAt(buffer, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, diskFailure(err)
	}
	f.touched(max(n, page))
	return n, err
}

// Size is what has been written.
func (f *File) Size() int64 { return f.size }

// Close frees the file's room. It may be called more than once.
func (f *File) Close() {
	// Nothing is lost with a file that nobody will read again.
	_ = f.file.Close()
	f.room.Release()
}

// touched keeps a large file out of the page cache. A small one never needs to reach the disk.
func (f *File) touched(bytes int) {
	if f.size > cacheWindow && f.cached.Add(int64(bytes)) > cacheWindow {
		f.cached.Store(0)
		dropCache(f.file)
	}
}

func diskFailure(cause error) error {
	return &problem.Problem{Status: http.StatusInsufficientStorage, Message: "the console's disk for uploads is full or has failed; try again, or tell your operator", Cause: cause}
}
