package test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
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
	"log/slog"
	"net/http"
	"os"
	"strings"
)

var (
	logger   = slog.New(slog.NewJSONHandler(os.Stdout, nil))
	release  = make(chan bool)
	released = make(chan bool)
	// The builder cannot see what this is used for.
	untied io.Writer = os.Stdout
)

func main() { panic("never runs") }

func Handler(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/hold":
		fmt.Println("holding")
		<-release
	case "/overlap":
		logger.Info("structured")
		log.Print("plain")
		fmt.Fprintln(os.Stderr, strings.Repeat("long", 5000))
		fmt.Fprintln(untied, "whose?")
		release <- true
	case "/leave":
		go func() {
			<-release
			fmt.Println("left behind")
			released <- true
		}()
	case "/next":
		release <- true
		<-released
	case "/early":
		w.Header().Set("Content-Length", "2")
		fmt.Fprint(w, "ok")
		w.(http.Flusher).Flush()
		<-release
		fmt.Print("after the reply")
		released <- true
	case "/upgrade":
		conn, _, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		io.CopyN(conn, conn, 4)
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
	written := source.write(t)
	build.Env = append(os.Environ(), "SRC_PKG="+written, "DEPLOY_PKG="+target, "TMPDIR="+t.TempDir(), "GOPROXY=off")
	output, err := build.Output()
	followed, readErr := os.ReadFile(written + ".log")
	require.NoError(t, readErr)
	assert.Equal(t, string(output), string(followed), "the log that is shown while the build runs")
	return target, string(output), err
}

func TestAGoFunction(t *testing.T) {
	t.Parallel()
	built, log, err := buildGo(t, lone(asOnWindows(goFunction)))
	require.NoError(t, err, log)
	checkGoLogs(serve(t, "go", built, ""))
	checkGoUpgrade(serve(t, "go", built, ""))
	assert.Regexp(t, `^127\.0\.0\.1:\d+$`, serve(t, "go", built, "main.WithContext").get("/").body)
	assert.Equal(t, http.StatusNotFound, serve(t, "go", built, "Variable").get("/").status)

	r := start(t, "go")
	for entryPoint, message := range map[string]string{
		"Absent": `no handler "Absent"; its handlers are \[Handler Variable WithContext\]`,
		"Number": `Number is not a func.*int`,
	} {
		answer := r.specialize(built, entryPoint)
		assert.Equal(t, http.StatusInternalServerError, answer.status)
		assert.Regexp(t, message, answer.body)
	}
	assert.Contains(t, r.specialize(lone(goFunction).write(t), "").body, "the Go builder")
}

func checkGoLogs(r *runtime) {
	held := make(chan reply)
	go func() { held <- r.call("/hold", requestID, "held") }()
	r.logged(`\[held\] holding`)
	r.call("/overlap", requestID, "second")
	<-held
	r.logged(`(?m)^\{"requestId":"second","time":.*"msg":"structured"\}$`)
	r.logged(`(?m)^\[second\] [\d/ :]+ plain$`)
	assert.Contains(r, r.log(), "[second] "+strings.Repeat("long", 5000)+"\n")
	r.logged(`(?m)^whose\?$`)

	r.call("/leave", requestID, "left")
	r.call("/next", requestID, "next")
	r.logged(`(?m)^(\[left\] )?left behind$`)

	assert.Equal(r, reply{http.StatusOK, "ok"}, r.call("/early", requestID, "early"))
	r.call("/next", requestID, "next")
	r.logged(`(?m)^\[early\] after the reply$`)
}

func checkGoUpgrade(r *runtime) {
	request := r.request(http.MethodGet, "/upgrade", nil)
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", "echo")
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(r, err)
	defer func() { _ = response.Body.Close() }()
	require.Equal(r, http.StatusSwitchingProtocols, response.StatusCode)
	_, err = io.WriteString(response.Body.(io.Writer), "ping")
	require.NoError(r, err)
	answer, err := io.ReadAll(response.Body)
	require.NoError(r, err)
	assert.Equal(r, "ping", string(answer))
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
		"a package of its own, which prints, and reads a file in a folder with the executable's name": {
			"a.go":           importing("function/word"),
			"word/word.go":   "package word\nimport (\"fmt\"; \"os\")\nvar text, _ = os.ReadFile(\"function/d.txt\")\nvar Word = string(text)\nvar _, _ = fmt.Println()",
			"function/d.txt": "right",
		},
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

func TestGoFilesThatAreDataStayAsTheyAre(t *testing.T) {
	t.Parallel()
	const sample = "package sample\nimport \"fmt\"\nfunc Print() { fmt.Println(\"sample\") }\n"
	built, log, err := buildGo(t, tree{
		"a.go": `package main
import ("embed"; "net/http"; "function/both")
//go:embed samples testdata both ignored.go
var files embed.FS
var Handler = http.FileServerFS(files)
var _ = sample.Print`,
		"samples/a.go":  sample,
		"testdata/a.go": sample,
		"both/a.go":     sample,
		"ignored.go":    "//go:build ignore\n\n" + sample,
	})
	require.NoError(t, err, log)
	r := serve(t, "go", built, "")
	for _, path := range []string{"/samples/a.go", "/testdata/a.go", "/both/a.go"} {
		assert.Equal(t, reply{http.StatusOK, sample}, r.get(path), path)
	}
	assert.Equal(t, reply{http.StatusOK, "//go:build ignore\n\n" + sample}, r.get("/ignored.go"))
}

func TestAPackageOfTheFunctionsOwnIsTiedWithOrWithoutAModule(t *testing.T) {
	t.Parallel()
	for _, layout := range []string{"go.mod", "vendor/README"} {
		// Only text that is tied has no ID when it comes from outside the one call in progress.
		built, log, err := buildGo(t, tree{
			layout: "module function\n",
			"a.go": `package main
import ("net/http"; "function/worker")
func Handler(http.ResponseWriter, *http.Request) { worker.Jobs <- "job"; worker.Jobs <- "" }`,
			"worker/a.go": `package worker
import "fmt"
var Jobs = make(chan string)
func init() { go func() { for job := range Jobs { fmt.Println(job) } }() }`,
		})
		require.NoError(t, err, log)
		r := serve(t, "go", built, "")
		r.call("/", requestID, "only")
		assert.Equal(t, "job", r.logged(`.*job`)[0], layout)
	}
}

func TestAGoroutinesPanicIsLoggedWithoutTheBuildsFolder(t *testing.T) {
	t.Parallel()
	built, log, err := buildGo(t, lone("package main\nimport \"net/http\"\nfunc Handler(http.ResponseWriter, *http.Request) { go func() { panic(1) }(); select {} }"))
	require.NoError(t, err, log)
	r := serve(t, "go", built, "")
	assert.Equal(t, failed, r.get("/"))
	r.logged(`created by .*\n\t\./main\.go:3`)
	assert.NotContains(t, r.log(), "/src/function/")
}
