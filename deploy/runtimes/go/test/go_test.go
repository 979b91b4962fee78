package test

import (
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const goFunction = `package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"
)

func init() {
	if os.Getenv("FISSION_ENTRY_POINT") == "Broken" {
		panic("in init")
	}
}

func main() { panic("never runs") }

func Handler(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/fail":
		log.Print("failing")
		panic("secret")
	case "/cut":
		fmt.Fprint(w, "x")
		w.(http.Flusher).Flush()
		panic("late")
	case "/hold":
		log.Print("holding")
		for _, err := os.Stat(os.Getenv("TEST_DIR") + "/release"); err != nil; _, err = os.Stat(os.Getenv("TEST_DIR") + "/release") {
			time.Sleep(20 * time.Millisecond)
		}
		fmt.Fprint(w, "held")
	default:
		body, _ := io.ReadAll(r.Body)
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		w.WriteHeader(201)
		fmt.Fprintf(w, "%s %s %s %s", r.Method, r.URL.Query().Get("q"), r.Header.Get("X-Forwarded-For"), body)
	}
}

func WithContext(_ context.Context, w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RemoteAddr) }

func Generic[T any](T, T) {}

var Variable http.Handler = http.NotFoundHandler()

var Number = 1
`

func buildGo(t *testing.T, source tree) (target, log string, err error) {
	target = t.TempDir() + "/built"
	build := exec.Command("gobuild")
	build.Env = append(os.Environ(), "SRC_PKG="+source.write(t), "DEPLOY_PKG="+target, "TMPDIR="+t.TempDir(), "GOPROXY=off")
	output, err := build.Output()
	return target, string(output), err
}

func TestAGoFunction(t *testing.T) {
	t.Parallel()
	built, log, err := buildGo(t, lone(asOnWindows(goFunction)))
	require.NoError(t, err, log)
	checkCalls(serve(t, "go", built, ""), 64)
	assert.Regexp(t, `^127\.0\.0\.1:\d+$`, serve(t, "go", built, "main.WithContext").get("/").body)
	assert.Equal(t, http.StatusNotFound, serve(t, "go", built, "Variable").get("/").status)

	r := start(t, "go")
	for entryPoint, message := range map[string]string{
		"Absent": `no handler "Absent"; its handlers are \[Handler Variable WithContext\]`,
		"Number": `Number is not a func.*int`,
		"Broken": `(?s)panic: in init.*main.go:15`,
	} {
		answer := r.specialize(built, entryPoint)
		assert.Equal(t, http.StatusInternalServerError, answer.status)
		assert.Regexp(t, message, answer.body)
	}
	assert.Contains(t, r.specialize(lone(goFunction).write(t), "").body, "the Go builder")

	// As the fetcher writes a lone file.
	require.NoError(t, os.Rename(built+"/function", r.dir+"/user"))
	require.NoError(t, os.Chmod(r.dir+"/user", 0o600))
	assert.Equal(t, http.StatusAccepted, r.post("/specialize", "").status)
	assert.Equal(t, http.StatusCreated, r.get("/").status)
}

func TestGoSourceTrees(t *testing.T) {
	t.Parallel()
	const word = "package word\nconst Word = \"right\"\n"
	importing := func(path string) string {
		return "package main\nimport (\"net/http\"; \"" + path + "\")\nvar os = word.Word\n" +
			"func Only(w http.ResponseWriter, _ *http.Request) { w.Write([]byte(os)) }\n"
	}
	for name, source := range map[string]tree{
		"a vendored module for an old Go, in an enclosing folder": {
			"app/go.mod":                          asOnWindows("module example.com/app\ngo 1.14\nrequire example.com/word v1.0.0\n"),
			"app/vendor/modules.txt":              "# example.com/word v1.0.0\n## explicit\nexample.com/word\n",
			"app/vendor/example.com/word/word.go": word,
			"app/a.go":                            importing("example.com/word"),
			"app/a_windows.go":                    "package main\nfunc Elsewhere() {}\n",
			"app/a_test.go":                       "package main_test\n",
			"__MACOSX/app/._a.go":                 "\x00",
		},
		"a package of its own": {"a.go": importing("function/word"), "word/word.go": word},
		"vendor and no go.mod": {"a.go": importing("example.com/word"), "vendor/example.com/word/word.go": word},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			built, log, err := buildGo(t, source)
			require.NoError(t, err, log)
			assert.Equal(t, reply{http.StatusOK, "right"}, serve(t, "go", built, "").get("/"))
		})
	}
}

func TestAFailedGoBuildNamesTheCause(t *testing.T) {
	t.Parallel()
	for message, source := range map[string]tree{
		`\./main.go:2:\d+: expected`:                lone("package main\nfunc Handler( {"),
		`\./a.go:2:\d+: undefined: absent`:          {"a.go": "package main\nfunc Handler() { absent() }"},
		`main.go:2:\d+: .*example.com/absent`:       lone("package main\nimport _ \"example.com/absent\"\nfunc Handler() {}"),
		`main.go:1:9: .*package main, not function`: lone("package function"),
		`main.go:2:8: this builder has no cgo`:      lone("package main\nimport \"C\""),
		`package main has no handler`:               lone("package main\nfunc main() {}"),
		`no .go file .* holds: a.py`:                {"a.py": ""},
		`go.mod:2: unknown directive`:               {"go.mod": "module a\nwrong", "a.go": "package main"},
		`saved as UTF-16`:                           lone("\xff\xfep\x00"),
	} {
		_, log, err := buildGo(t, source)
		assert.Error(t, err, message)
		assert.Regexp(t, message, log)
	}
}
