//go:build go1.22

package serve

import (
	"fmt"
	"net/http"
	"path"
	"runtime"
	"strings"
)

// reportPanic, when deferred, logs a handler's panic with its frames only. It has the server close the connection,
// which the supervisor turns into a 500, or into the end of a reply that has begun.
func reportPanic() {
	cause := recover()
	if cause == nil {
		return
	}
	if cause != http.ErrAbortHandler { //nolint:errorlint // As the server compares it.
		_, _ = fmt.Fprintf(Tie(stderr), "panic: %v\n%s", cause, handlerFrames())
	}
	panic(http.ErrAbortHandler)
}

func handlerFrames() string {
	_, thisFile, _, _ := runtime.Caller(0)
	ours := path.Dir(thisFile) + "/"
	source := path.Dir(path.Dir(thisFile)) + "/"
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	var text strings.Builder
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		// The function's own frames stay, whatever its module is called.
		isOwn := strings.HasPrefix(frame.File, source) && !strings.HasPrefix(frame.File, ours)
		isPlumbing := strings.HasPrefix(frame.File, ours) || strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "net/http.")
		if isOwn || !isPlumbing {
			fmt.Fprintf(&text, "\tat %s (%s:%d)\n", frame.Function, strings.TrimPrefix(frame.File, source), frame.Line)
		}
	}
	return text.String()
}
