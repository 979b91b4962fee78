package process

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"

	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/role"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// maxReview is more than a webhook reads of an admission review.
	maxReview = 8 << 20
)

// Server runs the listeners of one replica, within one bound on their connections.
type Server struct {
	log         logr.Logger
	limiter     *connlimit.Limiter
	quietPeriod time.Duration
}

// NewServer listens to nothing yet. Of cfg it needs only Log, MemoryLimit and QuietPeriod.
func NewServer(cfg role.Config) *Server {
	return &Server{log: cfg.Log, limiter: NewMemory(cfg.MemoryLimit).NewLimiter(), quietPeriod: cfg.QuietPeriod}
}

// Serve answers on addr until ctx ends, and then lets the requests under way finish. A handler that keeps a request
// open for a caller whom it knows must call [connlimit.Accept].
//
// It closes idle connections at once, which may fail a request that is just being sent. So it is for callers that
// retry, as the roles do.
func (s *Server) Serve(ctx context.Context, addr string, handler http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(context.WithoutCancel(ctx), "tcp", addr)
	if err != nil {
		return fmt.Errorf("serving on %s: %w", addr, err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: headerTimeout}
	return s.serve(ctx, server, listener, connlimit.Options{BufferedBody: keys.UncountedBytes})
}

// ServeAndDrain is [Server.Serve] for callers that may not retry. Before it closes any connection, it asks them to.
func (s *Server) ServeAndDrain(ctx context.Context, addr string, handler http.Handler) error {
	return serveAndDrain(ctx, handler, s.quietPeriod, func(ctx context.Context, handler http.Handler) error {
		return s.Serve(ctx, addr, handler)
	})
}

// ServeAPIServer is [Server.ServeAndDrain] for calls from the API server. That keeps spare connections for 90 s, some
// never used, and fails a user's write if it takes one that is just being closed. So it must be the first to close them.
func (s *Server) ServeAPIServer(ctx context.Context, listener net.Listener, config *tls.Config, handler http.Handler) error {
	return serveAndDrain(ctx, handler, s.quietPeriod, func(ctx context.Context, handler http.Handler) error {
		server := &http.Server{Handler: handler, ReadHeaderTimeout: idleTimeout}
		return s.serve(ctx, server, listener, connlimit.Options{BufferedBody: maxReview, LargestFirst: true, TLS: config})
	})
}

func (s *Server) serve(ctx context.Context, server *http.Server, listener net.Listener, options connlimit.Options) error {
	server.Addr = listener.Addr().String()
	listener = s.limiter.Guard(server, listener, options)
	server.IdleTimeout = idleTimeout
	server.ErrorLog = slog.NewLogLogger(logr.ToSlogHandler(s.log), slog.LevelWarn)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serving on %s: %w", server.Addr, err)
	case <-ctx.Done():
	}

	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(draining); err != nil {
		s.log.Error(err, "cutting off the requests that did not finish", "address", server.Addr)
		_ = server.Close()
	}
	<-failed
	return nil
}
