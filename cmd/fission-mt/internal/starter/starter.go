// Package starter writes a new project: a project file, and a function that deploys as it is.
package starter

import (
	"bytes"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/project"
)

// templates have a folder for each language. Their suffix keeps this repository's own tools away from them.
//
//go:embed files
var templates embed.FS

// Languages are those that have a starter.
var Languages = []string{"go", "nodejs", "php", "python", "ruby"}

// suffixLength lets the longest name of a function, with a hyphen and the suffix, be a project's.
const suffixLength = 5

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Starter describes a new project.
type Starter struct {
	// Name is that of the function.
	Name     string `json:"name"`
	Language string `json:"language"`
	Public   bool   `json:"public"`
}

// Result says what [Starter.Write] has done.
type Result struct {
	Starter
	// Project is the name with a random suffix. Two folders named api would otherwise be one project, in which each
	// deploy replaces or prunes the functions of the other.
	Project string   `json:"project"`
	Created []string `json:"created"`
	// Kept are the starter's files that the folder had already.
	Kept []string `json:"kept"`
}

// NameFor makes a name of a folder's.
func NameFor(folder string) string {
	absolute, _ := filepath.Abs(folder)
	name := notInName.ReplaceAllString(strings.ToLower(filepath.Base(absolute)), "-")
	if name = strings.Trim(name[:min(len(name), project.MaxFunctionName)], "-"); name == "" {
		return "hello"
	}
	return name
}

// Write makes the folder if need be, and overwrites nothing. In a folder that has files already the function is
// private, since what would be deployed is more than the starter.
func (s Starter) Write(folder string) (Result, error) {
	if err := s.check(folder); err != nil {
		return Result{}, err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil { //nolint:gosec // The user's umask decides.
		return Result{}, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return Result{}, err
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), ".") }) {
		s.Public = false
	}
	result := Result{Starter: s, Project: s.Name + "-" + strings.ToLower(rand.Text()[:suffixLength]), Created: []string{}, Kept: []string{}}
	files, err := template.ParseFS(templates, "files/*.tmpl", "files/"+s.Language+"/*.tmpl")
	if err != nil {
		return result, err
	}
	for _, file := range slices.SortedFunc(slices.Values(files.Templates()), func(a, b *template.Template) int { return strings.Compare(a.Name(), b.Name()) }) {
		// Package embed passes over a name that begins with a dot.
		path := filepath.Join(folder, strings.Replace(strings.TrimSuffix(file.Name(), ".tmpl"), "gitignore", ".gitignore", 1))
		switch err := result.create(path, file); {
		case errors.Is(err, fs.ErrExist):
			result.Kept = append(result.Kept, path)
		case err != nil:
			return result, err
		default:
			result.Created = append(result.Created, path)
		}
	}
	return result, nil
}

func (s Starter) check(folder string) error {
	file := filepath.Join(folder, project.FileName)
	if _, err := os.Lstat(file); err == nil {
		return failure.New(failure.Invalid, "%s is there already; edit it, or name a new folder", file)
	}
	if !slices.Contains(Languages, s.Language) {
		return failure.New(failure.Invalid, "choose a --language: %s", strings.Join(Languages, ", "))
	}
	if !project.IsName(s.Name, project.MaxFunctionName) {
		return failure.New(failure.Invalid, "--name takes up to %d lower-case letters, digits and inner hyphens", project.MaxFunctionName)
	}
	return nil
}

func (r Result) create(path string, from *template.Template) error {
	var content bytes.Buffer
	if err := from.Execute(&content, r); err != nil {
		return fmt.Errorf("filling in %s: %w", from.Name(), err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) //nolint:gosec // The user's umask decides.
	if err != nil {
		return err
	}
	_, err = content.WriteTo(file)
	return errors.Join(err, file.Close())
}
