package pattern

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fission/fission/pkg/utils/httpmux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVariablesGetTheirOwnValues(t *testing.T) {
	p, err := Parse(`/v/{kind:(a|b)(c)?}/{user-id:[0-9]{2}}.{rest}/`, true)
	require.NoError(t, err)
	params, rest, ok := p.Match("/v/bc/42.json/more/")
	require.True(t, ok)
	assert.Equal(t, []Param{{"kind", "bc"}, {"user-id", "42"}, {"rest", "json"}}, params)
	assert.Equal(t, "more/", rest)
	assert.Equal(t, "/v/", p.Literal())
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for text, cause := range map[string]string{
		"/{id":                     "never closed",
		"/{id:[0-9]{2}":            "never closed",
		"/{}":                      "variable name",
		"/{:x}":                    "variable name",
		"/{a b}":                   "variable name",
		"/{id:[}":                  "missing closing ]",
		"/{id:a)|(.*}":             "unexpected )",
		"/{id:(abc){999}}":         "600 instructions",
		strings.Repeat("/{a}", 33): "32 variables",
		strings.Repeat("/a", 1025): "2048 bytes",
	} {
		_, err := Parse(text, false)
		assert.ErrorContains(t, err, cause, text)
	}
}

// FuzzParse holds the parser to upstream's matcher, for the templates that both accept.
func FuzzParse(f *testing.F) {
	for _, seed := range [][2]string{
		{"/a", "/a"}, {"/a/{b}", "/a/x"}, {"/a/{b}/", "/a/x/y"}, {"/{a:.*}.js", "/x/y.js"}, {"/{a:x|y}z", "/x"},
		{"/{a:[0-9]{2,3}}", "/1234"}, {"/{a:(?i)x}y", "/XY"}, {`/{a:\Q}/b`, "//b"}, {"/a}", "/a}"}, {"/{a:}", "/"}, {"/{{", ""},
	} {
		f.Add(seed[0], seed[1], false)
		f.Add(seed[0], seed[1], true)
	}
	f.Fuzz(func(t *testing.T, text, path string, prefix bool) {
		p, err := Parse(text, prefix)
		if err != nil {
			return
		}
		params, rest, ok := p.Match(path)
		if ok {
			assert.True(t, strings.HasPrefix(path, p.Literal()))
			assert.True(t, strings.HasSuffix(path, rest))
			assert.True(t, prefix || rest == "")
			for _, param := range params {
				assert.Contains(t, path, param.Value)
			}
		}

		upstream := httpmux.New()
		handle, kind := upstream.Handle, httpmux.Exact
		if prefix {
			handle, kind = upstream.HandlePrefix, httpmux.Prefix
		}
		// Upstream's literal part is a regexp too, which reads bad bytes as U+FFFD and lets \Q and ^ see beyond a variable.
		sameReading := utf8.ValidString(path) && !strings.ContainsAny(text, `\^`)
		if sameReading && httpmux.CompilePattern(text, kind) == nil {
			handle(text, http.NotFoundHandler())
			_, matched := upstream.Match(&http.Request{URL: &url.URL{Path: path}})
			assert.Equal(t, matched, ok)
		}
	})
}
