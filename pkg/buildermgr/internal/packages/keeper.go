// Package packages keeps the status of a tenant's Packages true, and has those built that need it.
package packages

import (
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
	Fission versioned.Interface
	Fleets  *builders.Factory
	Runner  *build.Runner
	// Concurrency is how many builds one tenant runs at once.
	Concurrency int
	// RetryPeriod is how long an interrupted build is repeated.
	RetryPeriod time.Duration
	// UnusedGrace is how long a generated Package outlives its last use. Zero means for ever.
	UnusedGrace time.Duration
}

// keeper serves one tenant.
type keeper struct {
	tenant   *tenancy.Tenant
	client   fissionv1.PackageInterface
	runner   *build.Runner
	queue    *reconcile.Queue
	packages *tenancy.Cache[*fv1.Package]
	fleet    *builders.Fleet
	// slots holds a token for each build that runs.
	slots       chan struct{}
	retryPeriod time.Duration

	mu   sync.Mutex
	jobs map[string]*job
}

// Serve starts the work for a tenant, which ends with it.
func (s *Service) Serve(ctx context.Context, tenant *tenancy.Tenant) (err error) {
	k := &keeper{
		tenant: tenant,
		client: s.Fission.CoreV1().Packages(tenant.Name()),
		runner: s.Runner,
		slots:  make(chan struct{}, s.Concurrency),
		jobs:   map[string]*job{},

		retryPeriod: s.RetryPeriod,
	}
	collector := unused.NewCollector(tenant, s.Fission.CoreV1(), s.UnusedGrace)
	k.queue = reconcile.NewQueue(tenant, "package", workers, k.reconcile)
	kind := tenancy.Kind[*fv1.Package]{Resource: "packages", Client: tenancy.ClientFor(s.Fission.CoreV1().Packages), Trim: trim}
	k.packages, err = tenancy.Watch(ctx, tenant, kind, func(before, after *fv1.Package) {
		if after == nil {
			after = before
		}
		k.queue.Add(after.Name)
		collector.Notice(after.Name)
	})
	if err != nil {
		return err
	}
	if k.fleet, err = s.Fleets.Start(ctx, tenant, k.wakeJobs); err != nil {
		return err
	}
	k.queue.Start()
	collector.Start(k.packages)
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
	switch {
	case pkg == nil:
		return 0, nil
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

// wakeJobs lets each job, oldest first, see whether it can go on.
func (k *keeper) wakeJobs() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, j := range slices.SortedFunc(maps.Values(k.jobs), func(a, b *job) int { return a.since.Compare(b.since) }) {
		k.queue.Add(j.name)
	}
}
