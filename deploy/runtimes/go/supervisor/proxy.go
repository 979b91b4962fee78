package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"os"
)

const (
	maxBody         = 1<<30 - 1
	maxBodyInMemory = 512 << 10
)

// proxy passes calls to the worker, each once all of it has arrived:
// a slow sender then holds up no interpreter, and CGI gets the length that it needs.
type proxy struct{ toWorker httputil.ReverseProxy }

func newProxy(transport http.RoundTripper) *proxy {
	return &proxy{httputil.ReverseProxy{Transport: transport, Rewrite: restoreRequest, ErrorHandler: reportFailure}}
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength > maxBody {
		reportFailure(w, r, &http.MaxBytesError{Limit: maxBody})
		return
	}
	body, length, err := receive(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		reportFailure(w, r, err)
		return
	}
	defer func() { _ = body.Close() }()
	ctx, cancel := untilWorkerEnds(r.Context())
	defer cancel()
	received := r.WithContext(ctx)
	received.Body = body
	received.ContentLength = length
	received.TransferEncoding = nil
	p.toWorker.ServeHTTP(w, received)
}

// untilWorkerEnds returns a context for a call that goes on when its caller has gone. After a timeout the router closes
// its half of the connection and listens on: any reply tells it that the worker is free again, and silence has the pod
// replaced. So we must not reply before the worker does.
//
// A Go function is told in the same way, which ends its request's context. A script notices when it writes.
func untilWorkerEnds(caller context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(caller))
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if conn, ok := info.Conn.(*net.UnixConn); ok {
			context.AfterFunc(caller, func() { _ = conn.CloseWrite() })
		}
	}}), cancel
}

// receive reads the whole body, into memory or, if it is large, into a temporary file.
func receive(body io.Reader) (io.ReadCloser, int64, error) {
	start, err := io.ReadAll(io.LimitReader(body, maxBodyInMemory+1))
	if err != nil || len(start) <= maxBodyInMemory {
		return io.NopCloser(bytes.NewReader(start)), int64(len(start)), err
	}
	file, err := os.CreateTemp("", "body")
	if err != nil {
		return nil, 0, err
	}
	unlinkErr := os.Remove(file.Name())
	length, copyErr := io.Copy(file, io.MultiReader(bytes.NewReader(start), body))
	_, seekErr := file.Seek(0, io.SeekStart)
	if err := errors.Join(unlinkErr, copyErr, seekErr); err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, length, nil
}

// restoreRequest puts back what ReverseProxy takes out: functions read the router's headers themselves.
func restoreRequest(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme, r.Out.URL.Host = "http", "worker"
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, sent := r.In.Header[name]; sent {
			r.Out.Header[name] = values
		}
	}
	r.Out.Header.Del("Expect")
}

func reportFailure(w http.ResponseWriter, _ *http.Request, err error) {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "a request's body must be under 1 GiB", http.StatusRequestEntityTooLarge)
	} else if errors.Is(err, errLongHeader) {
		http.Error(w, err.Error(), http.StatusRequestHeaderFieldsTooLarge)
	} else {
		log.Printf("the function gave no answer: %v", err)
		http.Error(w, "the function failed; see its log", http.StatusInternalServerError)
	}
}
