// Package router is the role that takes HTTP requests to the pods of tenants' functions. Every replica follows
// all tenants and serves; the leader also writes conditions, Ingresses and HTTPRoutes.
package router

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/router/internal/directory"
	"github.com/fission-mt/fission-mt/pkg/router/internal/expose"
	"github.com/fission-mt/fission-mt/pkg/router/internal/listener"
	"github.com/fission-mt/fission-mt/pkg/router/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podauth"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
	"github.com/fission-mt/fission-mt/pkg/router/internal/routeclaim/store"
	"github.com/fission-mt/fission-mt/pkg/router/internal/tenanthost"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// recordInterval is about how many calls' counts a router loses if it is killed.
const recordInterval = time.Second

// Run serves until ctx ends, and then lets the requests under way finish.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	if err := cfg.validate(); err != nil {
		return err
	}
	p, err := process.New(role.Router, common)
	if err != nil {
		return err
	}
	exposure, err := exposeOptions(common, cfg)
	if err != nil {
		return err
	}
	forwarding := proxy.Options{
		DialAttempts: cfg.DialAttempts, StreamIdleTimeout: cfg.StreamIdleTimeout, Memory: p.Memory.ForRequests(), Debug: cfg.Debug, AccessLog: cfg.AccessLog,
	}
	flush, err := startTracing(ctx, cfg, &forwarding)
	if err != nil {
		return err
	}
	defer flush()

	writer, closeWriter, err := records.Start(cfg.DatabaseURL, records.Options{Log: p.Log, Metrics: p.Metrics, Interval: recordInterval})
	if err != nil {
		return err
	}
	defer closeWriter()

	executor := executorapi.NewClient(cfg.ExecutorURL, p.Master)
	defer executor.Close()
	podsOf := func(namespace string) pods.PodReader { return p.Kube.CoreV1().Pods(namespace) }
	fleet := pods.NewFleet(executor, pods.Options{
		HTTP:          podhttp.Options{KeepAlive: cfg.KeepAlive, DisableKeepAlive: cfg.DisableKeepAlive, IdleConnections: cfg.IdleConnections},
		Master:        p.Master,
		Pods:          podsOf,
		FunctionQueue: cfg.FunctionQueue, TenantQueue: cfg.TenantQueue, Name: common.PodName, ReportInterval: cfg.Timings.ReportInterval,
	})
	counters := metrics.New(p.Metrics)
	login := cfg.login()
	var manager *tenancy.Manager
	var leading atomic.Bool
	routes := directory.New(directory.Options{
		Kube: p.Kube, Fission: p.Fission, Fleet: fleet, Metrics: counters, Profiles: p.Profiles, Records: writer,
		Wanted:   func(namespace string) (types.UID, bool) { return manager.Wanted(namespace) },
		Leading:  leading.Load,
		Reserved: func(path string) bool { return listener.Reserved(path, login) },

		TenantDomain: tenanthost.Domain(cfg.TenantDomain),
	})
	manager, err = p.NewManager(routes.Subscriber())
	if err != nil {
		return err
	}
	handlers := &listener.Router{
		Directory: routes, Proxy: proxy.New(forwarding, counters, p.Log), Pods: podauth.New(p.Master, routes, podsOf), Known: manager.Ready(), Ready: p.Ready,
	}
	defer handlers.Proxy.Wait()
	public := handlers.Public(listener.PublicOptions{Login: login, PortForwardInvoke: cfg.PortForwardInvoke}, counters)
	internal := handlers.Internal(keys.ForService(p.Master, hmac.ServiceRouterInternal))

	// The tenants outlast the listeners, or the last requests would find no routes.
	following, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	var followers sync.WaitGroup
	defer followers.Wait()
	defer stopFollowing()
	// In the other scope a route needs no grant to be served.
	if common.Tenancy.WatchScope != tenancy.ClusterScope {
		grants := p.WaitForGrants(manager)
		followers.Go(func() { grants.Follow(following) })
	}
	storedClaims := store.New(p.Kube, common.Tenancy, routes.Ledger(), p.Log)
	followers.Go(func() { storedClaims.Follow(following, func() { p.Follow(following, manager) }) })
	followers.Go(func() { fleet.ReportActivity(following, p.Log) })

	return p.Run(ctx,
		func(ctx context.Context) error { return p.ServeAndDrain(ctx, cfg.PublicAddr, public) },
		func(ctx context.Context) error { return p.ServeAndDrain(ctx, cfg.InternalAddr, internal) },
		func(ctx context.Context) error {
			return p.Lead(ctx, func(term context.Context) error {
				leading.Store(true)
				defer leading.Store(false)
				var publisher sync.WaitGroup
				defer publisher.Wait()
				publisher.Go(func() { manager.PublishStatus(term, tenancy.Status{Component: role.Router}) })
				publisher.Go(func() { storedClaims.Save(term, cfg.Timings.SaveInterval) })
				routes.Lead(term, manager, exposure)
				return nil
			})
		})
}

func exposeOptions(common role.Config, cfg Config) (expose.Options, error) {
	options := expose.Options{Log: common.Log, Namespace: common.Tenancy.InstallNamespace, GatewayAPI: cfg.GatewayAPI}
	var err error
	options.DefaultGateway, err = expose.ParseGateway(cfg.DefaultGateway)
	if err != nil {
		return options, fmt.Errorf("GATEWAY_DEFAULT_PARENTREF: %w", err)
	}
	options.Client, err = dynamic.NewForConfig(common.Kube)
	if err != nil {
		return options, fmt.Errorf("making the client for Ingresses: %w", err)
	}
	return options, nil
}

func (c Config) login() *listener.Login {
	if !c.AuthEnabled {
		return nil
	}
	return &listener.Login{
		Path: c.AuthPath, Username: c.AuthUsername, Password: c.AuthPassword,
		SigningKey: []byte(c.AuthSigningKey), Issuer: c.AuthIssuer, Lifetime: c.AuthTokenLifetime,
	}
}
