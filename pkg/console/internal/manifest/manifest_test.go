package manifest

import (
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// files maps names to contents.
type files map[string]string

func (f files) Names() []string { return slices.Sorted(maps.Keys(f)) }

func (f files) Open(name string) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(f[name])), nil
}

const needsMs = `{"dependencies": {"ms": "2"}}`

func TestUninstalled(t *testing.T) {
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"no files":    {},
		"no manifest": {files{"main.py": ""}, ""},
		"both":        {files{"package.json": needsMs, "requirements.txt": "six"}, "nodejs python"},

		"no dependencies":         {files{"package.json": `{"type": "module", "dependencies": {}}`}, ""},
		"only for development":    {files{"package.json": `{"devDependencies": {"ms": "2"}}`}, ""},
		"they are installed":      {files{"package.json": needsMs, "node_modules/ms/package.json": ""}, ""},
		"as links":                {files{"package.json": needsMs, "node_modules/ms": ".pnpm/ms"}, ""},
		"a scoped one is":         {files{"package.json": `{"dependencies": {"@a/b": "1"}}`, "node_modules/@a/b/package.json": ""}, ""},
		"only another is":         {files{"package.json": needsMs, "node_modules/msw/package.json": ""}, "nodejs"},
		"optional ones":           {files{"package.json": `{"optionalDependencies": {"ms": "2"}}`}, "nodejs"},
		"optional ones, left out": {files{"package.json": `{"optionalDependencies": {"ms": "2"}}`, "node_modules/.package-lock.json": ""}, ""},
		"workspaces":              {files{"package.json": `{"workspaces": ["a"]}`}, "nodejs"},
		"broken JSON":             {files{"package.json": `{"name": "a",}`}, "nodejs"},
		"a huge package.json":     {files{"package.json": "{}" + strings.Repeat(" ", maxSize)}, "nodejs"},

		"an empty requirements.txt": {files{"requirements.txt": ""}, ""},
		"it includes another":       {files{"requirements.txt": "-r base.txt"}, "python"},
		"pip has installed them":    {files{"requirements.txt": "six", "six-1.17.0.dist-info/RECORD": ""}, ""},
		"into a virtualenv":         {files{"requirements.txt": "six", "venv/lib/six-1.17.0.dist-info/RECORD": ""}, "python"},
		"a huge one":                {files{"requirements.txt": strings.Repeat("\n", maxSize) + "six"}, "python"},

		"an enclosing folder":      {files{"a/b/package.json": needsMs, "a/b/index.js": ""}, "nodejs"},
		"installed within it":      {files{"a/package.json": needsMs, "a/node_modules/ms/package.json": ""}, ""},
		"hidden files beside it":   {files{"a/requirements.txt": "six", ".git/HEAD": "", ".env": "", "__pycache__/a.pyc": ""}, "python"},
		"a file beside it":         {files{"a/requirements.txt": "six", "main.py": ""}, ""},
		"another folder beside it": {files{"a/requirements.txt": "six", "b/main.py": ""}, ""},
	} {
		assert.Equal(t, c.want, strings.Join(Uninstalled(c.files), " "), name)
	}
}

func TestHowAManifestWasSavedMakesNoDifference(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			require.NoError(t, err)
			return encoded
		}
	}
	for name, save := range map[string]func(string) string{
		"UTF-8":            func(text string) string { return text },
		"UTF-8 with a BOM": func(text string) string { return "\uFEFF" + text },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"Latin-1":          strings.NewReplacer("é", "\xe9").Replace,
	} {
		some := files{"package.json": save(needsMs + "\n"), "requirements.txt": save("# café\n\nsix==1.17.0\n")}
		assert.Equal(t, []string{"nodejs", "python"}, Uninstalled(some), name)
		none := files{"package.json": save("{\n\"name\": \"café\"\n}\n"), "requirements.txt": save("# café\n\n  # six\n")}
		assert.Empty(t, Uninstalled(none), name)
	}
}
