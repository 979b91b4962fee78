package router

import (
	"context"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
)

type collector struct {
	collectorv1.UnimplementedTraceServiceServer
	spans chan string
}

func (c collector) Export(_ context.Context, request *collectorv1.ExportTraceServiceRequest) (*collectorv1.ExportTraceServiceResponse, error) {
	c.spans <- request.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans()[0].GetName()
	return &collectorv1.ExportTraceServiceResponse{}, nil
}

func TestSpansReachTheCollectorIfThereIsOne(t *testing.T) {
	var options proxy.Options
	_, err := startTracing(t.Context(), Config{}, &options)
	require.NoError(t, err)
	assert.Nil(t, options.Tracer)

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, spans := grpc.NewServer(), make(chan string, 1)
	collectorv1.RegisterTraceServiceServer(server, collector{spans: spans})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	for _, endpoint := range []string{listener.Addr().String(), "http://" + listener.Addr().String()} {
		flush, err := startTracing(t.Context(), Config{TraceEndpoint: endpoint, TraceInsecure: true}, &options)
		require.NoError(t, err)
		_, span := options.Tracer.Start(t.Context(), "call")
		span.End()
		flush()
		require.Len(t, spans, 1)
		assert.Equal(t, "call", <-spans)
	}
}
