package build

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// maxOutputBytes keeps Packages small, since every watcher gets the log with each change.
const maxOutputBytes = 64 << 10

var terminalSequence = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`)

// Printable returns the end of a tenant's text, without anything that would steer a terminal.
func Printable(text string) string {
	text = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, terminalSequence.ReplaceAllString(text, ""))
	if len(text) <= maxOutputBytes {
		return text
	}
	return fmt.Sprintf("[only the last %d KiB are kept]\n%s", maxOutputBytes>>10, strings.ToValidUTF8(text[len(text)-maxOutputBytes:], ""))
}
