//nolint:gosec // The paths are those that the image and Fission's builder set, and the runtime may have another user.
package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// copyData copies what a function may open when it runs: all of the source but its Go code. Links stay links.
func copyData(source, target string) error {
	return fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{"vendor", ".git", "__MACOSX"}, name):
			return fs.SkipDir
		case entry.IsDir(), filepath.Ext(name) == ".go", name == "go.mod", name == "go.sum":
			return nil
		}
		from, to := filepath.Join(source, name), filepath.Join(target, name)
		if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if info.Mode().IsRegular() {
			return copyFile(from, to, info.Mode().Perm())
		}
		link, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(link, to)
	})
}

func copyFile(from, to string, mode fs.FileMode) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()
	duplicate, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, mode|0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(duplicate, original)
	return errors.Join(err, duplicate.Close())
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
