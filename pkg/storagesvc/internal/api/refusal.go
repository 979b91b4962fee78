package api

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"syscall"
	"time"
)

// lingerTimeout lets a caller who is still sending read the answer before the connection is reset.
const lingerTimeout = 2 * time.Second

// refusal is an answer other than 200. Its message quotes nothing of the request.
type refusal struct {
	status  int
	message string
	// location is set for a redirect, which is sent only after the whole body was read.
	location string
}

func refuse(status int, format string, values ...any) error {
	return &refusal{status: status, message: fmt.Sprintf(format, values...)}
}

func (f *refusal) Error() string { return f.message }

// send writes the refusal. For an upload it takes over the connection, to put the message into the status line too:
// that is all that the stock CLI shows, and net/http cannot write one.
func (f *refusal) send(w http.ResponseWriter, r *http.Request) {
	if f.location != "" {
		w.Header().Set("Location", f.location)
	} else if r.Method == http.MethodPost {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer func() { _ = conn.Close() }()
			_ = conn.SetDeadline(time.Now().Add(lingerTimeout))
			var retry string
			if f.status == http.StatusTooManyRequests || f.status == http.StatusServiceUnavailable {
				retry = "Retry-After: 1\r\n"
			}
			_, _ = fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\n%s"+
				"Content-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\nConnection: close\r\n"+
				"Content-Length: %d\r\n\r\n%[2]s\n", f.status, f.message, retry, len(f.message)+1)
			_, _ = io.Copy(io.Discard, conn)
			return
		}
	}
	http.Error(w, f.message, f.status)
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
