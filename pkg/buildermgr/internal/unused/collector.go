// Package unused deletes the Packages that `fission fn create` generates and `fission fn delete` leaves.
package unused

import (
	"context"
	"fmt"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	fissionv1 "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// markCondition records that a Package was generated for a Function, so that a later leader knows it after that
	// Function is gone. It is in the status so that it changes no generation.
	markCondition = "GeneratedForFunction"
	// markDelay is how long a Package in use must be unchanged before it is marked. A write amid the commands that
	// follow `fn create` could fail one of them with a conflict.
	markDelay = time.Minute

	stepTimeout = 30 * time.Second
	pageSize    = 500
)

// Collector marks one tenant's generated Packages, and deletes a marked one that has been unused for the grace period.
type Collector struct {
	tenant   *tenancy.Tenant
	fission  fissionv1.CoreV1Interface
	grace    time.Duration
	queue    *reconcile.Queue
	packages *tenancy.Cache[*fv1.Package]
	tracker  tracker
	// stopWatch is set while Functions are watched. It belongs to the queue's one worker.
	stopWatch func()
}

// NewCollector returns a collector that waits for [Collector.Start]. With a grace of zero it does nothing.
func NewCollector(tenant *tenancy.Tenant, fission fissionv1.CoreV1Interface, grace time.Duration, limiter process.RateLimiter) *Collector {
	c := &Collector{
		tenant: tenant, fission: fission, grace: grace,
		tracker: tracker{users: map[string]sets.Set[string]{}, entries: map[string]*entry{}},
	}
	c.queue = reconcile.NewQueue(tenant, "unused package", 1, limiter.Limit(c.reconcile))
	return c
}

// Start begins the work. The cached Packages must keep their labels, owners and the keys of their annotations.
func (c *Collector) Start(packages *tenancy.Cache[*fv1.Package]) {
	c.packages = packages
	c.queue.Start()
}

// Notice tells of a change to the Package of that name. It never blocks.
func (c *Collector) Notice(name string) {
	if c.grace > 0 && generatedName.MatchString(name) {
		c.queue.Add(name)
	}
}

func (c *Collector) reconcile(ctx context.Context, name string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	pkg := c.packages.Get(name)
	if pkg == nil || pkg.DeletionTimestamp != nil || !looksGenerated(pkg) {
		remaining := c.tracker.forget(name)
		if remaining == 0 && c.stopWatch != nil {
			c.stopWatch()
			c.stopWatch = nil
		}
		return 0, nil
	}
	if err := c.watchFunctions(ctx); err != nil {
		return 0, err
	}

	known := c.tracker.observe(pkg)
	marked := meta.IsStatusConditionTrue(pkg.Status.Conditions, markCondition)
	switch {
	case !marked && known.usedByNamesake:
		if wait := min(markDelay, c.grace) - time.Since(known.changed); known.inUse && wait > 0 {
			return wait, nil
		}
		return 0, c.mark(ctx, pkg)
	case !marked, known.inUse:
		return 0, nil
	}
	if wait := c.grace - time.Since(known.lastUse); wait > 0 {
		return wait, nil
	}
	return c.deleteIfUnused(ctx, pkg)
}

func (c *Collector) watchFunctions(ctx context.Context) (err error) {
	if c.stopWatch != nil {
		return nil
	}
	c.tracker.forgetUsers()
	kind := tenancy.Kind[*fv1.Function]{Resource: "functions", Client: tenancy.ClientFor(c.fission.Functions), Trim: func(function *fv1.Function) {
		function.Annotations, function.Labels, function.Status = nil, nil, fv1.FunctionStatus{}
		function.Spec = fv1.FunctionSpec{Package: function.Spec.Package}
	}}
	_, c.stopWatch, err = tenancy.WatchUntilStopped(ctx, c.tenant, kind, func(before, after *fv1.Function) {
		if before != nil && after != nil && packageOf(before) == packageOf(after) {
			return
		}
		if before != nil {
			c.tracker.refer(before, false)
			c.Notice(packageOf(before))
		}
		if after != nil {
			c.tracker.refer(after, true)
			c.Notice(packageOf(after))
		}
	})
	return err
}

func (c *Collector) mark(ctx context.Context, pkg *fv1.Package) error {
	conditions, _ := status.Merge(pkg, pkg.Status.Conditions, status.Condition(markCondition, true, "UsedByItsFunction",
		"the package will be deleted some time after the last function that uses it; any label keeps it"))
	return status.Patch(ctx, c.fission.Packages(pkg.Namespace), pkg, map[string]any{"conditions": conditions})
}

// deleteIfUnused asks the API server first, since the watch may be behind.
func (c *Collector) deleteIfUnused(ctx context.Context, pkg *fv1.Package) (again time.Duration, err error) {
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := c.fission.Functions(pkg.Namespace).List(ctx, options)
		if err != nil {
			return 0, fmt.Errorf("listing the functions: %w", err)
		}
		for i := range page.Items {
			if packageOf(&page.Items[i]) == pkg.Name {
				c.tracker.touch(pkg.Name)
				return c.grace, nil
			}
		}
		if page.Continue == "" {
			break
		}
		options.Continue = page.Continue
	}
	err = c.fission.Packages(pkg.Namespace).Delete(ctx, pkg.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &pkg.UID, ResourceVersion: &pkg.ResourceVersion},
	})
	if err == nil {
		c.tenant.Logger().Info("deleted a generated package that no function uses", "package", pkg.Name)
	} else if !apierrors.IsNotFound(err) {
		return 0, fmt.Errorf("deleting the package: %w", err)
	}
	return 0, nil
}
