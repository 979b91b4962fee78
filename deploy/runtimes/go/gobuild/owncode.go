package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// listedPackage is what `go list` says of a package.
type listedPackage struct {
	Dir        string
	GoFiles    []string
	EmbedFiles []string
	// Module is nil for a source that has vendor and no go.mod.
	Module *struct{ Main bool }
}

// ownCode lists the files that the builder may rewrite: those of the function's own packages that the program is compiled from.
// A file that the program also embeds is data, and is left out.
func (w *workspace) ownCode() ([]string, error) {
	// With -e, it is left to the build to report what is wrong with a package.
	listing, err := w.goListing("-e", "-deps", "-json=Dir,GoFiles,EmbedFiles,Module", ".")
	if err != nil {
		return nil, err
	}
	var files []string
	embedded := map[string]bool{}
	for decoder := json.NewDecoder(strings.NewReader(listing)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("read the output of go list: %w", err)
		}
		for _, name := range p.EmbedFiles {
			embedded[filepath.Join(p.Dir, name)] = true
		}
		if p.Module == nil || p.Module.Main {
			for _, name := range p.GoFiles {
				files = append(files, filepath.Join(p.Dir, name))
			}
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return embedded[file] || !w.owns(file) }), nil
}

// owns reports whether the file is in the workspace, is not vendored, and is not reached through a link, which could lead anywhere.
func (w *workspace) owns(file string) bool {
	name, inside := strings.CutPrefix(file, w.dir+"/")
	if !inside || slices.Contains(strings.Split(name, "/"), "vendor") {
		return false
	}
	root, rootErr := filepath.EvalSymlinks(w.dir)
	resolved, err := filepath.EvalSymlinks(file)
	return rootErr == nil && err == nil && resolved == filepath.Join(root, name)
}
