package main

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"strings"
	"sync"
)

// proxy passes calls to the worker, each once all of it has arrived:
// a slow sender then holds up no interpreter, and CGI gets the length that it needs.
type proxy struct {
	transport http.RoundTripper
	container *container
	toWorker  httputil.ReverseProxy
}

func newProxy(transport http.RoundTripper, c *container) *proxy {
	p := &proxy{transport: transport, container: c}
	p.toWorker = httputil.ReverseProxy{Transport: p, Rewrite: restoreRequest, ErrorHandler: p.reportFailure, BufferPool: new(bufferPool)}
	return p
}

// exchange is what a request's context carries through ReverseProxy to the transport.
type exchange struct {
	call *call
	body storedBody
	// killsBefore is the cgroup's count of kills for memory when the call began.
	killsBefore int
}

type exchangeKey struct{}

func withExchange(ctx context.Context, e *exchange) context.Context {
	return context.WithValue(ctx, exchangeKey{}, e)
}

func exchangeOf(r *http.Request) *exchange { return r.Context().Value(exchangeKey{}).(*exchange) }

func callOf(r *http.Request) *call { return exchangeOf(r).call }

// bodyOf returns a new reader of the whole body.
func bodyOf(r *http.Request) *io.SectionReader {
	return exchangeOf(r).body.open()
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	requestID := r.Header.Get("X-Fission-Request-Id")
	body, err := receive(w, r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "a request's body must be under 1 GiB", http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		p.fail(w, &call{requestID: requestID}, "cannot receive the request's body: "+err.Error())
		return
	}
	defer body.discard()
	c := p.container.logs.begin(requestID)
	defer p.container.logs.end(c)

	ctx, cancel := untilWorkerEnds(r.Context())
	defer cancel()
	received := r.WithContext(withExchange(ctx, &exchange{c, body, memoryKills(p.container.cgroup)}))
	received.Body = io.NopCloser(body.open())
	received.ContentLength = body.length
	received.TransferEncoding = nil
	// Keeps the server from guessing a type that the function has not given.
	w.Header()["Content-Type"] = nil
	p.toWorker.ServeHTTP(w, received)
}

// RoundTrip calls the worker, and watches for the end of its reply.
func (p *proxy) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := p.transport.RoundTrip(r)
	if err == nil && response.StatusCode != http.StatusSwitchingProtocols {
		response.Body = watchedReply{response.Body, p.container, exchangeOf(r)}
	}
	return response, err
}

// watchedReply ends a call in the log before the caller has the last byte, and so before it can send the next call.
type watchedReply struct {
	io.ReadCloser
	container *container
	exchange  *exchange
}

func (w watchedReply) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	if err != nil {
		w.container.logs.end(w.exchange.call)
		if !errors.Is(err, io.EOF) {
			w.container.exitIfOutOfMemory(w.exchange.killsBefore)
		}
	}
	return n, err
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

// restoreRequest puts back what ReverseProxy takes out: functions read the router's headers themselves.
func restoreRequest(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme = "http"
	r.Out.URL.Host = "worker"
	// Opaque is sent as it is, unless it looks like the start of a host.
	if path := rawPath(r.In); !strings.HasPrefix(path, "//") {
		r.Out.URL.Opaque = path
	}
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, sent := r.In.Header[name]; sent {
			r.Out.Header[name] = values
		}
	}
	r.Out.Header.Del("Expect")
}

func (p *proxy) reportFailure(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, errLongHeader) {
		http.Error(w, err.Error(), http.StatusRequestHeaderFieldsTooLarge)
		return
	}
	p.container.exitIfOutOfMemory(exchangeOf(r).killsBefore)
	p.fail(w, callOf(r), "the function gave no answer: "+err.Error())
}

func (p *proxy) fail(w http.ResponseWriter, c *call, cause string) {
	p.container.logs.report(c, cause)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(http.StatusInternalServerError)
	_, _ = io.WriteString(w, "Internal Server Error\n")
}

// bufferPool spares ReverseProxy a new buffer for each reply.
type bufferPool struct{ pool sync.Pool }

type buffer = [32 << 10]byte

func (b *bufferPool) Get() []byte {
	if used, ok := b.pool.Get().(*buffer); ok {
		return used[:]
	}
	return new(buffer)[:]
}

func (b *bufferPool) Put(used []byte) { b.pool.Put((*buffer)(used)) }
