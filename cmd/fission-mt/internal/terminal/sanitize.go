package terminal

import (
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapeSequence matches those that set colours, move the cursor, or name the window. It is only for looks: any other
// is harmless once it has lost its escape character.
var escapeSequence = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b\n]*(\a|\x1b\\)`)

// Sanitize leaves of a text what cannot drive a terminal. Anyone who can call a function can get words into its log.
func Sanitize(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, escapeSequence.ReplaceAllString(text, ""))
}

// sanitizer is [Sanitize] for a stream.
type sanitizer struct {
	to io.Writer
	// partial is the beginning of a character, whose end comes with the next write.
	partial []byte
	midLine bool
}

func (s *sanitizer) Write(content []byte) (int, error) {
	s.partial = append(s.partial, content...)
	end := len(s.partial)
	for start := max(0, end-utf8.UTFMax+1); start < end; start++ {
		if !utf8.FullRune(s.partial[start:]) {
			end = start
		}
	}
	clean := Sanitize(string(s.partial[:end]))
	if clean != "" {
		s.midLine = !strings.HasSuffix(clean, "\n")
	}
	_, err := io.WriteString(s.to, clean)
	s.partial = append(s.partial[:0], s.partial[end:]...)
	return len(content), err
}
