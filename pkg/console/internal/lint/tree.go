package lint

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/console/internal/archive"
)

// tree is an archive, as a runtime would find it unpacked.
type tree struct {
	files   map[string][]byte
	sources map[string]*source
	// roots are "." and the folders, outermost first, that enclose everything else.
	roots []string
}

func newTree(files []archive.File) *tree {
	t := &tree{files: map[string][]byte{}, sources: map[string]*source{}, roots: []string{"."}}
	known := languages()
	regular := map[string][]byte{}
	for _, file := range files {
		if !file.Link {
			regular[file.Name] = file.Content
		}
	}
	for _, file := range files {
		isFile := true
		if file.Link {
			// A link to a file stands for that file.
			file.Content, isFile = regular[path.Join(path.Dir(file.Name), string(file.Content))]
		}
		t.files[file.Name] = file.Content
		if isFile && slices.ContainsFunc(known, func(language dialect) bool { return language.owns(file.Name) }) {
			t.sources[file.Name] = &source{File: file}
		}
	}
	for root := "."; ; {
		names := t.visible(root)
		if len(names) != 1 {
			return t
		}
		root = path.Join(root, names[0])
		if t.has(root) {
			return t
		}
		t.roots = append(t.roots, root)
	}
}

// visible lists what a folder holds, but for what the runtimes ignore.
func (t *tree) visible(folder string) []string {
	names := map[string]bool{}
	for file := range t.files {
		rest, inside := strings.CutPrefix(file, folder+"/")
		name, _, _ := strings.Cut(rest, "/")
		if (inside || folder == ".") && !strings.HasPrefix(name, ".") && name != "__pycache__" {
			names[name] = true
		}
	}
	return slices.Collect(maps.Keys(names))
}

func (t *tree) has(name string) bool {
	_, found := t.files[name]
	return found
}

// of lists a language's files by name.
func (t *tree) of(language dialect) []*source {
	var sources []*source
	for _, name := range slices.Sorted(maps.Keys(t.sources)) {
		if language.owns(name) {
			sources = append(sources, t.sources[name])
		}
	}
	return sources
}

// first lists the first source file, if any, that is the name in root with one of the suffixes.
func (t *tree) first(root, name string, suffixes ...string) []string {
	for _, suffix := range suffixes {
		if file := path.Join(root, name+suffix); t.sources[file] != nil {
			return []string{file}
		}
	}
	return nil
}

func (t *tree) matching(wanted func(name string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.sources)), func(name string) bool { return !wanted(name) })
}
