package build

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/fission/fission/pkg/auth/hmac"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

// maxOutputBytes keeps Packages small, since every watcher gets the log with each change.
const maxOutputBytes = 64 << 10

var terminalSequence = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`)

// redact takes the builder's keys out of a build's output. They are among its variables, which scripts like to print, and
// more people may read a Package than a Secret.
func redact(output string, builder keys.Pair) string {
	for _, key := range [][]byte{builder.Current, builder.Old} {
		if len(key) > 0 {
			output = strings.ReplaceAll(output, hmac.EncodeKeyForEnv(key), "[redacted]")
		}
	}
	return output
}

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
