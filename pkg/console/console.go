package console

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"
	"k8s.io/utils/clock"

	"github.com/fission-mt/fission-mt/pkg/console/internal/api"
	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/audit"
	"github.com/fission-mt/fission-mt/pkg/console/internal/authz"
	"github.com/fission-mt/fission-mt/pkg/console/internal/calls"
	"github.com/fission-mt/fission-mt/pkg/console/internal/changes"
	"github.com/fission-mt/fission-mt/pkg/console/internal/codestore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/kubeauth"
	"github.com/fission-mt/fission-mt/pkg/console/internal/limits"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lint"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lock"
	"github.com/fission-mt/fission-mt/pkg/console/internal/overview"
	"github.com/fission-mt/fission-mt/pkg/console/internal/page"
	"github.com/fission-mt/fission-mt/pkg/console/internal/recordstore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/replicas"
	"github.com/fission-mt/fission-mt/pkg/console/internal/rosters"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/store"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
	"github.com/fission-mt/fission-mt/pkg/internal/database"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// auditInterval is the least time between two batches of the audit trail.
const auditInterval = 100 * time.Millisecond

// Run serves until ctx ends. The leader among the replicas also ends TTLs, and finishes what the others have left.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	s, err := cfg.read()
	if err != nil {
		return err
	}
	clients, err := apiclient.New(common.Kube)
	if err != nil {
		return err
	}
	p, err := process.NewWithClients("console", common, process.Clients{Kube: clients.Kube, Fission: clients.Fission})
	if err != nil {
		return err
	}
	home := common.Tenancy.InstallNamespace
	if cfg.Clock == nil {
		cfg.Clock = clock.RealClock{}
	}

	pool, err := database.Open(cfg.DatabaseURL, recordstore.Connections)
	if err != nil {
		return err
	}
	recorded := recordstore.New(pool, p.Log)
	auditWriter := records.NewWriter(pool, records.Options{Log: p.Log, Metrics: p.Metrics, Interval: auditInterval})
	// These outlast everything that may still make a change.
	defer runRecords(ctx, pool, recorded, auditWriter)()
	trail := audit.NewTrail(auditWriter, cfg.Clock)

	locker := lock.Locker{Leases: clients.Leases.Leases(home), Holder: common.PodName, Clock: cfg.Clock}
	caches := calls.NewCaches(p.Fission.CoreV1(), p.Log)
	group := replicas.NewGroup(p, home, "changes", caches.CatchUp)
	directory := tenants.NewDirectory(p, locker, tenants.Settings{
		MaxTenants: cfg.MaxTenants, UnrecordedStand: cmp.Or(cfg.UnrecordedStand, s.verifier.FirstStand()), Quota: s.quota, Left: caches.Drop,
		Labelled: cfg.KubernetesAddr != "",
	})
	rosterCache := rosters.NewCache(p.Kube.CoreV1(), p.Log)
	rosterGroup := replicas.NewGroup(p, home, "rosters", rosterCache.CatchUp)
	authorizer := &authz.Authorizer{
		Verifier: s.verifier, Tenants: directory, Rosters: rosterCache, Clock: cfg.Clock,
		Sessions: kubeauth.NewSessions(p.Kube, p.Master, directory), Reviewer: kubeauth.NewReviewer(p.Kube.AuthorizationV1()),
	}
	objects := &store.Store{Clients: clients, InstallNamespace: home, Languages: s.languages, Profile: directory.Profile}
	code := &codestore.Client{URL: cfg.StorageURL, Master: p.Master}
	reader := views.NewReader(objects, code, cfg.PublicURL)
	sessions := changes.NewSessions(changes.Options{Store: objects, Code: code, Locker: locker, Clock: cfg.Clock, Log: p.Log, Audit: trail.Record})
	executor := executorapi.NewClient(cfg.ExecutorURL, p.Master)
	defer executor.Close()
	deploys := changes.NewDeploys(sessions, executor)
	writer := &changes.Writer{Sessions: sessions, Deploys: deploys, TellConsoles: group.Broadcast, TellRouters: replicas.NewRouters(p, home).Await}
	caller, err := calls.NewCaller(p.Master, cfg.RouterURL, reader, caches)
	if err != nil {
		return err
	}
	plans := &tenants.Plans{Process: p}
	allTenants := overview.New(p.Kube, p.Log, overview.Settings{
		Tenancy: common.Tenancy, Components: append([]string{"executor"}, cfg.Components...), Usage: executor.Usage,
		Records: recorded, Plans: plans.Names,
	})

	guard := &server.Guard{Authorizer: authorizer, Tenants: directory, Limiter: limits.New(p.Memory, cfg.RequestsPerSecond), Sizes: s.sizes, Trail: trail}
	guard.Uploads = server.NewUploads(cfg.SpoolDir, s.spoolSize, s.sizes)
	routes := server.New(guard, p.Log, p.Metrics)
	api.Account{Guard: guard, Reader: reader, Languages: s.languages, HasRecords: pool != nil}.Register(routes)
	api.Login{Logins: s.verifier.Logins(), Sessions: authorizer.Sessions}.Register(routes)
	team := api.Team{Authorizer: authorizer, Writer: rosters.Writer{Cache: rosterCache, TellReplicas: rosterGroup.Broadcast}, Clock: cfg.Clock}
	api.Keys{Team: team}.Register(routes)
	api.Members{Team: team}.Register(routes)
	api.Invitations{Team: team}.Register(routes)
	api.Functions{Reader: reader, Writer: writer}.Register(routes)
	api.Deploys{Reader: reader, Writer: writer, Sizes: s.sizes, Clock: cfg.Clock, RouterLogin: cfg.RouterLogin}.Register(routes)
	api.Releases{Reader: reader, Writer: writer}.Register(routes)
	api.Secrets{Reader: reader, Writer: writer}.Register(routes)
	api.Schedules{Reader: reader, Writer: writer, Records: recorded}.Register(routes)
	api.Objects{Reader: reader}.Register(routes)
	api.Calls{Caller: caller, Tenants: directory}.Register(routes)
	api.Lint{Linter: lint.New(cfg.Parsers), Tenants: directory}.Register(routes)
	api.Records{Store: recorded, Reader: reader, Tenants: directory, Overview: allTenants, Stopping: ctx.Done()}.Register(routes)
	api.Operator{Overview: allTenants, Tenants: directory, Plans: plans}.Register(routes)
	api.Exports{Store: recorded}.Register(routes)
	apiHandler := routes.Mux()
	handler := http.NewServeMux()
	handler.Handle("/", apiHandler)
	group.Register(handler)
	rosterGroup.Register(handler)
	if err := page.Register(handler); err != nil {
		return err
	}
	if !page.HasEditor() {
		p.Log.Info("the page lacks its code editor, because this binary was built without `make editor`")
	}
	if cfg.Demo {
		p.Log.Info("demo mode is on: any string of six characters or more is a token")
	}

	var profilesRead atomic.Bool
	p.ReadyWhen(func() bool { return directory.HasSynced() && rosterCache.HasSynced() && profilesRead.Load() })
	// The requests that are being drained still need the watches.
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWatching()
	forOperators := func(run func(context.Context)) func(context.Context) error {
		return func(context.Context) error {
			if s.operators.Any() {
				run(watching)
			}
			return nil
		}
	}
	return p.Run(ctx,
		func(context.Context) error { return directory.Run(watching) },
		func(context.Context) error { return rosterCache.Run(watching) },
		func(context.Context) error { return caches.Run(watching) },
		func(context.Context) error { return deploys.Run(watching) },
		func(context.Context) error {
			p.Profiles.Follow(watching, p.Kube, home, p.Log, func() { profilesRead.Store(true) })
			return nil
		},
		forOperators(allTenants.Run),
		forOperators(func(ctx context.Context) { plans.Follow(ctx, home) }),
		func(ctx context.Context) error {
			defer stopWatching()
			listeners, ctx := errgroup.WithContext(ctx)
			listeners.Go(func() error { return p.ServeAndDrain(ctx, cfg.Addr, handler) })
			if cfg.KubernetesAddr != "" {
				listeners.Go(func() error { return p.ServeAndDrain(ctx, cfg.KubernetesAddr, server.ForKubernetes(apiHandler)) })
			}
			return listeners.Wait()
		},
		func(ctx context.Context) error {
			return p.Lead(ctx, func(ctx context.Context) error { return changes.Reconcile(ctx, deploys, directory) })
		},
	)
}

// runRecords runs the reader and the writer until stop is called, which stores what is left and closes the pool.
func runRecords(ctx context.Context, pool *pgxpool.Pool, reader *recordstore.Client, writer *records.Writer) (stop func()) {
	if pool == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { reader.Run(ctx) })
	stopWriter := writer.Start()
	return func() {
		cancel()
		stopWriter()
		running.Wait()
		pool.Close()
	}
}
