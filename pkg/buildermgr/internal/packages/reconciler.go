package packages

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	fissionv1 "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"

	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/build"
	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/builders"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// The workers only write to the API server. Builds run beside them, so no status waits for one.
	workers      = 4
	writeTimeout = 30 * time.Second
)

// reconciler works on one tenant's Packages.
type reconciler struct {
	tenant   *tenancy.Tenant
	client   fissionv1.PackageInterface
	runner   *build.Runner
	queue    *reconcile.Queue
	packages *tenancy.Cache[*fv1.Package]
	fleet    *builders.Fleet
	// maxBuilds is how many may run at once, as of now.
	maxBuilds func() int
	limiter   process.RateLimiter
	retry     RetryPolicy

	mu   sync.Mutex
	jobs map[string]*job
	// builds counts the slots that are taken.
	builds int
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
	switch {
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

// drop forgets the job, and cancels its build if one is under way.
func (r *reconciler) drop(j *job) {
	if j.attempt != nil {
		j.attempt.cancel(nil)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.jobs, j.name)
}

// building reports whether any job needs the Environment's builder. That includes a job which waits for it, since a
// builder's start may take longer than its idle time.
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
