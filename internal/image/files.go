package image

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// file is one entry of a layer: a copy of source, a symbolic link, a folder (by its mode), or text.
type file struct {
	source string
	link   string
	text   string
	mode   fs.FileMode
}

// files is a layer's content, by absolute path in the image. Parent folders are implied.
type files map[string]file

func executable(source string) file { return file{source: source, mode: 0o755} }

// addTree adds what is under dir at target, except the files and folders whose names skip accepts.
func (f files) addTree(target, dir string, skip func(name string) bool) error {
	return filepath.WalkDir(dir, func(source string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || source == dir:
			return err
		case skip(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case skip(entry.Name()) || entry.IsDir():
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		added := file{source: source}
		switch {
		case info.Mode()&fs.ModeSymlink != 0:
			added = file{}
			added.link, err = os.Readlink(source)
		case info.Mode()&0o100 != 0:
			added = executable(source)
		}
		f[path.Join(target, strings.TrimPrefix(source, dir))] = added
		return err
	})
}

// anyOf accepts the names that match one of the patterns.
func anyOf(patterns ...string) func(string) bool {
	return func(name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
	}
}

// writeTar writes the same bytes for the same content: no time, owner, umask or order of the host's gets in.
func (f files) writeTar(w io.Writer) error {
	all := maps.Clone(f)
	for name := range f {
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			if _, listed := all[dir]; !listed {
				all[dir] = file{mode: fs.ModeDir | 0o755}
			}
		}
	}
	archive := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := all[name].write(archive, name); err != nil {
			return fmt.Errorf("add %s: %w", name, err)
		}
	}
	return archive.Close()
}

func (f file) write(archive *tar.Writer, name string) error {
	header := &tar.Header{Name: name[1:], Mode: int64(f.mode.Perm() | 0o644), Size: int64(len(f.text)), ModTime: time.Unix(946684800, 0)}
	var content io.Reader = strings.NewReader(f.text)
	switch {
	case f.mode.IsDir():
		header.Typeflag = tar.TypeDir
		header.Name += "/"
		if f.mode&fs.ModeSticky != 0 {
			header.Mode |= 0o1000
		}
	case f.link != "":
		header.Typeflag = tar.TypeSymlink
		header.Linkname = f.link
	case f.source != "":
		source, err := os.Open(f.source)
		if err != nil {
			return err
		}
		defer func() { _ = source.Close() }()
		info, err := source.Stat()
		if err != nil {
			return err
		}
		header.Size = info.Size()
		content = source
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
	return err
}
