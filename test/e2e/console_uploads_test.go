package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestConsoleRunsUploadsAsUsersToolsWriteThem(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const main, util = "from lib.util import word\n\ndef main():\n    return word\n", "word = 'grüß'\n"
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(util))
	require.NoError(t, err)
	for name, archive := range map[string][]byte{
		"powershell": zipped(t, "main.py", "\uFEFF"+crlf(main), `lib\util.py`, utf16),
		"finder": zipped(t, "app/main.py", main, "app/lib/util.py", util, "app/.DS_Store", "\x00\x00\x00\x01Bud1",
			"__MACOSX/app/._main.py", "\x00\x05\x16\x07"),
	} {
		assert.Equal(t, true, u.expect(http.StatusOK, "POST /ai/lint-archive", form{"archive": archive, "entrypoint": "main.main"})["ok"], name)
		u.expect(http.StatusCreated, "POST /functions", form{"name": name, "language": "python", "archive": archive})
		assert.Equal(t, "grüß", u.invoke(name), name)
	}
	u.create("notepad", "python", "\uFEFF"+crlf(util+"def main():\n    return word\n"))
	assert.Equal(t, "grüß", u.invoke("notepad"))
}

func TestConsoleLintsWithEachLanguagesParserAndCreatesNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	lint := func(fields form) (ok any, results map[string]object) {
		t.Helper()
		got := u.expect(http.StatusOK, "POST /ai/lint-archive", fields)
		results = map[string]object{}
		for _, result := range got["results"].([]any) {
			results[result.(object)["file"].(string)] = result.(object)
		}
		return got["ok"], results
	}

	// Each has recent syntax, and would fail or never end if it were run.
	good := zipped(t, "a.py", "type N = int\nwhile True: pass\ndef main(): pass", "b.js", "await null; for (;;) a?.b; export const run = () => 1;",
		"c.rb", "BEGIN { exit 1 }\ndef handler = 1", "d.php", "<?php enum E {} exit(1);", "notes.txt", "(")
	ok, results := lint(form{"archive": good, "entrypoint": "a.main", "language": "python"})
	assert.Equal(t, true, ok, results)
	assert.Len(t, results, 5)
	assert.Equal(t, object{"file": "a.py", "ok": true}, results["a.py"])
	assert.NotEmpty(t, results["a.main"]["output"])

	ok, results = lint(form{"archive": zipped(t, "a.py", "\n\ndef f(:", "b.js", "\n\nlet = = 1;", "c.rb", "\n\n1 +* )", "d.php", "<?php\n\nfunction (", "fine.py", "")})
	assert.Equal(t, false, ok)
	assert.Equal(t, true, results["fine.py"]["ok"])
	for _, file := range []string{"a.py", "b.js", "c.rb", "d.php"} {
		assert.Subset(t, results[file], object{"ok": false, "line": 3.0}, file)
		assert.Contains(t, results[file]["output"], "3", file)
	}
	for _, entrypoint := range []string{"a.absent", "absent.main"} {
		ok, results = lint(form{"archive": good, "entrypoint": entrypoint})
		assert.Equal(t, false, ok)
		assert.Contains(t, results[entrypoint]["output"], "absent")
	}
	ok, _ = lint(form{"archive": zipped(t, "a.py", ""), "language": "ruby"})
	assert.Equal(t, false, ok)
	u.refused(http.StatusBadRequest, "archive", "POST /ai/lint-archive", form{"language": "python"})
	u.refused(http.StatusBadRequest, ".py", "POST /ai/lint-archive", form{"archive": zipped(t, "notes.txt", "")})

	assertNoNamespace(t, u.namespace)
}
