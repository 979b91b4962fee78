package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/deploy/runtimes/go/layout"
)

// selection is what an entry point picks from a package.
type selection struct {
	// Root is the package's folder.
	Root string `json:"root"`
	// Lone says that the package is one file, whose stored name means nothing to its author.
	Lone bool `json:"lone"`
	// Files are the sources in which to look for the function.
	Files []string `json:"files"`
	// FileNamed and Function say what the entry point spells out.
	FileNamed bool   `json:"fileNamed"`
	Function  string `json:"function"`
}

func selectSources(codePath, entryPoint, extension string) (selection, error) {
	// The interpreters report files by their real paths.
	codePath, err := filepath.EvalSymlinks(codePath)
	if err != nil {
		return selection{}, err
	}
	module, function := splitEntryPoint(entryPoint, extension)
	selected := selection{Root: filepath.Dir(codePath), Files: []string{codePath}, FileNamed: module != "", Function: function}
	info, err := os.Stat(codePath)
	if err != nil {
		return selection{}, err
	}
	selected.Lone = !info.IsDir()
	if info.IsDir() {
		selected.Root = layout.Root(codePath)
		wanted := "*" + extension
		if module != "" {
			wanted = module
			selected.Files = findModule(codePath, module, extension)
		} else {
			selected.Files, err = allSources(selected.Root, extension)
		}
		if err != nil {
			return selection{}, err
		}
		if len(selected.Files) == 0 {
			return selection{}, fmt.Errorf("no file matches %q; the package holds: %s", wanted, layout.Summary(selected.Root))
		}
	}
	for _, file := range selected.Files {
		if err := layout.CheckEncoding(file, selected.nameOf(file)); err != nil {
			return selection{}, err
		}
	}
	return selected, nil
}

// nameOf is what a message calls the file.
func (s selection) nameOf(file string) string {
	if s.Lone {
		return layout.LoneFile
	}
	return strings.TrimPrefix(file, s.Root+"/")
}

// splitEntryPoint reads file::function, file.extension, module.function and function.
func splitEntryPoint(entryPoint, extension string) (module, function string) {
	if module, function, found := strings.Cut(entryPoint, "::"); found {
		return module, function
	}
	if strings.HasSuffix(entryPoint, extension) {
		return entryPoint, ""
	}
	dot := strings.LastIndex(entryPoint, ".")
	return entryPoint[:max(dot, 0)], entryPoint[dot+1:]
}

func findModule(tree, module, extension string) []string {
	for _, folder := range layout.Enclosing(tree) {
		for _, name := range []string{module + extension, module, strings.ReplaceAll(module, ".", "/") + extension} {
			file := filepath.Join(folder, name)
			if info, err := os.Stat(file); err == nil && !info.IsDir() && filepath.IsLocal(name) {
				return []string{file}
			}
		}
	}
	return nil
}

// allSources lists the function's own code, without its libraries and tests.
func allSources(root, extension string) (files []string, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		ignored := layout.Ignored(entry.Name()) || slices.Contains([]string{"vendor", "spec", "test", "tests"}, name)
		if ignored && entry.IsDir() {
			return fs.SkipDir
		}
		if !ignored && !entry.IsDir() && filepath.Ext(name) == extension {
			files = append(files, filepath.Join(root, name))
		}
		return nil
	})
	return files, err
}
