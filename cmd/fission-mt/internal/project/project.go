// Package project reads fission.yaml, which describes the functions of a folder. It checks the file's shape, and leaves
// the rules of each setting to the console.
package project

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

// FileName is that of the project file.
const FileName = "fission.yaml"

// ErrNotFound says that neither the folder nor one above it has a project file.
var ErrNotFound = errors.New("there is no " + FileName + " in this folder or above it")

// Project is the content of one file.
type Project struct {
	Name string
	// File is its path as the user would write it: relative to the working directory.
	File string
	// Functions are in the order of the file.
	Functions []*Function
}

// Function is one of a project's.
type Function struct {
	Name string
	// Path is the folder of its code, below the project's, with forward slashes.
	Path      string
	Settings  api.Settings
	Schedules []api.ScheduleSpec

	// lines are those of its keys, by the names that the console has for them. The function's own has the empty name.
	lines map[string]int
}

// Find loads the file in the folder, or else the nearest above it.
func Find(folder string) (*Project, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return nil, failure.New(failure.Invalid, "there is no folder %s", DisplayPath(folder))
	}
	for ; ; folder = filepath.Dir(folder) {
		if p, err := load(DisplayPath(filepath.Join(folder, FileName))); !errors.Is(err, fs.ErrNotExist) {
			return p, err
		}
		// Going on would deploy the project of a folder further up. Notepad adds the .txt.
		for _, near := range []string{"fission.yml", "fission.yaml.txt", "Fission.yaml"} {
			if _, err := os.Stat(filepath.Join(folder, near)); err == nil {
				return nil, failure.New(failure.Invalid, "rename %s to %s", DisplayPath(filepath.Join(folder, near)), FileName)
			}
		}
		if filepath.Dir(folder) == folder {
			return nil, failure.New(failure.Invalid, "%w; make one with fission-mt init, or name the folder with -C", ErrNotFound)
		}
	}
}

func load(path string) (*Project, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, content)
}

// DisplayPath returns an absolute path relative to the working directory, where that is shorter.
func DisplayPath(path string) string {
	// The system takes ".." from where the working directory really is, and not from the link that led there.
	working, _ := os.Getwd()
	resolved, _ := filepath.EvalSymlinks(working)
	relative, err := filepath.Rel(working, path)
	if err != nil || len(relative) > len(path) || !filepath.IsLocal(relative) && resolved != working {
		return path
	}
	return relative
}

// Root is the project's folder.
func (p *Project) Root() string { return filepath.Dir(p.File) }

// Names are those of the functions.
func (p *Project) Names() (names []string) {
	for _, f := range p.Functions {
		names = append(names, f.Name)
	}
	return names
}

// Select returns the functions of those names, or all if there is none.
func (p *Project) Select(names []string) ([]*Function, error) {
	for _, name := range names {
		if !slices.Contains(p.Names(), name) {
			return nil, failure.New(failure.Invalid, "%s has no function %q; it has %s", p.File, name, strings.Join(p.Names(), ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Functions), func(f *Function) bool { return len(names) > 0 && !slices.Contains(names, f.Name) }), nil
}

// Line returns that of a field such as "cors.origins", or else of the nearest key around it.
func (f *Function) Line(field string) int {
	for {
		if line, found := f.lines[field]; found || field == "" {
			return line
		}
		field = field[:max(0, strings.LastIndexAny(field, ".["))]
	}
}
