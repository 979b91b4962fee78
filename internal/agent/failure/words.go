package failure

import (
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"unicode"
)

// maxPageBytes is how much of a server's answer is read. An error page may begin with a long style sheet.
const maxPageBytes = 64 << 10

// Words returns what the body of a server's refusal says, as plain text of about maxBytes at most.
//
// Its patterns are compiled at each call, so that an agent that meets no failure spends no memory on them.
func Words(body io.Reader, maxBytes int) string {
	// Whatever arrived before an error is still worth showing.
	content, _ := io.ReadAll(io.LimitReader(body, maxPageBytes))
	text := string(content)
	// The declared type is no guide: Flask and Express call any text HTML, and "<module>" in a trace is no tag.
	if strings.HasPrefix(http.DetectContentType(content), "text/html") {
		text = withoutMarkup(text)
	}
	colors := regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]")
	return cut(strings.TrimSpace(printable(colors.ReplaceAllString(text, ""))), maxBytes)
}

func withoutMarkup(page string) string {
	for _, step := range []struct{ pattern, replacement string }{
		{`<!--.*?-->|<style\b.*?</style>|<script\b.*?</script>`, ""},
		{`<(br|/?(p|div|pre|li|tr|h[1-6]|title))\b[^>]*>`, "\n"},
		{`<[!/a-z][^>]*>`, ""},
		{`\s*\n`, "\n"},
	} {
		page = regexp.MustCompile("(?is)"+step.pattern).ReplaceAllString(page, step.replacement)
	}
	return strings.ReplaceAll(html.UnescapeString(page), "\u00a0", " ")
}

// printable drops the control characters but for line breaks and tabs, and replaces what is not UTF-8.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}
