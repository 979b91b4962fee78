package proxy

import (
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/fission-mt/fission-mt/pkg/internal/forwarding"
)

func (c *call) startSpan(ctx context.Context) context.Context {
	options := c.proxy.options
	ctx = options.Propagator.Extract(ctx, propagation.HeaderCarrier(c.request.Header))
	ctx, span := options.Tracer.Start(ctx, c.version.namespace+"/"+c.version.name, //nolint:spancheck // Ended by record.
		trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(
			attribute.String("http.request.method", c.request.Method),
			attribute.String("url.path", forwarding.SentPath(c.request.URL)),
			attribute.String("function-name", c.version.name),
			attribute.String("function-namespace", c.version.namespace),
			attribute.String("fission.request.id", c.id),
		))
	c.span = span
	return ctx
}

func (c *call) traceID() string {
	if c.span == nil {
		return ""
	}
	return c.span.SpanContext().TraceID().String()
}

// record ends the span and writes the access log, where those are on.
func (c *call) record() {
	if c.span != nil {
		c.span.SetAttributes(attribute.Int("http.response.status_code", c.status))
		if c.status >= http.StatusInternalServerError {
			c.span.SetStatus(codes.Error, http.StatusText(c.status))
		}
		c.span.End()
	}
	if c.proxy.options.AccessLog {
		c.proxy.log.Info("function access",
			"fission.request.id", c.id,
			"trace_id", c.traceID(),
			"fission.function.namespace", c.version.namespace,
			"fission.function.name", c.version.name,
			"fission.function.uid", c.version.uid,
			"http.method", c.request.Method,
			"http.path", forwarding.SentPath(c.request.URL),
			"http.status_code", c.status,
			"backend", c.slot.Address(),
			"retry", max(c.attempts-1, 0),
			"duration_ms", time.Since(c.began).Milliseconds())
	}
}
