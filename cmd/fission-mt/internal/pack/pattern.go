package pack

import (
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// pattern is one line of an ignore file, as gitignore(5) defines it.
//
// go-git's matcher also tries a pattern on each folder above a file. So to it "!*/" or "!config" brings back every
// ignored file below such a folder, which here would upload it.
type pattern struct {
	// form matches a path below the ignore file's folder.
	form                 *regexp.Regexp
	negated, foldersOnly bool
	// literal says that it has no wildcard, and anchored that it has a slash, and so does not match at any depth.
	literal, anchored bool
	// segments are the parts of the glob that form is made of.
	segments []string

	// file, line and text are for people to read.
	file, text string
	line       int
}

// wildcard matches a glob that has one which is not escaped.
var wildcard = regexp.MustCompile(`^(?:\\.|[^\\])*?[*?\[]`)

// characterClass matches a [...] at the start of a text, with its negation, a first member ], and the others.
var characterClass = regexp.MustCompile(`^\[([!^]?)(\]?)((?:\[:[a-z]+:\]|\\.|[^\]\\])*)\]`)

// parsePattern returns false for a blank line, a comment, and a pattern that is malformed, which Git passes over too.
func parsePattern(line string) (p pattern, ok bool) {
	// A character from another encoding is not known, so any counts as it.
	glob := norm.NFC.String(strings.ToValidUTF8(line, "?"))
	if trimmed := strings.TrimRight(glob, " \t"); strings.HasSuffix(trimmed, `\`) && trimmed != glob {
		glob = glob[:len(trimmed)+1]
	} else {
		glob = trimmed
	}
	if glob == "" || glob[0] == '#' {
		return p, false
	}
	p.text = glob
	glob, p.negated = strings.CutPrefix(glob, "!")
	glob, p.foldersOnly = strings.CutSuffix(glob, "/")
	p.literal = !wildcard.MatchString(glob)
	p.anchored = strings.Contains(glob, "/")
	if !p.anchored {
		glob = "**/" + glob
	}
	p.segments = strings.Split(strings.TrimPrefix(glob, "/"), "/")
	var err error
	p.form, err = compile(p.segments)
	return p, err == nil
}

// reachesInto reports whether the pattern may match something in a folder. That is "" for the ignore file's own.
func (p pattern) reachesInto(folder string) bool {
	if folder == "" {
		return true
	}
	depth := strings.Count(folder, "/") + 1
	if i := slices.Index(p.segments, "**"); i >= 0 && i < depth {
		return matchesSegments(append(slices.Clone(p.segments[:i]), "**"), folder)
	}
	return len(p.segments) > depth && matchesSegments(p.segments[:depth], folder)
}

// isAllOf reports whether the pattern names the folder and then all that it holds, as dist/* and dist/** do. For the
// ignore file's own folder, which is "", a lone * does.
func (p pattern) isAllOf(folder string) bool {
	named := p.segments
	if named[len(named)-1] == "*" {
		named = named[:len(named)-1]
	}
	for len(named) > 0 && named[len(named)-1] == "**" {
		named = named[:len(named)-1]
	}
	switch {
	case p.foldersOnly, len(named) == len(p.segments):
		return false
	case len(named) == 0:
		return folder == ""
	default:
		return named[len(named)-1] != "*" && matchesSegments(named, folder)
	}
}

// isForHidden reports whether it matches only names that begin with a dot.
func (p pattern) isForHidden() bool { return strings.HasPrefix(p.segments[len(p.segments)-1], ".") }

func matchesSegments(segments []string, path string) bool {
	form, err := compile(segments)
	return err == nil && form.MatchString(path)
}

func compile(segments []string) (*regexp.Regexp, error) {
	flags := "(?s)"
	// Git sets core.ignoreCase on these systems.
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		flags = "(?si)"
	}
	return regexp.Compile(flags + "^" + translate(segments) + "$")
}

// translate turns a glob into a regular expression.
func translate(segments []string) string {
	var form strings.Builder
	for i, segment := range segments {
		switch last := i == len(segments)-1; {
		case segment == "**" && last:
			form.WriteString(".+")
		case segment == "**":
			form.WriteString("(.*/)?")
		case last:
			form.WriteString(translateSegment(segment))
		default:
			form.WriteString(translateSegment(segment) + "/")
		}
	}
	return form.String()
}

func translateSegment(glob string) string {
	var form strings.Builder
	for glob != "" {
		taken := 1
		switch class := characterClass.FindStringSubmatch(glob); {
		case glob[0] == '*':
			form.WriteString("[^/]*")
		case glob[0] == '?':
			form.WriteString("[^/]")
		case class != nil && class[1] != "":
			// No class matches a slash. That is added as a range, so that a hyphen after it stays a hyphen.
			form.WriteString("[^/-/" + regexp.QuoteMeta(class[2]) + class[3] + "]")
			taken = len(class[0])
		case class != nil:
			form.WriteString(class[0])
			taken = len(class[0])
		case glob[0] == '\\' && len(glob) > 1:
			form.WriteString(regexp.QuoteMeta(glob[1:2]))
			taken = 2
		default:
			form.WriteString(regexp.QuoteMeta(glob[:1]))
		}
		glob = glob[taken:]
	}
	return form.String()
}
