package pack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/project"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/text"
)

const ownIgnoreFile = ".fissionignore"

// clutter is what tools leave in a folder, and no function needs. Only a .fissionignore can bring it back.
var clutter = parsePatterns("", `
.gitignore
.gitattributes
.fissionignore
.envrc
.flaskenv
*.[eE][nN][vV]
.hg/
.svn/
.idea/
.vscode/
.venv/
__pycache__/
.mypy_cache/
.pytest_cache/
.ruff_cache/
.DS_Store
._*
Thumbs.db
desktop.ini
.*.sw[op]
.#*
*~
`)

// isPrivate reports whether a file or folder of that name stays out whatever the ignore files say. An editor's backup
// of a .env, or a copy such as ".env (1)", is as secret as the file.
func isPrivate(name string) bool {
	name = strings.ToLower(strings.Trim(name, "#~"))
	rest, isEnv := strings.CutPrefix(name, ".env")
	next, _ := utf8.DecodeRuneInString(rest)
	return name == ".git" || name == project.FileName || isEnv && !unicode.IsLetter(next)
}

// rule is a pattern, with the folder that it is relative to.
type rule struct {
	pattern
	folder string
}

func rulesIn(folder string, patterns []pattern) (added []rule) {
	for _, p := range patterns {
		added = append(added, rule{p, folder})
	}
	return added
}

// relative takes a path that is the rule's folder, or lies in it.
func (r rule) relative(path string) string {
	// macOS may keep accents apart from their letters.
	return norm.NFC.String(strings.TrimPrefix(filepath.ToSlash(path[len(r.folder):]), "/"))
}

func (r rule) matches(path string, isFolder bool) bool {
	return (isFolder || !r.foldersOnly) && r.form.MatchString(r.relative(path))
}

func (r rule) reason() string { return fmt.Sprintf("%s:%d: %s", r.file, r.line, r.text) }

// rules are those that apply in a folder, the weakest first.
type rules struct {
	git, own []rule
	// global are added to git at the root of each repository.
	global []pattern
	// inherited is why the folder itself is left out, if it is entered only for a path in it that .fissionignore names.
	inherited string
}

// rulesFor returns those of a function's folder, with those of the folders above it.
func rulesFor(ctx context.Context, folder, projectRoot string) (r rules, err error) {
	top := topFolder(projectRoot)
	if r.global, err = globalPatterns(ctx, top); err != nil {
		return r, err
	}
	r.git = rulesIn(top, r.global)
	way := []string{folder}
	for ; folder != top; folder = filepath.Dir(folder) {
		way = append(way, filepath.Dir(folder))
	}
	for _, folder := range slices.Backward(way) {
		if r, err = r.enter(folder); err != nil {
			return r, err
		}
		// These are the folders that path names.
		if len(folder) > len(projectRoot) {
			r = r.withContentsOf(folder)
		}
	}
	return r, nil
}

// enter returns the rules with those of a folder added.
func (r rules) enter(folder string) (rules, error) {
	var excluded []pattern
	var excludeErr error
	if repository, found := gitFolder(folder); found {
		excluded, excludeErr = readPatterns(filepath.Join(repository, "info", "exclude"))
		excluded = slices.Concat(r.global, excluded)
	}
	ignored, gitErr := readPatterns(filepath.Join(folder, ".gitignore"))
	own, ownErr := readPatterns(filepath.Join(folder, ownIgnoreFile))
	r.git = append(slices.Clip(r.git), rulesIn(folder, append(excluded, ignored...))...)
	r.own = append(slices.Clip(r.own), rulesIn(folder, own)...)
	return r, errors.Join(excludeErr, gitErr, ownErr)
}

// withContentsOf is for a folder that the user has asked for by name, and that has been entered. It drops the lines
// by which Git ignores that folder whole, such as dist/*, so that they do no more than dist/ would.
//
// In "api/*, !api/main.py" the same form begins an allow-list, which keeps the folder's other files private, and so
// stays. The exception of a hidden file, such as !dist/.gitkeep, makes no allow-list.
func (r rules) withContentsOf(folder string) rules {
	r.git = slices.Clone(r.git)
	for i := len(r.git) - 1; i >= 0; i-- {
		line := r.git[i]
		if line.negated && !line.isForHidden() && line.reachesInto(line.relative(folder)) {
			break
		}
		if !line.negated && line.isAllOf(line.relative(folder)) {
			r.git = slices.Delete(r.git, i, i+1)
		}
	}
	return r
}

// verdict is what becomes of a file or a folder.
type verdict struct {
	// reason says why it is left out. It is empty if it is not.
	reason string
	// named says that a .fissionignore asks for it by name.
	named bool
	// holdsNamed says that it is left out but for something in it, which a .fissionignore asks for by name.
	holdsNamed bool
}

// judge takes a path in the folder that was entered last.
//
// A .fissionignore can bring back what belongs in a deploy but not in the repository, such as vendor, but only by its
// name. A line such as !*.json is part of an allow-list, whose author did not mean the credentials.json that Git
// ignores, and so it undoes only the lines of .fissionignore.
func (r rules) judge(path string, isFolder bool) verdict {
	if isPrivate(filepath.Base(path)) {
		return verdict{reason: "never uploaded"}
	}
	undone := false
	for _, line := range slices.Backward(r.own) {
		if !line.matches(path, isFolder) {
			continue
		}
		if !line.negated && undone {
			break
		}
		if !line.negated {
			return verdict{reason: line.reason()}
		}
		if line.literal {
			return verdict{named: true}
		}
		undone = true
	}
	reason := r.reasonOfOthers(path, isFolder)
	namesPart := func(line rule) bool {
		return line.negated && line.literal && line.anchored && line.reachesInto(line.relative(path))
	}
	return verdict{reason: reason, holdsNamed: reason != "" && isFolder && slices.ContainsFunc(r.own, namesPart)}
}

// reasonOfOthers says why a path is left out if no .fissionignore has a say, or is empty.
func (r rules) reasonOfOthers(path string, isFolder bool) string {
	if r.inherited != "" {
		return r.inherited
	}
	for _, line := range slices.Backward(r.git) {
		if !line.matches(path, isFolder) {
			continue
		}
		if line.negated {
			break
		}
		return line.reason()
	}
	for _, p := range clutter {
		if (rule{p, filepath.Dir(path)}).matches(path, isFolder) {
			return "clutter"
		}
	}
	if isFolder && isRegularFile(filepath.Join(path, "pyvenv.cfg")) {
		return "clutter: a virtual environment of Python"
	}
	return ""
}

// readPatterns fails for a file that is there but cannot be understood, since what it names would be uploaded.
func readPatterns(path string) ([]pattern, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, failure.New(failure.Invalid, "%w", err)
	}
	decoded, err := text.Decode(content)
	// PowerShell's >> appends UTF-16 to a file of UTF-8.
	if err != nil || strings.ContainsRune(decoded, 0) {
		return nil, failure.New(failure.Invalid, "%s is not in UTF-8, or only in part, so what it ignores is not known; save it as UTF-8", project.DisplayPath(path))
	}
	return parsePatterns(project.DisplayPath(path), decoded), nil
}

func parsePatterns(file, content string) (patterns []pattern) {
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content), "\n") {
		if p, ok := parsePattern(line); ok {
			p.file = file
			p.line = i + 1
			patterns = append(patterns, p)
		}
	}
	return patterns
}
