package registry

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
)

// The names by which a layer removes what earlier ones have: one entry, or all in a folder.
const (
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
)

func isWhiteout(name string) bool { return strings.HasPrefix(path.Base(name), whiteoutPrefix) }

// flattener applies layers in their order. The library's mutate.Extract would not do: it ignores opaque whiteouts, and
// drops some links without a word.
type flattener struct {
	to *tree.Writer
	// subPath is clean, and "." for the whole image. found says that it is a folder in the layers so far.
	subPath string
	found   bool
	// borrowed has the layer's hard links in the subPath, by the name of their file outside it.
	borrowed map[string][]string
}

func flatten(ctx context.Context, image v1.Image, subPath string, to *tree.Writer) error {
	manifest, err := image.Manifest()
	if err != nil {
		return err
	}
	room := to.MaxBytes()
	for _, layer := range manifest.Layers {
		room -= layer.Size
		if to.MaxBytes() > 0 && (room < 0 || layer.Size < 0) {
			return invalid("its layers are larger than the limit of %s", failure.Size(to.MaxBytes()))
		}
	}
	layers, err := image.Layers()
	if err != nil {
		return err
	}

	f := flattener{to: to, subPath: cleanName(subPath)}
	for _, layer := range layers {
		to.NextLayer()
		f.borrowed = map[string][]string{}
		err := eachEntry(ctx, layer, f.apply)
		if err == nil && len(f.borrowed) > 0 {
			err = eachEntry(ctx, layer, f.copyBorrowed)
		}
		if err != nil {
			return err
		}
		for file, links := range f.borrowed {
			return invalid("%q is a hard link to %q, which is no file of its layer", links[0], file)
		}
	}
	if !f.found && f.subPath != "." {
		return invalid("it has no folder %q, which the Package gives as its subPath", subPath)
	}
	return to.Finish(ctx)
}

// cleanName makes a name relative to the image's root, which some tools write as "/" and others as "./".
func cleanName(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }

func eachEntry(ctx context.Context, layer v1.Layer, visit func(context.Context, *tar.Header, io.Reader) error) error {
	damaged := func(err error) error {
		if err == nil || failure.IsTyped(err) {
			return err
		}
		return invalid("a layer is damaged, or is no tar archive: %v", err)
	}
	content, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer content.Close()
	entries := tar.NewReader(content)
	for ctx.Err() == nil {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// The layer's digest is checked at its last byte.
			_, err := io.Copy(io.Discard, content)
			return damaged(err)
		}
		if err != nil {
			return damaged(err)
		}
		if err := visit(ctx, header, entries); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// inside returns a name relative to the subPath, if it is that or in it.
func (f *flattener) inside(name string) (string, bool) {
	switch f.subPath {
	case ".":
		return name, true
	case name:
		return ".", true
	default:
		return strings.CutPrefix(name, f.subPath+"/")
	}
}

// encloses reports whether the name is the subPath, or a folder on the way to it.
func (f *flattener) encloses(name string) bool {
	return name == "." || strings.HasPrefix(f.subPath+"/", name+"/")
}

func (f *flattener) apply(ctx context.Context, header *tar.Header, content io.Reader) error {
	name := cleanName(header.Name)
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	if isWhiteout(name) {
		return f.whiteout(path.Dir(name), path.Base(name))
	}
	if f.encloses(name) && header.Typeflag != tar.TypeDir {
		f.found = false
		return f.to.Hide(".")
	}
	name, wanted := f.inside(name)
	if !wanted {
		return nil
	}
	f.found = true
	if header.Typeflag != tar.TypeLink {
		return f.to.Add(ctx, entryOf(name, header), content)
	}
	file := cleanName(header.Linkname)
	if existing, ok := f.inside(file); ok {
		return f.to.HardLink(name, existing)
	}
	f.borrowed[file] = append(f.borrowed[file], name)
	// An empty file holds the place, and counts against the limits.
	return f.to.Add(ctx, tree.Entry{Name: name}, strings.NewReader(""))
}

func (f *flattener) whiteout(folder, base string) error {
	hide, name := f.to.Hide, path.Join(folder, strings.TrimPrefix(base, whiteoutPrefix))
	if base == opaqueWhiteout {
		hide, name = f.to.HideContent, folder
	}
	if inner, ok := f.inside(name); ok && inner != "." {
		return hide(inner)
	}
	if !f.encloses(name) {
		return nil
	}
	err := f.to.Hide(".")
	f.found = !f.to.IsEmpty()
	return err
}

// copyBorrowed gives the hard links to a file outside the subPath their content.
func (f *flattener) copyBorrowed(ctx context.Context, header *tar.Header, content io.Reader) error {
	file := cleanName(header.Name)
	links := f.borrowed[file]
	if len(links) == 0 || header.Typeflag == tar.TypeLink || header.Typeflag == tar.TypeDir {
		return nil
	}
	delete(f.borrowed, file)
	if err := f.to.Add(ctx, entryOf(links[0], header), content); err != nil {
		return err
	}
	for _, link := range links[1:] {
		if err := f.to.HardLink(link, links[0]); err != nil {
			return err
		}
	}
	return nil
}

func entryOf(name string, header *tar.Header) tree.Entry {
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		return tree.Entry{Name: name, Mode: fs.FileMode(header.Mode).Perm(), Size: header.Size}
	case tar.TypeDir:
		return tree.Entry{Name: name, Mode: fs.ModeDir}
	case tar.TypeSymlink:
		return tree.Entry{Name: name, Mode: fs.ModeSymlink, Target: header.Linkname}
	default:
		return tree.Entry{Name: name, Mode: fs.ModeIrregular}
	}
}
