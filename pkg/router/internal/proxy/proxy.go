// Package proxy carries one request to a pod of a function and its response back: headers, timeouts, retries,
// CORS and the router's own error replies.
package proxy

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/router/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pattern"
)

const bufferSize = 32 << 10

// Options are the same for all functions.
type Options struct {
	DialAttempts      int
	StreamIdleTimeout time.Duration
	// Memory is how many bytes the open calls of all tenants share.
	Memory int64
	// Debug lets a request ask for the whole cause of an error.
	Debug     bool
	AccessLog bool
	// Tracer is nil if nothing is traced, and Propagator is not used then.
	Tracer     trace.Tracer
	Propagator propagation.TextMapPropagator
}

// Proxy forwards the requests of all tenants.
type Proxy struct {
	options         Options
	metrics         *metrics.Metrics
	log             logr.Logger
	memory          *fairshare.Budget[holder]
	plain, flushing httputil.ReverseProxy
}

// Invocation says where a request goes.
type Invocation struct {
	Backend
	Account *Account
	// TenantContext is the tenant's. Its end cuts off streams and upgraded connections.
	TenantContext context.Context
	// Subpath is what the function sees after its first slash. It is a suffix of the request's decoded path.
	Subpath string
	Params  []pattern.Param
	// CORS is nil if the function answers for itself.
	CORS *CORS
	// Requests is nil on the internal listener.
	Requests *metrics.Requests
	// Version, if set, is the [invoke.VersionHeader] of a signed call.
	Version string
	// HeldBody is how many bytes of the body are in memory, as all of a signed call's are.
	HeldBody int64
}

// New returns a proxy.
func New(options Options, metrics *metrics.Metrics, log logr.Logger) *Proxy {
	p := &Proxy{options: options, metrics: metrics, log: log, memory: fairshare.New[holder](options.Memory)}
	p.plain = httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { callOf(r.In).rewrite(r.In, r.Out) },
		Transport:      callTransport{},
		ModifyResponse: func(response *http.Response) error { callOf(response.Request).respond(response); return nil },
		ErrorHandler:   func(_ http.ResponseWriter, r *http.Request, err error) { callOf(r).failWith(err) },
		BufferPool:     &buffers{},
		// A function that breaks off its response is not the operator's concern.
		ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(log), slog.LevelDebug),
	}
	p.flushing = p.plain
	p.flushing.FlushInterval = -1
	return p
}

// Forward answers the request, in the function's words or with an error of the router's.
func (p *Proxy) Forward(w http.ResponseWriter, r *http.Request, invocation Invocation) {
	c := &call{
		proxy: p, Invocation: invocation, version: invocation.Function.current.Load(),
		writer: w, request: r, id: requestID(r), began: time.Now(),
	}
	ctx := r.Context()
	if p.options.Tracer != nil {
		ctx = c.startSpan(ctx)
	}
	c.ctx, c.cancel = context.WithCancelCause(context.WithValue(ctx, callKey{}, c))
	c.Requests.Begin(r.Method)
	defer func() { c.finish(recover()) }()
	c.run()
}

type callKey struct{}

func callOf(r *http.Request) *call {
	c, _ := r.Context().Value(callKey{}).(*call)
	return c
}

type callTransport struct{}

func (callTransport) RoundTrip(r *http.Request) (*http.Response, error) { return callOf(r).send(r) }

type buffers struct {
	pool sync.Pool
}

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
