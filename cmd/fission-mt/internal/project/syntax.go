package project

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/text"
)

const maxFileBytes = 256 << 10

var (
	lineBreak = regexp.MustCompile(`\r\n|\r|\n`)
	// yamlPrefix begins the library's errors.
	yamlPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	// specialSpaceAtKey matches a space other than the plain one, in a line's indentation or after its key.
	specialSpaceAtKey = regexp.MustCompile(`^ *(-|[\w-]+:)?[^\P{Zs} ]`)

	// commonMistakes explain a line that is not YAML.
	commonMistakes = []struct {
		form  *regexp.Regexp
		cause string
	}{
		{regexp.MustCompile(`^ *\t`), "this line is indented with a tab, which YAML forbids; indent with spaces"},
		{regexp.MustCompile("^```"), "this line is left from Markdown; delete it, and the one like it at the end"},
		{regexp.MustCompile(`^(<{7}|={7}|>{7})`), "this line is left from a merge conflict"},
		{regexp.MustCompile(`\bcron:\s+[*@]`), `a cron that begins with * or @ needs quotes, as in cron: "*/5 * * * *"`},
		{regexp.MustCompile("(:\\s|-\\s|[\\[,])\\s*[*@`%]"), "a value that begins with *, @, % or ` needs quotes"},
		{regexp.MustCompile(`:\s+"[^"]*\\`), "in double quotes a backslash begins an escape; use single quotes"},
		{regexp.MustCompile(`^[^:{]*:\s+[^"'{\[#][^#]*:(\s|$)`), "a value that has a colon before a space, or at its end, needs quotes"},
	}
)

// parseYAML returns the root of the file's only document.
func parseYAML(file string, content []byte) (*yaml.Node, error) {
	if len(content) > maxFileBytes {
		return nil, failure.New(failure.Invalid, "%s is larger than the limit of %d KiB", file, maxFileBytes>>10)
	}
	decoded, err := text.Decode(content)
	if err != nil {
		return nil, failure.New(failure.Invalid, "%s cannot be read as text; save it as UTF-8: %w", file, err)
	}
	lines := lineBreak.Split(decoded, -1)
	for i, line := range lines {
		if cause := encodingDamage(line); cause != "" {
			return nil, failure.At(failure.Invalid, file, i+1, "%s", cause)
		}
		// An editor that indents with tabs leaves them on empty lines too.
		if strings.Trim(line, " \t") == "" {
			lines[i] = ""
		}
	}
	// Whether the last line has a line break must not change a value that ends there.
	if lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	documents, err := parseLines(lines)
	switch {
	case err != nil:
		line, cause := explain(lines[:failingLine(lines, err)], err)
		return nil, failure.At(failure.Invalid, file, line, "%s", cause)
	case len(documents) == 0:
		return nil, failure.At(failure.Invalid, file, 1, "the file is empty; it needs the keys project and functions")
	case len(documents) > 1:
		return nil, failure.At(failure.Invalid, file, documents[1].Line, "a second document begins here; remove the --- and list all functions in the first")
	}
	return documents[0].Content[0], nil
}

// parseLines leaves out empty documents.
func parseLines(lines []string) (documents []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines, "\n") + "\n")); ; {
		document := &yaml.Node{}
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if !isBlank(document.Content[0]) {
			documents = append(documents, document)
		}
	}
}

// failingLine finds the shortest beginning of the file that fails as the whole does. The library's own number is often
// that of the enclosing map, and some of its errors have none.
func failingLine(lines []string, whole error) int {
	passes, fails := 0, len(lines)
	for fails-passes > 1 {
		middle := (passes + fails) / 2
		if _, err := parseLines(lines[:middle]); err != nil && problemOf(err) == problemOf(whole) {
			fails = middle
		} else {
			passes = middle
		}
	}
	return fails
}

func problemOf(err error) string { return yamlPrefix.ReplaceAllString(err.Error(), "") }

// explain takes the lines up to the one that fails.
func explain(lines []string, err error) (line int, cause string) {
	// Such a space makes a plain text of its line, which fails only at the next key.
	if i := slices.IndexFunc(lines, specialSpaceAtKey.MatchString); i >= 0 {
		return i + 1, wordProcessorDamage(lines[i])
	}
	line = len(lines)
	if cause := wordProcessorDamage(lines[line-1]); cause != "" {
		return line, cause
	}
	for _, mistake := range commonMistakes {
		if mistake.form.MatchString(lines[line-1]) {
			return line, mistake.cause
		}
	}
	return line, fmt.Sprintf("this is not YAML (%s); check the indentation, the quotes and the colon here and on the line before", problemOf(err))
}

// encodingDamage says why a line is not text, if it is not.
func encodingDamage(line string) string {
	if !utf8.ValidString(line) || strings.ContainsAny(line, "\x00\uFFFD") {
		return "this line is not in UTF-8; save the file as UTF-8"
	}
	for _, r := range line {
		if r != '\t' && unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			return fmt.Sprintf("this line has the control character %U; delete it", r)
		}
	}
	return ""
}

// wordProcessorDamage names what comes with text that was pasted from a document or a chat, and what YAML would take
// for a part of a key or a value. Inside quotes it is meant.
func wordProcessorDamage(unquoted string) string {
	for i, r := range unquoted {
		switch {
		case r != ' ' && unicode.Is(unicode.Zs, r):
			return fmt.Sprintf("this line has a non-breaking or other special space (%U); type a plain space, or put the value in quotes", r)
		case slices.Contains([]rune{'\u200B', '\u2060', '\uFEFF', '\u00AD', '\u200E', '\u200F'}, r):
			return fmt.Sprintf("this line has an invisible character (%U); type it again, or put the value in quotes", r)
		case i == 0 && strings.ContainsRune("“”„‘’«", r):
			return fmt.Sprintf(`this line has the typographic quote %c; type a plain " in its place`, r)
		}
	}
	return ""
}
