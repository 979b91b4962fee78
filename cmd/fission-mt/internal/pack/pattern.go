package pack

import (
	"regexp"
	"runtime"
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
}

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
	glob, p.negated = strings.CutPrefix(glob, "!")
	glob, p.foldersOnly = strings.CutSuffix(glob, "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	flags := "(?s)"
	// Git sets core.ignoreCase on these systems.
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		flags = "(?si)"
	}
	var err error
	p.form, err = regexp.Compile(flags + "^" + translate(strings.TrimPrefix(glob, "/")) + "$")
	return p, err == nil
}

// translate turns a glob into a regular expression.
func translate(glob string) string {
	var form strings.Builder
	segments := strings.Split(glob, "/")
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
