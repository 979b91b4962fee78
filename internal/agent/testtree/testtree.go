// Package testtree lets the agent's tests write a tree of files as a map, and compare a folder with one.
//
// A name that ends in a slash is a folder. A content that begins with [Link] is a symbolic link's target.
package testtree

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Link marks a symbolic link.
const Link = "-> "

// Tree has contents by their names.
type Tree map[string]string

// Read returns what a folder holds. Of the folders in it, only the empty ones are listed.
func Read(t testing.TB, folder string) Tree {
	t.Helper()
	found := Tree{}
	require.NoError(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == folder {
			return err
		}
		name := strings.TrimPrefix(path, folder+"/")
		delete(found, filepath.Dir(name)+"/")
		switch entry.Type() {
		case fs.ModeDir:
			found[name+"/"] = ""
		case fs.ModeSymlink:
			var target string
			target, err = os.Readlink(path)
			found[name] = Link + target
		default:
			var content []byte
			content, err = os.ReadFile(path) //nolint:gosec // A test's own folder.
			found[name] = string(content)
		}
		return err
	}))
	return found
}

// Write makes the tree in a folder.
//
//nolint:gosec // These are the modes of a builder's files.
func (tree Tree) Write(t testing.TB, folder string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(folder, 0o755))
	for name, content := range tree {
		path := folder + "/" + name
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, Link); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else if !strings.HasSuffix(name, "/") {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

// Zip returns the tree as a zip from Unix.
func (tree Tree) Zip(t testing.TB) []byte {
	t.Helper()
	var zipped bytes.Buffer
	writer := zip.NewWriter(&zipped)
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		header.SetMode(0o600)
		content, isLink := strings.CutPrefix(tree[name], Link)
		if isLink {
			header.SetMode(fs.ModeSymlink | 0o777)
		}
		entry, err := writer.CreateHeader(header)
		require.NoError(t, err)
		_, err = entry.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return zipped.Bytes()
}

// Mode returns a file's permissions.
func Mode(t testing.TB, path ...string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(filepath.Join(path...))
	require.NoError(t, err)
	return info.Mode().Perm()
}
