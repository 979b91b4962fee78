package pattern

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCostlyTemplatesAreRefused(t *testing.T) {
	for expression, cause := range map[string]string{
		`\pL{900}`:                             "600 instructions",
		`(.*){600}Z`:                           "600 instructions",
		strings.Repeat(`\pL-`, 8):              "4096 ranges",
		"[" + strings.Repeat(`\pL`, 600) + "]": "16 Unicode classes",
		`(?i)[B-\x{1E942}]`:                    "ignores case",
		"(?si:[B-\U0001E942])":                 "ignores case",
	} {
		_, err := Parse("/{a:"+expression+"}", false)
		assert.ErrorContains(t, err, cause, expression)
	}
}

func TestRepeatsShareTheirCharacterClass(t *testing.T) {
	for _, text := range []string{`/{a:\pL{500}}`, "/{a:" + strings.Repeat("(", 200) + `\pL` + strings.Repeat(")", 200) + "}"} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse(text, false)
		runtime.ReadMemStats(&after)
		require.NoError(t, err)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(512<<10), text)
	}
}

func TestTheLargerATemplateTheShorterThePathsItMatches(t *testing.T) {
	p, err := Parse(`/{a:(.*){100}Z}`, false)
	require.NoError(t, err)
	for length, want := range map[int]bool{400: true, 1000: false} {
		_, _, ok := p.Match("/" + strings.Repeat("x", length) + "Z")
		assert.Equal(t, want, ok, length)
	}
}

func TestRealisticTemplatesMatch(t *testing.T) {
	const uuid, anID = `[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}`, "123e4567-e89b-12d3-a456-426614174000"
	for text, path := range map[string]string{
		"/{a:" + uuid + "}/items/{b:" + uuid + "}": "/" + anID + "/items/" + anID,
		`/{day:\d{4}-\d{2}-\d{2}}`:                 "/2024-02-29",
		"/files/{path:.*}":                         "/files/" + strings.Repeat("a/", 8000),
		"/{id:[a-zA-Z0-9_-]{1,64}}/{path:.*}":      "/a_B/" + strings.Repeat("a/", 800),
		"/{name:[a-z.]{1,255}}":                    "/" + strings.Repeat("a", 255),
		`/{name:[\pL\pN]{1,64}}`:                   "/Zoë1",
		`/{name:(?i)[а-я]+}`:                       "/Да",
		`/{a:\Q.}/{b:\Q+\E}`:                       "/./+",
	} {
		p, err := Parse(text, false)
		require.NoError(t, err, text)
		_, _, ok := p.Match(path)
		assert.True(t, ok, text)
	}
}

func BenchmarkTemplates(b *testing.B) {
	for name, c := range map[string][2]string{
		"plain":   {"/x/{id}", "/x/12345"},
		"classes": {"/{a:" + strings.Repeat("[^/]", 500) + "}", "/" + strings.Repeat("x", 500)},
		"stars":   {"/{a:(.*){115}Z}", "/" + strings.Repeat("x", 440)},
	} {
		p, err := Parse(c[0], false)
		require.NoError(b, err)
		b.Run("parse/"+name, func(b *testing.B) {
			for b.Loop() {
				_, _ = Parse(c[0], false)
			}
		})
		b.Run("match/"+name, func(b *testing.B) {
			for b.Loop() {
				p.Match(c[1])
			}
		})
	}
}
