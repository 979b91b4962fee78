package pack

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/project"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/text"
)

const ownIgnoreFile = ".fissionignore"

// clutter is what tools leave in a folder, and no function needs. An ignore file can bring it back.
var clutter = parsePatterns(`
.gitignore
.gitattributes
.fissionignore
.envrc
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
// of a .env is as secret as the file.
func isPrivate(name string) bool {
	name = strings.ToLower(strings.Trim(name, "#~"))
	return name == ".git" || name == ".env" || strings.HasPrefix(name, ".env.") || name == project.FileName
}

// ignoreFile has the patterns of one file, and the folder that they are relative to.
type ignoreFile struct {
	folder   string
	patterns []pattern
}

// rules are the ignore files that apply in a folder, the outermost first. Any .fissionignore outranks any of Git's,
// so that it can bring back what belongs in a deploy but not in the repository, such as vendor.
type rules struct{ git, own []ignoreFile }

// rulesAbove returns those of the folders above one: up to the repository's root or, outside a repository, the project's.
func rulesAbove(folder, projectRoot string) (r rules, err error) {
	top := projectRoot
	for candidate := projectRoot; ; candidate = filepath.Dir(candidate) {
		if _, err := os.Lstat(filepath.Join(candidate, ".git")); err == nil {
			top = candidate
			break
		}
		if filepath.Dir(candidate) == candidate {
			break
		}
	}
	var above []string
	for ; folder != top; folder = filepath.Dir(folder) {
		above = append(above, filepath.Dir(folder))
	}
	r.git = []ignoreFile{{folder: top, patterns: clutter}}
	for _, folder := range slices.Backward(above) {
		if r, err = r.enter(folder); err != nil {
			return r, err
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
	}
	ignored, gitErr := readPatterns(filepath.Join(folder, ".gitignore"))
	own, ownErr := readPatterns(filepath.Join(folder, ownIgnoreFile))
	return rules{
		git: append(slices.Clip(r.git), ignoreFile{folder, append(excluded, ignored...)}),
		own: append(slices.Clip(r.own), ignoreFile{folder, own}),
	}, errors.Join(excludeErr, gitErr, ownErr)
}

// gitFolder finds the repository whose root the folder is. In a submodule or a worktree, .git is a file that points to it.
func gitFolder(root string) (folder string, found bool) {
	follow := func(from, file, prefix string) string {
		pointer, err := os.ReadFile(filepath.Join(from, file))
		if err != nil {
			return filepath.Join(from, file)
		}
		target := strings.TrimSpace(strings.TrimPrefix(string(pointer), prefix))
		if filepath.IsAbs(target) {
			return target
		}
		return filepath.Join(from, target)
	}
	folder = follow(root, ".git", "gitdir:")
	if _, err := os.Stat(filepath.Join(folder, "commondir")); err == nil {
		folder = follow(folder, "commondir", "")
	}
	info, err := os.Stat(folder)
	return folder, err == nil && info.IsDir()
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
	return parsePatterns(decoded), nil
}

func parsePatterns(lines string) (patterns []pattern) {
	for line := range strings.FieldsFuncSeq(lines, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if p, ok := parsePattern(line); ok {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

// ignores goes by the last pattern that matches. The folder that holds the path must have been entered.
func (r rules) ignores(path string, isFolder bool) bool {
	for _, file := range slices.Backward(slices.Concat(r.git, r.own)) {
		if len(file.patterns) == 0 {
			continue
		}
		// macOS may keep accents apart from their letters.
		relative := norm.NFC.String(strings.TrimPrefix(filepath.ToSlash(path[len(file.folder):]), "/"))
		for _, p := range slices.Backward(file.patterns) {
			if (isFolder || !p.foldersOnly) && p.form.MatchString(relative) {
				return !p.negated
			}
		}
	}
	return false
}
