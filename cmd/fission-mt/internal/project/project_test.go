package project

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

const sample = `# The shop.
project: shop

functions:
  orders:
    language: nodejs
    path: src/orders
    entrypoint: index.handler
    route: /orders/{id}
    methods: [GET, PUT]
    access: public
    cors:
      origins: ["https://shop.example.com"]
      credentials: true
    secrets:
      - API_TOKEN
    memory: 256Mi
    timeout: 2m
    schedules:
      nightly:
        cron: "*/5 3 * * *"
        method: PUT
        subpath: /all
  report:
    language: python
    env:
      CITY: Zürich
      FOOTER: |
        one

        two
`

func mustParse(t *testing.T, content string) *Project {
	t.Helper()
	p, err := Parse(FileName, []byte(content))
	require.NoError(t, err)
	return p
}

func TestEachKeyIsRead(t *testing.T) {
	p := mustParse(t, sample)
	require.Equal(t, []string{"orders", "report"}, p.Names())
	orders, report := p.Functions[0], p.Functions[1]
	assert.Equal(t, api.Settings{
		Project: "shop", Language: "nodejs", Entrypoint: "index.handler", Route: "/orders/{id}", Methods: []string{"GET", "PUT"}, Access: "public",
		CORS: &api.CORS{Origins: []string{"https://shop.example.com"}, Credentials: true}, Secrets: []string{"API_TOKEN"}, Memory: "256Mi", Timeout: 120,
	}, orders.Settings)
	assert.Equal(t, []api.ScheduleSpec{{Name: "orders-nightly", Cron: "*/5 3 * * *", Method: "PUT", Subpath: "/all"}}, orders.Schedules)
	assert.Equal(t, map[string]string{"CITY": "Zürich", "FOOTER": "one\n\ntwo\n"}, report.Settings.Env)
	assert.Equal(t, []string{"src/orders", "."}, []string{orders.Path, report.Path})

	for field, line := range map[string]int{"route": 9, "cors.origins": 13, "cors.headers": 12, "methods[1]": 10, "schedules.orders-nightly.cron": 21, "ttl": 5} {
		assert.Equal(t, line, orders.Line(field), field)
	}
}

func inUTF16(t *testing.T, order unicode.Endianness, bom unicode.BOMPolicy, content string) string {
	encoded, err := unicode.UTF16(order, bom).NewEncoder().String(content)
	require.NoError(t, err)
	return encoded
}

func TestTheFileGivesTheSameHoweverAnEditorSavedIt(t *testing.T) {
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	// Spaces at the end of a line of a block belong to its value.
	keysPart, block, _ := strings.Cut(sample, "FOOTER")
	for name, saved := range map[string]string{
		"with a BOM":                 "\uFEFF" + sample,
		"with CRLF":                  crlf,
		"with CR":                    strings.ReplaceAll(sample, "\n", "\r"),
		"with mixed line breaks":     strings.Replace(sample, "\n", "\r\n", 9),
		"in UTF-16 LE":               inUTF16(t, unicode.LittleEndian, unicode.UseBOM, crlf),
		"in UTF-16 BE":               inUTF16(t, unicode.BigEndian, unicode.UseBOM, sample),
		"without a last line break":  strings.TrimSuffix(sample, "\n"),
		"with blank lines after":     sample + "\n \n\n",
		"with trailing spaces":       strings.ReplaceAll(keysPart, "\n", "  \t\n") + "FOOTER" + block,
		"with tabs on empty lines":   strings.ReplaceAll(sample, "\n\n", "\n\t\t\n"),
		"with a tab after a colon":   strings.ReplaceAll(sample, ": ", ":\t"),
		"indented by four":           strings.ReplaceAll(sample, "  ", "    "),
		"with an empty document":     sample + "---\n",
		"with the path from Windows": strings.Replace(sample, "src/orders", `.\src\orders\`, 1),
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, mustParse(t, sample), mustParse(t, saved)) })
	}
}

// inFunction puts lines into a function's map, beginning on line 5.
func inFunction(lines ...string) string {
	return "project: shop\nfunctions:\n  orders:\n    language: python\n    " + strings.Join(lines, "\n    ") + "\n  other:\n    language: go\n"
}

func TestVariablesStayAsTheyWereTyped(t *testing.T) {
	for _, value := range []string{"1.10", "007", "0x1F", "1e3", "1_000", "no", "true", "null", "~", "2030-01-31", "12:30:45", ".inf", "it’s", "a#b"} {
		assert.Equal(t, value, mustParse(t, inFunction("env:", "  V: "+value)).Functions[0].Settings.Env["V"])
	}
	env := mustParse(t, inFunction("env:", `  EMPTY: ""`, "  NO: '“10\u00a0kg”'")).Functions[0].Settings.Env
	assert.Equal(t, map[string]string{"EMPTY": "", "NO": "“10\u00a0kg”"}, env)
}

func TestFunctionsCanShareSettings(t *testing.T) {
	p := mustParse(t, "project: p\nfunctions:\n  a: &a\n    language: go\n    timeout: 5\n    env: &env {A: b}\n  b:\n    <<: *a\n    timeout: 6\n  c: {language: php, env: *env}\n")
	assert.Equal(t, api.Settings{Project: "p", Language: "go", Timeout: 6, Env: map[string]string{"A": "b"}}, p.Functions[1].Settings)
	assert.Equal(t, map[string]string{"A": "b"}, p.Functions[2].Settings.Env)
}

func assertRefused(t *testing.T, content string, line int, cause string) {
	t.Helper()
	_, err := Parse(FileName, []byte(content))
	require.ErrorContains(t, err, cause, content)
	assert.ErrorContains(t, err, fmt.Sprintf("fission.yaml:%d: ", line), content)
	assert.Equal(t, failure.Invalid, failure.KindOf(err))
}

func TestAMisspeltKeyIsNamedWithItsLine(t *testing.T) {
	assertRefused(t, "project: shop\n\nfuntions: {}\n", 3, `unknown key "funtions"; did you mean "functions"?`)
	assertRefused(t, inFunction("timeuot: 5"), 5, `unknown key "timeuot"; did you mean "timeout"?`)
	assertRefused(t, inFunction("Route: /a"), 5, `unknown key "Route"; did you mean "route"?`)
	assertRefused(t, inFunction("handler: a.b"), 5, `did you mean "entrypoint"?`)
	assertRefused(t, inFunction("cors:", "  origin: [a]"), 6, `unknown key "origin"; did you mean "origins"?`)
	assertRefused(t, inFunction("schedules:", "  nightly:", "    corn: x"), 7, `unknown key "corn"; did you mean "cron"?`)
	assertRefused(t, inFunction("env:", "LOG_LEVEL: debug"), 6, `unknown key "LOG_LEVEL"; check its indentation`)
	assertRefused(t, inUTF16(t, unicode.LittleEndian, unicode.UseBOM, strings.ReplaceAll(inFunction("", "memroy: 1Gi"), "\n", "\r\n")), 6, `did you mean "memory"?`)
}

func TestAMistakeIsNamedWithItsLineAndCause(t *testing.T) {
	for _, c := range []struct {
		content string
		line    int
		cause   string
	}{
		{"", 1, "the file is empty"},
		{"functions: {}\n", 1, "lacks the project's name"},
		{"project: shop\n", 1, "lacks the key functions"},
		{"project: My Shop\nfunctions: {}\n", 1, `"My Shop" cannot be the name of a project`},
		{"project: shop\nfunctions:\n  - name: a\n", 3, "functions must hold lines of the form key: value"},
		{"project: shop\nfunctions:\n  a:\n  language: go\n", 3, "the function a lacks its language"},
		{"project: shop\nfunctions:\n  a:\n    language:go\n", 4, "with a space after the colon"},
		{"project: shop\nfunctions:\n\ta:\n\t\tlanguage: go\n", 3, "indented with a tab"},
		{"project: shop\nfunctions:\n\u00a0\u00a0a:\n    language: go\n", 3, "non-breaking"},
		{"project:\u00a0shop\n\nfunctions: {}\n", 1, "non-breaking"},
		{"```yaml\n" + sample + "```\n", 1, "left from Markdown"},
		{inFunction("\ttimeout: 5"), 5, "indented with a tab"},
		{inFunction("timeout:\u00a05"), 5, "non-breaking"},
		{inFunction("route: /a\u200b"), 5, "invisible character (U+200B)"},
		{inFunction("env:", "  A: “b”"), 6, "typographic quote “"},
		{inFunction("env:", "  A: Z\xfcrich"), 6, "not in UTF-8"},
		{inUTF16(t, unicode.LittleEndian, unicode.IgnoreBOM, sample), 1, "not in UTF-8"},
		{inFunction("route: /a\x1a"), 5, "control character U+001A"},
		{inFunction("schedules:", "  a:", "    cron: */5 * * * *"), 7, "a cron that begins with * or @ needs quotes"},
		{inFunction("schedules:", "  a:", "    cron: @hourly"), 7, "a cron that begins with * or @ needs quotes"},
		{inFunction("schedules:", "  a:", "    method: GET"), 6, "lacks its cron"},
		{inFunction("schedules:", "  "+strings.Repeat("a", 57)+": {cron: x}"), 6, "up to 56 lower-case"},
		{inFunction("cors:", "  origins: [*]"), 6, "begins with *"},
		{inFunction("cors:", "  credentials: yes"), 6, "true or false"},
		{inFunction("env:", "  A: note: this"), 6, "a colon before a space"},
		{inFunction("env:", `  A: "C:\data"`), 6, "use single quotes"},
		{inFunction("env:", "  COLOUR: #fff"), 6, "COLOUR has no value"},
		{inFunction("env:", "  A: !secret"), 6, "for a tag"},
		{inFunction("env:", `  A: {"b": 1}`), 6, "put it in single quotes"},
		{inFunction("env:", "  - A=b"), 6, "not a list"},
		{inFunction("env:", "  A: b", "  A: c"), 7, "A comes twice; the first is on line 6"},
		{inFunction("env:", `  A: "b`), 6, "this is not YAML"},
		{inFunction("env:", "  A: b", " B: c"), 7, "check the indentation"},
		{inFunction("methods: GET, POST"), 5, "must be a list"},
		{inFunction("timeout: 1.5"), 5, "whole seconds"},
		{inFunction("timeout: 0"), 5, "whole seconds"},
		{inFunction("path: ../other"), 5, "inside the project"},
		{inFunction("path: /etc"), 5, "inside the project"},
		{inFunction(`path: C:\code`), 5, "inside the project"},
		{inFunction("route: /a") + "    route: /a/\n", 8, "the function orders has the route /a/ too"},
		{inFunction("schedules: {a-b: {cron: x}}") + "  orders-a: {language: go, schedules: {b: {cron: x}}}\n", 8, "both be named orders-a-b"},
		{inFunction("timeout: 5") + "<<<<<<< HEAD\n", 8, "merge conflict"},
		{inFunction("timeout: 5") + "---\nproject: other\n", 8, "a second document"},
		{"project: shop\nfunctions:\n  a: &a\n    <<: *a\n", 4, "refer to themselves"},
		// No key may name a console.
		{"project: shop\nurl: https://example.com\nfunctions: {}\n", 2, `unknown key "url"`},
	} {
		assertRefused(t, c.content, c.line, c.cause)
	}
}

func TestAFileAndWhatItExpandsToAreBounded(t *testing.T) {
	_, err := Parse(FileName, []byte(sample+strings.Repeat("#\n", maxFileBytes)))
	assert.ErrorContains(t, err, "larger than the limit")

	bomb := "project: p\nfunctions:\n  f0: &f0 {language: go}\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("  f%d: &f%[1]d {<<: [*f%d, *f%[2]d]}\n", i, i-1)
	}
	_, err = Parse(FileName, []byte(bomb))
	assert.ErrorContains(t, err, "expand to too much")
}

func TestTheFileIsFoundFromASubfolder(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("src/orders", 0o700))
	_, err := Find("src/orders")
	require.ErrorIs(t, err, ErrNotFound)

	require.NoError(t, os.WriteFile(FileName, []byte(sample), 0o600))
	t.Chdir("src/orders")
	p, err := Find(".")
	require.NoError(t, err)
	assert.Equal(t, filepath.FromSlash("../../fission.yaml"), p.File)

	require.NoError(t, os.WriteFile("fission.yml", []byte(sample), 0o600))
	_, err = Find(".")
	assert.EqualError(t, err, "rename fission.yml to fission.yaml")
}

func TestTheExamplesAndTheManualsFileAreValid(t *testing.T) {
	const repository = "../../../../"
	files, err := filepath.Glob(repository + "deploy/examples/*/" + FileName)
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		p, err := load(file)
		require.NoError(t, err)
		assert.Len(t, p.Functions, 1, file)
	}
	manual, err := os.ReadFile(repository + "doc/cli.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manual)
	require.NotNil(t, block)
	assert.Len(t, mustParse(t, string(block[1])).Functions, 2)
}
