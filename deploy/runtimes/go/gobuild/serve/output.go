//go:build go1.22

package serve

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/pprof"
	"sync"
	"unsafe"
)

const (
	// LogMarkVariable holds the text that begins a frame. A frame tells the supervisor which call has printed something:
	//
	//	<mark><the call's key, or nothing> <length of the text>\n<text>
	LogMarkVariable = "FISSION_LOG_MARK"
	// MaxFrame is the most that a pipe takes in one piece, whoever else writes to it.
	MaxFrame = 4096
)

var (
	logMark = os.Getenv(LogMarkVariable)
	// The files that lead to the supervisor, whatever the function assigns to os.Stdout and os.Stderr.
	stdout, stderr = os.Stdout, os.Stderr
	// callKeys has the key of each call in progress, by its goroutines' labels.
	callKeys sync.Map
)

// This runs before package main is initialized. The default logger of slog writes through that of log.
func init() {
	_ = os.Unsetenv(LogMarkVariable)
	if log.Writer() == stderr {
		log.SetOutput(Tie(stderr))
	}
}

// goroutineLabels identifies the profiler's labels, which are all that a goroutine inherits from the one that starts it.
// Go has no other way to read them, and keeps this name for the packages that rely on it: see go.dev/issue/67401.
//
//go:linkname goroutineLabels runtime/pprof.runtime_getProfLabel
func goroutineLabels() unsafe.Pointer

// beginCall ties what this goroutine and those that it starts print to the call, until the function that it returns is called.
func beginCall(key string) (end func()) {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("call", key)))
	labels := goroutineLabels()
	callKeys.Store(labels, key)
	return func() { callKeys.Delete(labels) }
}

// Tie returns a writer to the file that, if it is the standard output or error, names the call that writes.
// The builder puts it around os.Stdout and os.Stderr where a function hands them to fmt, log or slog.
func Tie(file *os.File) io.Writer {
	if logMark == "" || (file != stdout && file != stderr) {
		return file
	}
	return framer{file}
}

type framer struct{ file *os.File }

// framing keeps the frames of one long text together.
var framing sync.Mutex

func (f framer) Write(text []byte) (written int, err error) {
	value, _ := callKeys.Load(goroutineLabels())
	key, _ := value.(string)
	room := MaxFrame - len(logMark) - len(key) - len(" 4096\n")
	framing.Lock()
	defer framing.Unlock()
	for written < len(text) {
		part := text[written:min(written+room, len(text))]
		if _, err := fmt.Fprintf(f.file, "%s%s %d\n%s", logMark, key, len(part), part); err != nil {
			return written, err
		}
		written += len(part)
	}
	return written, nil
}

// Print is what the builder puts in the place of fmt.Print.
func Print(a ...any) (int, error) { return fmt.Fprint(Tie(os.Stdout), a...) }

// Printf is what the builder puts in the place of fmt.Printf.
func Printf(format string, a ...any) (int, error) { return fmt.Fprintf(Tie(os.Stdout), format, a...) }

// Println is what the builder puts in the place of fmt.Println.
func Println(a ...any) (int, error) { return fmt.Fprintln(Tie(os.Stdout), a...) }
