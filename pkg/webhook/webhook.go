// Package webhook admits Fission's objects by upstream's rules, on upstream's paths, and checks the schedules of TimeTriggers.
package webhook

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strconv"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// Run serves admission reviews until ctx ends. It never calls the API server, so of common it needs only
// Log, MetricsAddr, MemoryLimit and QuietPeriod.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	_, portText, err := net.SplitHostPort(cfg.Addr)
	port, _ := strconv.Atoi(portText)
	if err != nil || port <= 0 {
		return fmt.Errorf("--webhookPort: %q is no address with a port", cfg.Addr)
	}
	certificate, err := certwatcher.New(filepath.Join(cfg.CertDir, "tls.crt"), filepath.Join(cfg.CertDir, "tls.key"))
	if err != nil {
		return fmt.Errorf("reading the certificate in WEBHOOK_CERT_DIR: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Addr)
	if err != nil {
		return fmt.Errorf("--webhookPort: %w", err)
	}
	// This server only adds the metrics. It is not started, since its timeouts cannot be set.
	reviews := ctrlwebhook.NewServer(ctrlwebhook.Options{})
	for path, handler := range handlers() {
		reviews.Register(path, handler)
	}

	server := process.NewServer(common)
	encryption := &tls.Config{GetCertificate: certificate.GetCertificate, NextProtos: []string{"http/1.1"}}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return certificate.Start(ctx) })
	group.Go(func() error { return server.ServeAPIServer(ctx, listener, encryption, reviews.WebhookMux()) })
	if common.MetricsAddr != "" {
		mux := http.NewServeMux()
		mux.Handle("GET /metrics", promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{}))
		mux.Handle("GET /healthz", healthz.CheckHandler{Checker: healthz.Ping})
		mux.Handle("GET /readyz", healthz.CheckHandler{Checker: healthz.Ping})
		group.Go(func() error { return server.Serve(ctx, common.MetricsAddr, mux) })
	}
	return group.Wait()
}
