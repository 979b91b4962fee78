package lint_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/console/internal/lint"
)

func TestSyntax(t *testing.T) {
	t.Parallel()
	valid := contents{
		"new.py":         "type A[T = int] = list[T]\nmatch 1:\n    case 1: print(f\"{\"é\"}\", '\\d')\n",
		"latin.py":       "# coding: latin-1\r\nx = '\xe9'\r\n",
		"common.js":      "#!/usr/bin/env node\nwith (Math) {}\nreturn\n",
		"detected.js":    "import a from 'a' with {type: 'json'};\nawait a?.b;\n{ using c = a; }\n",
		"new.php":        "<?php\nenum E: int { case A = 1; }\nclass C { public int $x { get => 1; } }\necho 'a' |> strlen(...);\n",
		"page.php":       "<?xml version=\"1.0\"?>\n<p>\xe9<?= 1 ?></p>",
		"new.rb":         "def f(...) = g(...)\n[1].map { it } in [Integer]\nputs 'é'\n",
		"latin.rb":       "# coding: iso-8859-1\ndef caf\xe9 = 1\n",
		"new.go":         "package main\nfunc F[T any]() { for range 3 {} }\n",
		"odd \"$(x)é.py": "",
		"empty.js":       "", "empty.php": "", "empty.rb": "",
		"esm/node_modules/a/own.js": "return",
	}
	invalid := map[string]struct {
		source, output string
		line           int
	}{
		"bad.py":      {"x = 1\r\ndef f(:\r\n", "SyntaxError", 2},
		"indent.py":   {"if x:\npass\n", "IndentationError", 2},
		"return.py":   {"\n\nreturn 1\n", "outside function", 3},
		"bytes.py":    {"\nx = '\xe9'\n", "utf-8", 2},
		"bad.js":      {"\nfunction (", "SyntaxError", 2},
		"module.js":   {"import a from 'a';\n\nlet b = ;", "Unexpected token ';'", 3},
		"import.cjs":  {"\nimport a from 'a'", "import statement", 2},
		"return.mjs":  {"\nreturn", "Illegal return", 2},
		"esm/with.js": {"\nwith (a) {}", "Strict mode", 2},
		"cjs/a/ex.js": {"export default 1", "export", 1},
		"wrapper.js":  {"}); (function () {", "SyntaxError", 1},
		"bad.php":     {"<?php\n\necho 'a' 'b\xe9';", "syntax error", 3},
		"twice.php":   {"<?php\nfunction f() {}\nfunction f() {}", "Cannot redeclare function f() (previously declared in line 2)", 3},
		"bad.rb":      {"\nx = )\n", "SyntaxError", 2},
		"coding.rb":   {"# coding: nonesuch\n", "encoding", 1},
		"bad.go":      {"package main\n\nfunc (", "expected", 3},
	}
	files := contents{"README.md": "(", "esm/package.json": `{"type": "module"}`, "cjs/package.json": `{"type": "commonjs"}`,
		"broken/package.json": "{", "broken/a.js": ""}
	for name, source := range valid {
		files[name] = source
	}
	for name, row := range invalid {
		files[name] = row.source
	}

	results := resultsByFile(t, realLinter(t), files)
	assert.Len(t, results, len(valid)+len(invalid)+1)
	for name := range valid {
		assert.Equal(t, lint.Result{File: name, OK: true}, results[name])
	}
	for name, row := range invalid {
		assert.False(t, results[name].OK, name)
		assert.Equal(t, row.line, results[name].Line, name)
		assert.Contains(t, results[name].Output, fmt.Sprintf("line %d: ", row.line), name)
		assert.Contains(t, results[name].Output, row.output, name)
	}
	assert.Contains(t, results["broken/a.js"].Output, "broken/package.json is not a valid JSON object")
}

func TestManyFilesAndLargeOnes(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("f('some text that is passed to a function', 1);\n", 10_000)
	files := contents{"large.js": large, "large.php": "<?php " + large}
	for i := range 200 {
		files[fmt.Sprint(i, ".php")] = "<?php function same() {} class Same {}"
	}
	results := resultsByFile(t, realLinter(t), files)
	for name := range files {
		assert.Equal(t, lint.Result{File: name, OK: true}, results[name])
	}
}

func TestNothingIsRun(t *testing.T) {
	t.Parallel()
	linter, folder := realLinter(t), t.TempDir()
	files := contents{
		"a.py":    "open('DIR/py', 'w')\nimport json, b\n@open('DIR/decorator', 'w')\ndef f(x=open('DIR/default', 'w')): pass",
		"json.py": "open('DIR/shadow', 'w')",
		"a.cjs":   "require('fs').writeFileSync('DIR/cjs', ''); require('./a.mjs')",
		"a.mjs":   "import fs from 'fs'; import 'data:text/javascript,process.getBuiltinModule(`fs`).mkdirSync(`DIR/import`)'; fs.mkdirSync('DIR/mjs')",
		"a.php":   "<?php touch('DIR/php'); require 'a.php';",
		"a.rb":    "#!/usr/bin/ruby -rfileutils\nBEGIN { Dir.mkdir('DIR/begin') }\nEND { Dir.mkdir('DIR/end') }\n`mkdir DIR/rb`",
	}
	for name, source := range files {
		files[name] = strings.ReplaceAll(source, "DIR", folder)
	}
	results := resultsByFile(t, linter, files)
	for name := range files {
		assert.True(t, results[name].OK, "%+v", results[name])
	}
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestDeepNestingConcernsOnlyItsFile(t *testing.T) {
	t.Parallel()
	nested := strings.Repeat("[", 45_000) + strings.Repeat("]", 45_000)
	deep := contents{
		"a.py": "x = " + nested, "b.py": "x = " + strings.Repeat("-", 90_000) + "1", "c.py": "x = a" + strings.Repeat(".a", 45_000),
		"a.js": "x = " + nested, "b.mjs": "x = " + nested,
		"a.php": "<?php $x = " + nested + ";",
		"b.php": "<?php $x = $a" + strings.Repeat("->a", 200_000) + ";",
		"a.rb":  "x = " + nested,
		"a.go":  "package main\nvar x = " + strings.Repeat("(", 90_000), "b.go": "package main\nvar x " + strings.Repeat("*", 90_000),
	}
	files := contents{"z.py": "", "z.js": "", "z.php": "", "z.rb": "", "z.go": "package main"}
	for name, source := range deep {
		files[name] = source
	}
	results := resultsByFile(t, realLinter(t), files)
	for name := range files {
		_, isDeep := deep[name]
		assert.Equal(t, !isDeep, results[name].OK, name)
		if isDeep {
			assert.Contains(t, results[name].Output, "nested", name)
		}
	}
}
