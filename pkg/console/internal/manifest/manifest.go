// Package manifest tells whether a zip names dependencies that a builder must install.
package manifest

import (
	"encoding/json"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/sets"
)

// maxSize is more than any real manifest has. A larger one is left to the builder.
const maxSize = 1 << 20

// Files are those of a zip.
type Files interface {
	Names() []string
	Open(name string) (io.ReadCloser, error)
}

// Uninstalled lists the languages for which the files name dependencies, and do not hold them. A manifest that cannot
// be read counts, so that its own tool says what is wrong with it.
func Uninstalled(files Files) (languages []string) {
	names := files.Names()
	p := project{files: files, names: sets.New(names...), root: rootOf(names)}
	if p.lacksNodeModules() {
		languages = append(languages, "nodejs")
	}
	if p.lacksRequirements() {
		languages = append(languages, "python")
	}
	return languages
}

type project struct {
	files Files
	names sets.Set[string]
	// root is empty, or ends in a slash.
	root string
}

// rootOf steps into each folder that encloses all else, as the builders and the runtimes do. Dot files do not count.
func rootOf(names []string) (root string) {
	for {
		entries := sets.New[string]()
		for _, name := range names {
			if rest, inside := strings.CutPrefix(name, root); inside && !strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, "__pycache__/") {
				entries.Insert(strings.SplitAfter(rest, "/")[0])
			}
		}
		only, _ := entries.PopAny()
		if entries.Len() > 0 || !strings.HasSuffix(only, "/") {
			return root
		}
		root += only
	}
}

func (p project) read(name string) ([]byte, error) {
	file, err := p.files.Open(p.root + name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSize))
	if len(content) == maxSize {
		return nil, io.ErrShortBuffer
	}
	return content, err
}

func (p project) lacksNodeModules() bool {
	if !p.names.Has(p.root + "package.json") {
		return false
	}
	var named struct {
		Dependencies, OptionalDependencies map[string]any
		Workspaces                         any
	}
	content, err := p.read("package.json")
	if err != nil || json.Unmarshal(content, &named) != nil {
		return true
	}
	for name := range named.Dependencies {
		// pnpm installs links.
		if folder := p.root + "node_modules/" + name; !p.names.Has(folder+"/package.json") && !p.names.Has(folder) {
			return true
		}
	}
	installed := p.hasAny(func(name string) bool { return strings.HasPrefix(name, "node_modules/") })
	return !installed && (len(named.OptionalDependencies) > 0 || named.Workspaces != nil)
}

func (p project) lacksRequirements() bool {
	if !p.names.Has(p.root + "requirements.txt") {
		return false
	}
	// pip's --target leaves such a folder for each distribution.
	if p.hasAny(func(name string) bool { return strings.HasSuffix(strings.SplitAfter(name, "/")[0], ".dist-info/") }) {
		return false
	}
	content, err := p.read("requirements.txt")
	// As for pip, a carriage return alone ends a line too.
	for line := range strings.FieldsFuncSeq(string(content), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			return true
		}
	}
	return err != nil
}

// hasAny takes the names from the root on.
func (p project) hasAny(matches func(name string) bool) bool {
	for name := range p.names {
		if rest, inside := strings.CutPrefix(name, p.root); inside && matches(rest) {
			return true
		}
	}
	return false
}
