package process

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// drainTimeout fits, with the chart's preStop pause, into the pods' termination grace period.
	drainTimeout = 60 * time.Second
)

// Serve answers on addr until ctx ends, and then lets the requests under way finish.
func Serve(ctx context.Context, log logr.Logger, addr string, handler http.Handler) error {
	server := &http.Server{Addr: addr, Handler: handler, ReadHeaderTimeout: headerTimeout}
	return serve(ctx, log, server, server.ListenAndServe)
}

// ServeAPIServer is [Serve] for calls from the API server. That keeps spare connections for 90 s, some never used,
// and fails a user's write if it takes one that is just being closed. So it must be the first to close them.
func ServeAPIServer(ctx context.Context, log logr.Logger, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Addr: listener.Addr().String(), Handler: handler, ReadHeaderTimeout: idleTimeout}
	return serve(ctx, log, server, func() error { return server.Serve(listener) })
}

func serve(ctx context.Context, log logr.Logger, server *http.Server, accept func() error) error {
	server.IdleTimeout = idleTimeout
	server.ErrorLog = slog.NewLogLogger(logr.ToSlogHandler(log), slog.LevelWarn)
	failed := make(chan error, 1)
	go func() { failed <- accept() }()
	select {
	case err := <-failed:
		return fmt.Errorf("serving on %s: %w", server.Addr, err)
	case <-ctx.Done():
	}

	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(draining); err != nil {
		log.Error(err, "cutting off the requests that did not finish", "address", server.Addr)
		_ = server.Close()
	}
	<-failed
	return nil
}
