package store

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// Snapshot reads all that a plan needs. It reads no cache, since a quota is exact only if the count is current.
func (s *Store) Snapshot(ctx context.Context, t tenants.Tenant) (*plan.Snapshot, error) {
	l := s.newLoader(ctx, t)
	err := reconcile.Parallel(
		l.whole(plan.Functions, ""),
		l.whole(plan.Environments, ""),
		l.metadata(plan.Packages, ""),
		l.whole(plan.HTTPTriggers, ""),
		l.whole(plan.TimeTriggers, ""),
		l.metadata(plan.Secrets, wellknown.ConsoleSelector),
		l.whole(plan.RouteLocks, objects.RouteLockLabel+"="+t.Name),
		func() error {
			quota, err := s.Quota(ctx, t.Name)
			if err == nil {
				l.snapshot.Limits.Quota = profile.LimitsOf(quota)
			}
			return err
		},
	)
	return l.finish(err, "")
}

// FunctionSnapshot reads enough to show one function with all its releases.
func (s *Store) FunctionSnapshot(ctx context.Context, t tenants.Tenant, name string) (*plan.Snapshot, error) {
	l := s.newLoader(ctx, t)
	return l.finish(l.functions(objects.ReleaseOfLabel+"="+naming.LabelValue(name)), name)
}

// ListSnapshot reads enough to list the functions.
func (s *Store) ListSnapshot(ctx context.Context, t tenants.Tenant) (*plan.Snapshot, error) {
	l := s.newLoader(ctx, t)
	return l.finish(l.functions(objects.StateLabel+" in (current,pending)"), "")
}

// SecretSnapshot reads enough to list the secrets and the functions that need them.
func (s *Store) SecretSnapshot(ctx context.Context, t tenants.Tenant) (*plan.Snapshot, error) {
	l := s.newLoader(ctx, t)
	return l.finish(reconcile.Parallel(l.whole(plan.Functions, ""), l.metadata(plan.Packages, ""), l.metadata(plan.Secrets, wellknown.ConsoleSelector)), "")
}

// loader fills a snapshot. Its lists may run in parallel.
type loader struct {
	store *Store
	ctx   context.Context

	mu       sync.Mutex
	snapshot *plan.Snapshot
}

func (s *Store) newLoader(ctx context.Context, t tenants.Tenant) *loader {
	own := s.Profile(t.Name)
	limits := plan.Limits{Profile: own.Limits, MaxMemory: *own.Containers.Max.Memory()}
	return &loader{store: s, ctx: ctx, snapshot: &plan.Snapshot{Tenant: t, Languages: s.Languages, Limits: limits}}
}

func (l *loader) whole(resource plan.Resource, selector string) func() error {
	return l.list(l.store.List, resource, selector)
}

func (l *loader) metadata(resource plan.Resource, selector string) func() error {
	return l.list(l.store.ListMetadata, resource, selector)
}

type lister func(ctx context.Context, namespace string, resource plan.Resource, selector string) ([]metav1.Object, error)

func (l *loader) list(list lister, resource plan.Resource, selector string) func() error {
	return func() error {
		found, err := list(l.ctx, l.snapshot.Tenant.Name, resource, selector)
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, object := range found {
			l.snapshot.Put(resource, object)
		}
		return err
	}
}

// functions is for a reader without the lock. It reads the releases first, since their labels follow the Functions: a
// release that has ended is then never shown beside a Function from before its commit.
func (l *loader) functions(releases string) error {
	if err := l.metadata(plan.Packages, releases)(); err != nil {
		return err
	}
	return reconcile.Parallel(l.whole(plan.Functions, ""), l.whole(plan.HTTPTriggers, ""), l.whole(plan.Environments, ""))
}

// finish reads the whole Package of each function, or of the named one, that is not known as a release of it.
func (l *loader) finish(err error, only string) (*plan.Snapshot, error) {
	if err != nil {
		return nil, err
	}
	if only == "" && !l.snapshot.Tenant.MadeByConsole() {
		// A labelled tenant may have thousands of its own, none of which is to become a release.
		return l.snapshot, nil
	}
	for _, fn := range l.snapshot.Functions() {
		name := objects.PackageOf(fn)
		known := l.snapshot.Get(plan.Packages, name)
		if name == "" || only != "" && fn.Name != only || known != nil && known.GetLabels()[objects.ReleaseOfLabel] == naming.LabelValue(fn.Name) {
			continue
		}
		pkg, err := l.store.Package(l.ctx, fn.Namespace, name)
		if err == nil {
			l.snapshot.Put(plan.Packages, pkg)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return l.snapshot, nil
}
