package tree

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Code belongs to the agent's user, and the runtime or the builder may have any other.
const (
	fileMode       = 0o666
	executableMode = 0o777
	folderMode     = 0o777
)

// Mode returns the permissions of a file of code that begins with head. Zips from Windows have no executable bit, so a
// script gets it anyway.
func Mode(packed fs.FileMode, head []byte) fs.FileMode {
	if packed&0o111 != 0 || bytes.HasPrefix(head, []byte("#!")) {
		return executableMode
	}
	return fileMode
}

// Writer fills an empty folder. It makes the symbolic links last, once all are known to stay inside, so nothing is ever
// written through one. After an error the folder is to be thrown away.
type Writer struct {
	root   *os.Root
	index  *index
	buffer []byte
}

// NewWriter returns a writer to the root, for at most maxBytes of files if that is positive.
func NewWriter(root *os.Root, maxBytes int64) *Writer {
	return &Writer{root: root, index: newIndex(agentapi.InvalidArchive, maxBytes), buffer: make([]byte, 32<<10)}
}

// MaxBytes is the writer's limit, if it is positive.
func (w *Writer) MaxBytes() int64 { return w.index.maxBytes }

// Add writes an entry. The content is a file's, and must end after its size.
func (w *Writer) Add(ctx context.Context, entry Entry, content io.Reader) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	name, err := w.prepare(entry)
	if err != nil || name == "." || !entry.Mode.IsRegular() {
		return err
	}
	file, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	return errors.Join(w.fill(ctx, file, entry, content), file.Close())
}

// HardLink gives a file or a link that was added before a second name.
func (w *Writer) HardLink(name, existing string) error {
	existing, err := w.index.clean(existing)
	if err != nil {
		return err
	}
	original := w.index.find(existing)
	switch {
	case original == nil || original.isFolder() || strings.HasPrefix(existing, path.Clean(name)+"/"):
		return w.index.refuse("%q is a hard link to %q, which is no file of the package", name, existing)
	case path.Clean(name) == existing:
		return nil
	case original.target != "":
		_, err := w.prepare(Entry{Name: name, Mode: fs.ModeSymlink, Target: original.target})
		return err
	}
	name, err = w.prepare(Entry{Name: name})
	if err != nil || name == "." {
		return err
	}
	return w.root.Link(existing, name)
}

// prepare indexes an entry, frees its name and makes its folders. It returns the clean name.
func (w *Writer) prepare(entry Entry) (string, error) {
	name, err := w.index.clean(entry.Name)
	if err != nil || name == "." {
		return name, err
	}
	entry.Name = name
	needed, err := w.index.add(entry)
	if err != nil {
		return "", err
	}
	if needed.replace {
		if err := w.root.RemoveAll(name); err != nil {
			return "", err
		}
	}
	for _, folder := range needed.folders {
		if err := w.root.Mkdir(folder, folderMode); err != nil {
			return "", err
		}
		if err := Chmod(w.root, folder, folderMode); err != nil {
			return "", err
		}
	}
	return name, nil
}

func (w *Writer) fill(ctx context.Context, file *os.File, entry Entry, content io.Reader) error {
	source := &entryReader{ctx: ctx, name: entry.Name, content: io.LimitReader(content, entry.Size+1)}
	// The wrapper hides the file's ReadFrom, which would make a new buffer for each file.
	written, err := io.CopyBuffer(struct{ io.Writer }{file}, source, w.buffer)
	switch {
	case err != nil:
		return err
	case written != entry.Size:
		return w.index.refuse("%q is damaged: it does not have the size that the archive gives", entry.Name)
	}
	return file.Chmod(Mode(entry.Mode, source.head))
}

// entryReader tells a damaged archive from a failure to write, notes how a file begins, and ends with its context.
type entryReader struct {
	ctx     context.Context
	name    string
	content io.Reader
	head    []byte
}

func (r *entryReader) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.content.Read(buffer)
	r.head = append(r.head, buffer[:min(n, len("#!")-len(r.head))]...)
	if err != nil && !errors.Is(err, io.EOF) && !failure.IsTyped(err) {
		err = failure.New(agentapi.InvalidArchive, "%q is damaged: %v", r.name, err)
	}
	return n, err
}

// Finish checks the links and makes them.
func (w *Writer) Finish(ctx context.Context) error {
	if err := w.index.checkLinks(ctx); err != nil {
		return err
	}
	if err := eachLink(ctx, w.index.top, ".", func(name string, link *node) error { return w.root.Symlink(link.target, name) }); err != nil {
		return err
	}
	return Chmod(w.root, ".", folderMode)
}
