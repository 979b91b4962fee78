package router

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
)

const (
	serviceName  = "Fission-Router"
	flushTimeout = 5 * time.Second
)

// startTracing gives the proxy a tracer if there is a collector. OpenTelemetry itself reads the standard
// variables for the sampler, the propagators and the exporter's headers.
func startTracing(ctx context.Context, cfg Config, options *proxy.Options) (flush func(), err error) {
	if cfg.TraceEndpoint == "" {
		return func() {}, nil
	}
	endpoint := cfg.TraceEndpoint
	if !strings.Contains(endpoint, "://") {
		scheme := "https://"
		if cfg.TraceInsecure {
			scheme = "http://"
		}
		endpoint = scheme + endpoint
	}
	exporter, err := otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(endpoint))
	if err != nil {
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_ENDPOINT: %w", err)
	}
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(exporter),
		sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", serviceName))),
	)
	options.Tracer, options.Propagator = provider.Tracer(serviceName), autoprop.NewTextMapPropagator()
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		// The SDK has logged what it could not send.
		_ = provider.Shutdown(ctx)
	}, nil
}
