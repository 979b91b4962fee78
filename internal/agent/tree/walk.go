package tree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Visitor takes an entry of a tree. The content is nil unless the entry is a file.
type Visitor func(entry Entry, content io.Reader) error

// Source visits the entries of a tree, each folder before what it holds.
type Source func(ctx context.Context, visit Visitor) error

// Walk returns the tree of a build's result, which has that name in the root: a folder's content, or else one file. It
// follows no link. What a [Writer] with that limit would refuse, it refuses as an invalid build.
func Walk(root *os.Root, name string, maxBytes int64) Source {
	return func(ctx context.Context, visit Visitor) error {
		w := walker{index: newIndex(agentapi.InvalidBuild, maxBytes), root: root, visit: visit}
		info, err := root.Lstat(name)
		if err != nil {
			return err
		}
		if !info.IsDir() {
			return w.entry(ctx, name)
		}

		w.root, err = root.OpenRoot(name)
		if err != nil {
			return w.unreadable(".", err)
		}
		defer w.root.Close()
		if err := w.folder(ctx, "."); err != nil {
			return err
		}
		if !w.foundFile {
			return w.index.refuse("the folder holds no files; have the build command put the function's files there")
		}
		return w.index.checkLinks(ctx)
	}
}

type walker struct {
	index     *index
	root      *os.Root
	visit     Visitor
	foundFile bool
}

func (w *walker) folder(ctx context.Context, name string) error {
	folder, err := w.root.OpenFile(name, os.O_RDONLY|onlyFolder, 0)
	if err != nil {
		return w.unreadable(name, err)
	}
	// One more than the limit is enough to be refused.
	children, err := folder.Readdirnames(MaxEntries + 1)
	_ = folder.Close()
	if err != nil && !errors.Is(err, io.EOF) {
		return w.unreadable(name, err)
	}
	slices.Sort(children)
	for _, child := range children {
		if err := w.entry(ctx, path.Join(name, child)); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) entry(ctx context.Context, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if _, err := w.index.clean(name); err != nil {
		return err
	}
	info, err := w.root.Lstat(name)
	if err != nil {
		return w.unreadable(name, err)
	}
	entry := Entry{Name: name, Mode: info.Mode()}
	switch entry.Mode.Type() {
	case 0:
		entry.Size = info.Size()
	case fs.ModeSymlink:
		entry.Target, err = w.root.Readlink(name)
		if err != nil {
			return w.unreadable(name, err)
		}
	}
	if _, err := w.index.add(entry); err != nil {
		return err
	}

	if entry.Mode.IsRegular() {
		return w.file(ctx, entry)
	}
	if err := w.visit(entry, nil); err != nil || !entry.Mode.IsDir() {
		return err
	}
	return w.folder(ctx, name)
}

func (w *walker) file(ctx context.Context, entry Entry) error {
	w.foundFile = true
	// A process that the build left behind could have put a pipe here since, whose opening would block.
	file, err := w.root.OpenFile(entry.Name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return w.unreadable(entry.Name, err)
	}
	defer file.Close()
	return w.visit(entry, &fileReader{ctx: ctx, walker: w, name: entry.Name, rest: io.LimitedReader{R: file, N: entry.Size}})
}

func (w *walker) unreadable(name string, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return w.index.refuse(`%q cannot be read by other users than the builder's; end the build with: chmod -R a+rX "$DEPLOY_PKG"`, name)
	}
	return w.index.refuse("%q cannot be read: %v", name, err)
}

// fileReader gives exactly the bytes that were counted for a file, and ends with its context.
type fileReader struct {
	ctx    context.Context
	walker *walker
	name   string
	rest   io.LimitedReader
}

func (r *fileReader) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.rest.Read(buffer)
	if err != nil && r.rest.N > 0 {
		err = r.walker.index.refuse("%q changed while it was packed; have the build command wait for all that it starts", r.name)
	}
	return n, err
}
