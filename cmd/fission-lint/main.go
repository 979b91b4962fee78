// Command fission-lint runs in a language's runtime image, and lends the console that language's own parser.
//
// POST /lint takes a JSON array with an object for each file, and answers with an array of as many reports.
// A script does the parsing. It reads one file per line, and prints the line "ready" and then one report per line:
//
//	{"name": "main.py", "source": "<base64>"}
//	{"error": "invalid syntax", "line": 3}   or   {"functions": ["main"], "dynamic": false}
//
// "dynamic" says that running the file may define more functions than those listed, and "includes" that it
// may gain those of other files. A JavaScript file may come with a "format", "commonjs" or "module".
//
// "functions" are the names that may be functions. The search for an obvious handler needs more. For Python and JavaScript,
// "defined" are those that certainly are the file's own public functions, "values" the names that certainly are no functions, and
// "imports" the modules that it imports. For a PHP file with functions, "statements" says that it also does something as a script.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

func main() {
	language := flag.String("language", "", "python, nodejs, php or ruby")
	script := flag.String("script", "", "the language's lint script (default /app/lint.<extension>)")
	host := flag.String("host", "", "the address to listen on (default all)")
	port := flag.Int("port", 8001, "the port to listen on")
	var bounds limits
	flag.DurationVar(&bounds.timeout, "timeout", 10*time.Second, "how long a request may wait, and then how long it may run")
	flag.Int64Var(&bounds.bodyBytes, "max-body", 4<<20, "the largest request, and the most output of an interpreter, in bytes")
	flag.IntVar(&bounds.running, "concurrency", 1, "interpreters that run at once; each may take 100 MiB")
	flag.IntVar(&bounds.waiting, "queue", 16, "requests that may wait; more get 429")
	flag.Parse()

	if err := run(*language, *script, net.JoinHostPort(*host, strconv.Itoa(*port)), bounds); err != nil {
		fmt.Fprintln(os.Stderr, "fission-lint:", err)
		os.Exit(1)
	}
}

func run(language, script, address string, bounds limits) error {
	if bounds.timeout <= 0 || bounds.bodyBytes <= 0 || bounds.running <= 0 || bounds.waiting < 0 {
		return errors.New("--timeout, --max-body and --concurrency must be positive, and --queue not negative")
	}
	command, err := commandFor(language, script)
	if err != nil {
		return err
	}
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           newHandler(interpreter{command: command, outputBytes: bounds.bodyBytes}, bounds),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * bounds.timeout,
		WriteTimeout:      2*bounds.timeout + 5*time.Second,
		IdleTimeout:       2 * time.Minute,
	}
	slog.Info("listening", "language", language, "address", listener.Addr().String())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-stopping.Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), server.WriteTimeout)
	defer cancel()
	return server.Shutdown(ctx)
}

// commandFor fails if the image lacks the interpreter or the script, so that such a pod is never ready.
func commandFor(language, script string) ([]string, error) {
	var command []string
	var extension string
	switch language {
	case "python":
		command = []string{"python3", "-I", "-S", "-B"}
		extension = "py"
	case "nodejs":
		command = []string{"node", "--experimental-vm-modules", "--no-warnings", "--max-old-space-size=48", "--max-semi-space-size=2"}
		extension = "js"
	case "php":
		command = []string{"php", "-d", "display_errors=stderr", "-d", "memory_limit=48M", "-d", "short_open_tag=0"}
		extension = "php"
	case "ruby":
		command = []string{"ruby", "--disable-gems"}
		extension = "rb"
	default:
		return nil, fmt.Errorf("--language is %q; it must be python, nodejs, php or ruby", language)
	}
	if script == "" {
		script = "/app/lint." + extension
	}
	script, err := filepath.Abs(script)
	_, noInterpreter := exec.LookPath(command[0])
	_, noScript := os.Stat(script)
	return append(command, script), errors.Join(err, noInterpreter, noScript)
}
