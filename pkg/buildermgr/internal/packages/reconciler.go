// Package packages keeps the status of a tenant's Packages true, and has those built that need it.
package packages

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned"
	fissionv1 "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"

	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/build"
	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/builders"
	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/unused"
	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// The workers only write to the API server. Builds run beside them, so no status waits for one.
	workers      = 4
	writeTimeout = 30 * time.Second
)

// Service holds what all tenants share.
type Service struct {
	Fission        versioned.Interface
	Fleets         *builders.Factory
	Runner         *build.Runner
	Profiles       *profile.Store
	NewRateLimiter func() process.RateLimiter
	// StorageHost is the one host to which a fetcher may send a signature.
	StorageHost string
	// Concurrency is how many builds one tenant runs at once, unless its profile says so.
	Concurrency int
	// RetryPeriod is how long an interrupted build is repeated.
	RetryPeriod time.Duration
	// UnusedGrace is how long a generated Package outlives its last use. Zero means for ever.
	UnusedGrace time.Duration

	reconcilers tenancy.Registry[*reconciler]
}

// reconciler serves one tenant.
type reconciler struct {
	tenant   *tenancy.Tenant
	client   fissionv1.PackageInterface
	runner   *build.Runner
	queue    *reconcile.Queue
	packages *tenancy.Cache[*fv1.Package]
	fleet    *builders.Fleet
	// maxBuilds is how many may run at once, as of now.
	maxBuilds   func() int
	storageHost string
	retryPeriod time.Duration

	mu   sync.Mutex
	jobs map[string]*job
	// builds counts the slots that are taken.
	builds int
}

// Serve starts the work for a tenant, which ends with it.
func (s *Service) Serve(ctx context.Context, tenant *tenancy.Tenant) (err error) {
	r := &reconciler{
		tenant: tenant,
		client: s.Fission.CoreV1().Packages(tenant.Name()),
		runner: s.Runner,
		jobs:   map[string]*job{},

		maxBuilds:   func() int { return cmp.Or(s.Profiles.Of(tenant).Builds, s.Concurrency) },
		storageHost: s.StorageHost,
		retryPeriod: s.RetryPeriod,
	}
	limiter := s.NewRateLimiter()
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
	if r.fleet, err = s.Fleets.Start(ctx, tenant, limiter, r.wakeJobs, r.building); err != nil {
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

// reconcile may see an outdated Package. That does no harm, since each write names the version that it is
// based on, and each build begins with a write.
func (r *reconciler) reconcile(ctx context.Context, name string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	pkg := r.packages.Get(name)
	r.mu.Lock()
	j := r.jobs[name]
	r.mu.Unlock()

	if j != nil && j.obsolete(pkg) {
		r.drop(j)
		j = nil
	}
	if pkg == nil {
		return 0, nil
	}
	switch err := podclient.CheckArchiveURLs(pkg, r.storageHost); {
	case err != nil:
		if j != nil {
			r.drop(j)
		}
		// Fetchers refuse a Package that has failed.
		return 0, r.write(ctx, pkg, reportWithLog(fv1.BuildStatusFailed, reasonForeignURL, err.Error()))
	case j == nil:
		if state := nextBuildStatus(pkg); state != fv1.BuildStatusPending {
			return 0, r.write(ctx, pkg, noBuildNeeded(pkg, state))
		}
		j = &job{name: name, uid: pkg.UID, generation: pkg.Generation, since: time.Now()}
		r.mu.Lock()
		r.jobs[name] = j
		r.mu.Unlock()
	case pkg.Generation < j.generation:
		// Our own write is on its way through the watch.
		return 0, nil
	}
	return r.advance(ctx, pkg, j)
}

func (r *reconciler) drop(j *job) {
	if j.attempt != nil {
		j.attempt.cancel(nil)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.jobs, j.name)
}

// building includes a job that waits for its builder, whose start may take longer than the idle time.
func (r *reconciler) building(environment string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name := range r.jobs {
		if pkg := r.packages.Get(name); pkg != nil && pkg.Spec.Environment.Name == environment {
			return true
		}
	}
	return false
}

// wakeJobs lets each job, oldest first, see whether it can go on.
func (r *reconciler) wakeJobs() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, j := range slices.SortedFunc(maps.Values(r.jobs), func(a, b *job) int { return a.since.Compare(b.since) }) {
		r.queue.Add(j.name)
	}
}
