package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"
)

const (
	// stagingDir is on the volume, so that a rename commits an upload.
	stagingDir = ".uploads"
	// abandonedAfter is far longer than an upload may stall. Other replicas may share the volume.
	abandonedAfter = 10 * time.Minute
)

// Volume is a [Store] in a directory. Its ids are absolute paths.
type Volume struct {
	dir  string
	root *os.Root
}

// OpenVolume creates the directory if need be.
func OpenVolume(dir string) (*Volume, error) {
	if err := os.MkdirAll(path.Join(dir, stagingDir), 0o750); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &Volume{dir: path.Clean(dir), root: root}, nil
}

// Close releases the directory.
func (v *Volume) Close() error { return v.root.Close() }

// relative accepts an id with or without the directory, as upstream does.
func (v *Volume) relative(id string) (string, error) {
	name := strings.TrimPrefix(id, v.dir+"/")
	if !fs.ValidPath(name) || strings.HasPrefix(name, stagingDir) || strings.HasPrefix(name, marksDir) || strings.ContainsRune(name, 0) {
		return "", fs.ErrNotExist
	}
	return name, nil
}

func (v *Volume) archive(name string, info fs.FileInfo) Archive {
	return Archive{ID: path.Join(v.dir, name), Size: info.Size(), Modified: info.ModTime()}
}

// Stat implements [Store].
func (v *Volume) Stat(ctx context.Context, id string) (Archive, error) {
	name, err := v.relative(id)
	if err != nil {
		return Archive{}, err
	}
	info, err := v.root.Lstat(name)
	switch {
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ENAMETOOLONG), err == nil && !info.Mode().IsRegular():
		return Archive{}, fs.ErrNotExist
	case err != nil:
		return Archive{}, err
	}
	archive := v.archive(name, info)
	archive.Marks, err = v.Marks(ctx, archive)
	return archive, err
}

// Open implements [Store].
func (v *Volume) Open(_ context.Context, id string) (io.ReadSeekCloser, error) {
	name, err := v.relative(id)
	if err != nil {
		return nil, err
	}
	return v.root.Open(name)
}

// Delete implements [Store].
func (v *Volume) Delete(_ context.Context, archive Archive) error {
	name, err := v.relative(archive.ID)
	if err != nil {
		return err
	}
	if err := v.root.Remove(name); err != nil {
		return err
	}
	return v.root.RemoveAll(v.marksOf(archive))
}

// marksOf returns the directory of the archive's marks.
func (v *Volume) marksOf(archive Archive) string {
	return path.Join(marksDir, cmp.Or(strings.TrimPrefix(archive.ID, v.dir+"/"), wholeStore))
}

// Marks implements [Store].
func (v *Volume) Marks(_ context.Context, archive Archive) (marks []Mark, err error) {
	files, err := fs.ReadDir(v.root.FS(), v.marksOf(archive))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range files {
		marks = append(marks, Mark(file.Name()))
	}
	return marks, err
}

// Mark implements [Store].
func (v *Volume) Mark(_ context.Context, archive Archive, mark Mark) error {
	dir := v.marksOf(archive)
	if err := v.root.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	return v.root.WriteFile(path.Join(dir, string(mark)), nil, 0o600)
}

// Unmark implements [Store].
func (v *Volume) Unmark(_ context.Context, archive Archive, mark Mark) error {
	return v.root.RemoveAll(path.Join(v.marksOf(archive), string(mark)))
}

// Space implements [Store].
func (v *Volume) Space() (Space, error) { return spaceAt(v.dir) }

// StagingSpace implements [Store].
func (v *Volume) StagingSpace() (Space, error) { return v.Space() }

// List implements [Store]. It also clears away the uploads that a crash left behind.
func (v *Volume) List(ctx context.Context) ([]Archive, error) { return v.list(ctx, ".") }

// ListOf implements [Store].
func (v *Volume) ListOf(ctx context.Context, namespace string) ([]Archive, error) {
	return v.list(ctx, path.Join(tenantDir, namespace))
}

func (v *Volume) list(ctx context.Context, dir string) (archives []Archive, err error) {
	err = fs.WalkDir(v.root.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case name == "lost+found", name == marksDir:
			return fs.SkipDir
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !info.Mode().IsRegular():
		case path.Dir(name) != stagingDir:
			archive := v.archive(name, info)
			archive.Marks, err = v.Marks(ctx, archive)
			if err != nil {
				return err
			}
			archives = append(archives, archive)
		case time.Since(info.ModTime()) > abandonedAfter:
			_ = v.root.Remove(name)
		}
		return ctx.Err()
	})
	return archives, err
}

// Stage implements [Store].
func (v *Volume) Stage() (Upload, error) {
	if err := v.root.MkdirAll(stagingDir, 0o750); err != nil {
		return nil, err
	}
	staged := path.Join(stagingDir, newName(""))
	file, err := v.root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	return &volumeUpload{Writer: file, file: file, volume: v, staged: staged}, nil
}

type volumeUpload struct {
	io.Writer
	file   *os.File
	volume *Volume
	staged string
}

func (u *volumeUpload) Commit(ctx context.Context, namespace string, marks ...Mark) (Archive, error) {
	root := u.volume.root
	name := newName(namespace)
	if err := errors.Join(u.file.Sync(), root.MkdirAll(path.Dir(name), 0o750)); err != nil {
		return Archive{}, err
	}
	// The marks come first, so that nobody sees the archive without them.
	archive := Archive{ID: path.Join(u.volume.dir, name), Marks: marks}
	err := markAll(ctx, u.volume, archive)
	if err == nil {
		err = root.Rename(u.staged, name)
	}
	if err != nil {
		return Archive{}, errors.Join(err, root.RemoveAll(u.volume.marksOf(archive)))
	}
	// A Package will refer to the archive, so its name too must survive a power cut.
	dir, err := root.Open(path.Dir(name))
	if err != nil {
		return Archive{}, err
	}
	defer func() { _ = dir.Close() }()
	// Some network file systems cannot sync a directory.
	if err := dir.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return Archive{}, fmt.Errorf("syncing the directory: %w", err)
	}
	return u.volume.Stat(ctx, name)
}

func (u *volumeUpload) Close() error {
	// It is gone if it was committed.
	_ = u.volume.root.Remove(u.staged)
	return u.file.Close()
}
