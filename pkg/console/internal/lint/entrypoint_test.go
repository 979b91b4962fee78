package lint_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/console/internal/lint"
)

func TestEntrypoints(t *testing.T) {
	t.Parallel()
	linter := realLinter(t)
	python := contents{"app/main.py": "def main(): pass", "app/lib/__init__.py": "def f(): pass", "app/lib/bad.py": "(", ".env": ""}
	nodejs := contents{"lib/index.js": "module.exports = async () => {}", "lib/a.b.mjs": "export function f() {}"}
	php := contents{"src/a.php": `<?php namespace App; function Run() {}`, "page.php": "<?php require 'src/a.php';"}
	ruby := contents{"app/a.rb": "def handler; end", "app/b.rb": "require_relative 'a'", "app/vendor/c.rb": "def other; end"}
	golang := contents{"app/a.go": "package main\nfunc Handler() {}\nfunc (T) Method() {}\nvar Mux T", "app/a_test.go": "package main\nfunc Test() {}"}
	for _, row := range []struct {
		files                contents
		language, entrypoint string
		ok                   bool
		output               string
	}{
		{python, "python", "main", true, `"main" in app/main.py`},
		{python, "", "lib.f", true, "app/lib/__init__.py"},
		{python, "", "app.main.main", true, "app/main.py"},
		{python, "", "main.nope", false, `no function "nope" in app/main.py; found: main`},
		{python, "", "nope.main", false, "no file matches the entry point \"nope.main\", which is written as module.function for python"},
		{python, "", "lib.bad.f", false, "cannot look into app/lib/bad.py: line 1"},
		{python, "ruby", "main.main", false, "no file matches"},
		{contents{"main.py": "", "main.js": "exports.f = () => {}"}, "", "main.f", true, "main.js"},
		{contents{"main.py": "from lib import *"}, "", "main.f", true, "only running it would tell"},
		{nodejs, "nodejs", "lib", true, "lib/index.js"},
		{nodejs, "", "./index.js", true, "lib/index.js"},
		{nodejs, "", "lib/a.b.f", true, "lib/a.b.mjs"},
		{nodejs, "", "a.b", false, `no exported function "default" in lib/a.b.mjs; found: f`},
		{php, "php", `src/a.php::\app\run`, true, "src/a.php"},
		{php, "", `src.a.App\Run`, true, "src/a.php"},
		{php, "", "Run", true, "src/a.php"},
		{php, "", "page.php", true, "runs as a script"},
		{php, "", "page", true, "runs as a script"},
		{php, "", `page.php::App\Run`, true, "whether that file is loaded"},
		{php, "", "page.php::nope", false, `no function "nope"`},
		{ruby, "ruby", "handler", true, "app/a.rb"},
		{ruby, "", "a.rb", true, `"handler" in app/a.rb`},
		{ruby, "", "b.handler", true, "whether that file is loaded"},
		{ruby, "", "a.other", false, "found: handler"},
		{contents{"a.rb": "", "vendor/c.rb": "def other; end"}, "", "other", false, "in a.rb; found: none"},
		{golang, "go", "Mux", true, "app/a.go"},
		{golang, "", "main.Handler", true, "app/a.go"},
		{golang, "", "Method", false, "found: Handler, Mux"},
		{golang, "", "Test", false, "found: Handler, Mux"},
		{contents{"a.go": "package lib\nfunc Handler() {}"}, "", "Handler", false, "of package main"},
	} {
		results, err := linter.Check(t.Context(), row.files.files(), row.language, row.entrypoint)
		require.NoError(t, err, row.entrypoint)
		last := results[len(results)-1]
		assert.Equal(t, row.entrypoint, last.File)
		assert.Equal(t, row.ok, last.OK, "%+v", last)
		assert.Contains(t, last.Output, row.output, row.entrypoint)
	}
}

// Each row maps a source to the functions found in it, and then "?" if there may be more.
func TestFunctionsAreFound(t *testing.T) {
	t.Parallel()
	for script, rows := range map[string]map[string]string{
		"python/lint.py": {
			"async def a():\n def inner(): pass\nclass B:\n def method(s): pass": "B a",
			"try:\n from x import a as b\nexcept E:\n c = wrap(d)\ne = 'text'":   "b c",
			"def a():\n global b":         "a b",
			"globals()['a'] = f":          "?",
			"def __getattr__(name): pass": "__getattr__ ?",
		},
		"nodejs/lint.js": {
			"exports.a = () => {}; module.exports['b'] = wrap(); exports.c = 1; function d() {}": "a b",
			"module.exports = {a, b() {}, c: 'text'}; if (require.main === module) a()":          "a b",
			"function h() {}; h.a = () => {}; module.exports = h":                                "a default",
			"exports = {a() {}} // exports.b = f":                                                "",
			"function f() { this.a = f; x.exports.b = f }":                                       "",
			"this.a = () => {}":                                                          "?",
			"Object.assign(exports, {a() {}})":                                           "?",
			"module.exports = {...other}":                                                "?",
			"const app = module.exports = {}; app.a = f":                                 "?",
			"const all = {a() {}}; module.exports = all":                                 "default ?",
			"module.exports = require('./a')":                                            "default ?",
			"export const a = () => {}, n = 1; export {a as b}; export default {c() {}}": "a b c",
			"export default async function () {}":                                        "default",
			"export * from 'a'":                                                          "?",
		},
		"php/lint.php": {
			`<?php class C { function m() { echo "{$a}${b}"; } function n() {} } function &a() { return C::class; } function b() {}`: "a b",
			`<?php namespace A\B { use function X\y; use function z; if (1) { function c() {} } } namespace { function d() {} }`:     `A\B\c d`,
			`<?php $a = new class(function () { }) { function m() {} }; /* function no() {} */ echo "$a}"; function e() {} ?>}`:      "e",
			`<?php eval($code);`: "?",
		},
		"ruby/lint.rb": {
			"def a; def inner; end; end\nprivate def b = 1\nalias c a\nclass C; def m; end; end\ndef C.n; end": "a b c",
			"define_method(:a) {}": "?",
			"include Handlers":     "?",
		},
	} {
		var sources []string
		var request []map[string][]byte
		for source := range rows {
			sources, request = append(sources, source), append(request, map[string][]byte{"source": []byte(source)})
		}
		body, err := json.Marshal(request)
		require.NoError(t, err)
		language, _, _ := strings.Cut(script, "/")
		status, reply := post(t, serve(t, language, checkout+"/deploy/runtimes/"+script).url, bytes.NewReader(body))
		require.Equal(t, http.StatusOK, status, reply)
		var reports []struct {
			Error     string
			Functions []string
			Dynamic   bool
		}
		require.NoError(t, json.Unmarshal([]byte(reply), &reports))
		require.Len(t, reports, len(sources))
		for i, report := range reports {
			if report.Dynamic {
				report.Functions = append(report.Functions, "?")
			}
			assert.Empty(t, report.Error, sources[i])
			assert.Equal(t, rows[sources[i]], strings.Join(report.Functions, " "), sources[i])
		}
	}
}

func TestLanguageWithoutAFile(t *testing.T) {
	results, err := lint.New(nil).Check(t.Context(), contents{"a.go": "package main"}.files(), "python", "")
	require.NoError(t, err)
	assert.Equal(t, []lint.Result{
		{File: "a.go", OK: true},
		{File: "python", Output: "the language is python, but the archive holds no .py file"},
	}, results)
}

func TestInvalidRequests(t *testing.T) {
	refused := func(files contents, language, entrypoint, cause string) {
		_, err := lint.New(nil).Check(t.Context(), files.files(), language, entrypoint)
		assert.ErrorIs(t, err, lint.ErrInvalid, entrypoint)
		assert.ErrorContains(t, err, cause, entrypoint)
	}
	refused(contents{"README.md": ""}, "python", "", "holds no .py")
	refused(contents{"a.py": ""}, "cobol", "", `"cobol" is unknown`)
	for entrypoint, cause := range map[string]string{
		"main.": "empty part", ".main": "empty part", "a..b": "empty part", "a.php::": "empty part",
		"../a.b": "outside", "/a.b": "outside", "a\n.b": "cannot be printed", "a.b ": "space", strings.Repeat("a", 2000): "longer",
	} {
		refused(contents{"a.py": ""}, "", entrypoint, cause)
	}
}
