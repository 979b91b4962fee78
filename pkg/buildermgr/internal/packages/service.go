package packages

import (
	"cmp"
	"context"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned"

	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/build"
	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/builders"
	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/unused"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Service holds what all tenants share.
type Service struct {
	Fission        versioned.Interface
	Fleets         *builders.Factory
	Runner         *build.Runner
	Profiles       *profile.Store
	NewRateLimiter func() process.RateLimiter
	// Concurrency is how many builds one tenant runs at once, unless its profile says so.
	Concurrency int
	Retry       RetryPolicy
	// UnusedGrace is how long a generated Package outlives its last use. Zero means for ever.
	UnusedGrace time.Duration

	reconcilers tenancy.Registry[*reconciler]
}

// Serve starts the work for a tenant, which ends with it.
func (s *Service) Serve(ctx context.Context, tenant *tenancy.Tenant) (err error) {
	r := &reconciler{
		tenant: tenant,
		client: s.Fission.CoreV1().Packages(tenant.Name()),
		runner: s.Runner,
		jobs:   map[string]*job{},

		maxBuilds: func() int { return cmp.Or(s.Profiles.Of(tenant).Builds, s.Concurrency) },
		retry:     s.Retry,
	}
	limiter := s.NewRateLimiter()
	r.limiter = limiter
	collector := unused.NewCollector(tenant, s.Fission.CoreV1(), s.UnusedGrace, limiter)
	r.queue = reconcile.NewQueue(tenant, "package", workers, limiter.Limit(r.reconcile))
	kind := tenancy.Kind[*fv1.Package]{Resource: "packages", Client: tenancy.ClientFor(s.Fission.CoreV1().Packages), Trim: trim}
	r.packages, err = tenancy.Watch(ctx, tenant, kind, func(before, after *fv1.Package) {
		name := cmp.Or(after, before).Name
		r.queue.Add(name)
		collector.Notice(name)
	})
	if err != nil {
		return err
	}
	r.fleet, err = s.Fleets.Start(ctx, tenant, limiter, r.wakeJobs, r.building)
	if err != nil {
		return err
	}
	r.queue.Start()
	collector.Start(r.packages)
	s.reconcilers.Put(tenant, r)
	return nil
}

// Resync puts a change of the tenant's profile into effect.
func (s *Service) Resync(_ context.Context, tenant *tenancy.Tenant) error {
	if r, ok := s.reconcilers.Get(tenant.Name()); ok {
		r.fleet.ReadPolicy()
		r.wakeJobs()
	}
	return nil
}
