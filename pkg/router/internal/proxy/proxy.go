package proxy

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/fission-mt/fission-mt/pkg/internal/cors"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/router/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pattern"
)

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
	options Options
	metrics *metrics.Metrics
	log     logr.Logger
	memory  *fairshare.Budget[holder]
	// relays holds the *relay values that no call is using.
	relays sync.Pool
	// outliving counts the calls that go on in their pods without a client, and have yet to be billed.
	outliving sync.WaitGroup
	// errorWriteTimeout is a field so that tests can shorten it.
	errorWriteTimeout time.Duration
}

// Invocation says where a request goes.
type Invocation struct {
	Backend
	Account *Account
	// TenantContext cuts off streams and upgraded connections when it ends.
	TenantContext context.Context
	// Subpath is what the function sees after its first slash. It is a suffix of the request's decoded path.
	Subpath string
	Params  []pattern.Param
	// CallerPath, if set, is the escaped path by which the console was called. The function sees it as the caller's.
	CallerPath string
	// CORS is nil if the function answers for itself.
	CORS *cors.Policy
	// Confinement applies to every response, the router's own included.
	Confinement Confinement
	// Requests is nil on the internal listener.
	Requests *metrics.Requests
	// Version, if set, is the [invoke.VersionHeader] of a signed call.
	Version string
	// HeldBody is how many bytes of the body are in memory, as all of a signed call's are.
	HeldBody int64
	// Trigger and TriggerName say in the records how the call came.
	Trigger     records.Trigger
	TriggerName string
}

// New returns a proxy.
func New(options Options, metrics *metrics.Metrics, log logr.Logger) *Proxy {
	p := &Proxy{options: options, metrics: metrics, log: log, memory: fairshare.New[holder](options.Memory), errorWriteTimeout: errorWriteTimeout}
	// A function that breaks off its response is not the operator's concern, so that is logged only for debugging.
	errorLog := slog.NewLogLogger(logr.ToSlogHandler(log), slog.LevelDebug)
	shared := &buffers{}
	p.relays.New = func() any { return newRelay(shared, errorLog) }
	return p
}

// Forward answers the request, with the function's response or with an error of the router's.
func (p *Proxy) Forward(w http.ResponseWriter, r *http.Request, invocation Invocation) {
	c := &call{
		proxy: p, Invocation: invocation, named: invocation.Function.current.Load(),
		writer: w, request: r, id: requestID(r), began: time.Now(),
	}
	c.Function, c.version = c.Function.draw(c.named)
	c.timers.call = c
	ctx := r.Context()
	if p.options.Tracer != nil {
		ctx = c.startSpan(ctx)
	}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.Requests.Begin(r.Method)
	defer func() { c.finish(recover()) }()
	c.run()
}

// Wait returns once all calls have been recorded. Call it after the listeners and the tenants have ended.
func (p *Proxy) Wait() { p.outliving.Wait() }
