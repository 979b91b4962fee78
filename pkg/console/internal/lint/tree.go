package lint

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/internal/archive"
)

// tree is an archive, as a runtime would find it unpacked.
type tree struct {
	files   map[string][]byte
	sources map[string]*source
	// unread names the source files that are not checked.
	unread []string
	// unreadOwn names those of them that are no dependencies.
	unreadOwn []string
	// roots are "." and the folders, outermost first, that enclose everything else.
	roots []string
}

func newTree(files []archive.File) *tree {
	t := &tree{files: make(map[string][]byte, len(files)), sources: map[string]*source{}, roots: []string{"."}}
	for _, file := range files {
		t.files[file.Name] = file.Content
	}
	t.addSources(files)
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

// addSources lets a link to a file stand for that file, as far as there is room for the copies.
func (t *tree) addSources(files []archive.File) {
	regular := map[string]*archive.File{}
	for i, file := range files {
		if !file.Link {
			regular[file.Name] = &files[i]
		}
	}
	copies := budget{files: maxLinks, bytes: maxFileBytes}
	for _, file := range files {
		if file.Link && !file.Unread {
			target := regular[path.Join(path.Dir(file.Name), string(file.Content))]
			if target == nil {
				continue
			}
			file.Content, file.Unread = target.Content, target.Unread || !copies.take(int64(len(target.Content)))
			t.files[file.Name] = file.Content
		}
		switch {
		case !isSource(file.Name):
		case file.Unread:
			t.unread = append(t.unread, file.Name)
			if !file.Dependency {
				t.unreadOwn = append(t.unreadOwn, file.Name)
			}
		default:
			t.sources[file.Name] = &source{File: file}
		}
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

// folder is the innermost root, which is the function's working directory.
func (t *tree) folder() string { return t.roots[len(t.roots)-1] }

// relative is what an entry point calls a file.
func (t *tree) relative(name string) string { return strings.TrimPrefix(name, t.folder()+"/") }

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
