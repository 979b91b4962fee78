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
	Fission      versioned.Interface
	Fleets       *builders.Factory
	Runner       *build.Runner
	Profiles     *profile.Store
	NewAllowance func() process.RateLimiter
	// StorageHost is the one host to which a fetcher may send a signature.
	StorageHost string
	// Concurrency is how many builds one tenant runs at once, unless its profile says so.
	Concurrency int
	// RetryPeriod is how long an interrupted build is repeated.
	RetryPeriod time.Duration
	// UnusedGrace is how long a generated Package outlives its last use. Zero means for ever.
	UnusedGrace time.Duration

	keepers tenancy.Registry[*keeper]
}

// keeper serves one tenant.
type keeper struct {
	tenant   *tenancy.Tenant
	client   fissionv1.PackageInterface
	runner   *build.Runner
	queue    *reconcile.Queue
	packages *tenancy.Cache[*fv1.Package]
	fleet    *builders.Fleet
	// mostBuilds is how many may run at once, as of now.
	mostBuilds  func() int
	storageHost string
	retryPeriod time.Duration

	mu   sync.Mutex
	jobs map[string]*job
	// builds counts the slots that are taken.
	builds int
}

// Serve starts the work for a tenant, which ends with it.
func (s *Service) Serve(ctx context.Context, tenant *tenancy.Tenant) (err error) {
	k := &keeper{
		tenant: tenant,
		client: s.Fission.CoreV1().Packages(tenant.Name()),
		runner: s.Runner,
		jobs:   map[string]*job{},

		mostBuilds:  func() int { return cmp.Or(s.Profiles.Of(tenant).Builds, s.Concurrency) },
		storageHost: s.StorageHost,
		retryPeriod: s.RetryPeriod,
	}
	allowance := s.NewAllowance()
	collector := unused.NewCollector(tenant, s.Fission.CoreV1(), s.UnusedGrace, allowance)
	k.queue = reconcile.NewQueue(tenant, "package", workers, allowance.Limit(k.reconcile))
	kind := tenancy.Kind[*fv1.Package]{Resource: "packages", Client: tenancy.ClientFor(s.Fission.CoreV1().Packages), Trim: trim}
	k.packages, err = tenancy.Watch(ctx, tenant, kind, func(before, after *fv1.Package) {
		name := cmp.Or(after, before).Name
		k.queue.Add(name)
		collector.Notice(name)
	})
	if err != nil {
		return err
	}
	if k.fleet, err = s.Fleets.Start(ctx, tenant, allowance, k.wakeJobs, k.building); err != nil {
		return err
	}
	k.queue.Start()
	collector.Start(k.packages)
	s.keepers.Put(tenant, k)
	return nil
}

// Resync puts a change of the tenant's profile into effect.
func (s *Service) Resync(_ context.Context, tenant *tenancy.Tenant) error {
	if k, ok := s.keepers.Get(tenant.Name()); ok {
		k.fleet.ReadPolicy()
		k.wakeJobs()
	}
	return nil
}

// reconcile may see an outdated Package. That does no harm, since each write names the version that it is
// based on, and each build begins with a write.
func (k *keeper) reconcile(ctx context.Context, name string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	pkg := k.packages.Get(name)
	k.mu.Lock()
	j := k.jobs[name]
	k.mu.Unlock()

	if j != nil && j.obsolete(pkg) {
		k.drop(j)
		j = nil
	}
	if pkg == nil {
		return 0, nil
	}
	switch err := podclient.CheckArchiveURLs(pkg, k.storageHost); {
	case err != nil:
		if j != nil {
			k.drop(j)
		}
		// Fetchers refuse a Package that has failed.
		return 0, k.write(ctx, pkg, explained(fv1.BuildStatusFailed, reasonForeignURL, err.Error()))
	case j == nil:
		if state := judge(pkg); state != fv1.BuildStatusPending {
			return 0, k.write(ctx, pkg, settled(pkg, state))
		}
		j = &job{name: name, uid: pkg.UID, generation: pkg.Generation, since: time.Now()}
		k.mu.Lock()
		k.jobs[name] = j
		k.mu.Unlock()
	case pkg.Generation < j.generation:
		// Our own write is on its way through the watch.
		return 0, nil
	}
	return k.advance(ctx, pkg, j)
}

func (k *keeper) drop(j *job) {
	if j.attempt != nil {
		j.attempt.cancel(nil)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.jobs, j.name)
}

// building includes a job that waits for its builder, whose start may take longer than the idle time.
func (k *keeper) building(environment string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	for name := range k.jobs {
		if pkg := k.packages.Get(name); pkg != nil && pkg.Spec.Environment.Name == environment {
			return true
		}
	}
	return false
}

// wakeJobs lets each job, oldest first, see whether it can go on.
func (k *keeper) wakeJobs() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, j := range slices.SortedFunc(maps.Values(k.jobs), func(a, b *job) int { return a.since.Compare(b.since) }) {
		k.queue.Add(j.name)
	}
}
