package functions

import (
	"context"
	"errors"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// Delete deletes a function with all that only it needs, and returns the name of its package.
func (s *Store) Delete(ctx context.Context, t *tenants.Tenant, name string) (pkg string, err error) {
	err = s.change(ctx, t, func(ctx context.Context, c *change) error {
		fn := c.functions[name]
		if fn == nil {
			return problem.Missing("function", name)
		}
		pkg = packageOf(fn)
		c.written = new(changeOf(t, fn))
		c.written.Deleted = true
		return c.remove(ctx, fn)
	})
	return pkg, err
}

// remove deletes a Function and what only it needs, whoever made that.
func (c *change) remove(ctx context.Context, fn *fv1.Function) error {
	namespace := c.tenant.Name
	touched := parts{Function: fn.Name, Package: packageOf(fn), Environment: fn.Spec.Environment.Name}
	if err := c.intend(ctx, touched); err != nil {
		return err
	}
	c.wrote = true
	if err := managed.Delete(ctx, c.fission.Functions(namespace), fn); err != nil {
		return err
	}
	delete(c.functions, fn.Name)
	err := errors.Join(
		c.discardRoutes(ctx, func(t *fv1.HTTPTrigger) bool { return t.Spec.FunctionReference.Name == fn.Name }),
		discard(ctx, c.fission.TimeTriggers(namespace), c.schedules, func(t *fv1.TimeTrigger) bool { return t.Spec.Name == fn.Name }),
		c.discardPackages(ctx, called(packageOf(fn))),
		c.discardEnvironments(ctx, func(env metav1.Object) bool {
			return env.GetName() == fn.Spec.Environment.Name && (wellknown.MadeByConsole(env) || c.languageOf(env.GetName()) != "")
		}),
	)
	if err == nil {
		c.note.Leftovers = slices.DeleteFunc(c.note.Leftovers, func(p parts) bool { return p == touched })
	}
	return err
}

func called(name string) func(metav1.Object) bool {
	return func(object metav1.Object) bool { return object.GetName() == name }
}

// discardRoutes also gives up the claims that no trigger needs.
func (c *change) discardRoutes(ctx context.Context, unwanted func(*fv1.HTTPTrigger) bool) error {
	if err := discard(ctx, c.fission.HTTPTriggers(c.tenant.Name), c.routes, unwanted); err != nil {
		return err
	}
	return discard(ctx, c.locker.Leases, c.claims, func(claim *coordinationv1.Lease) bool {
		return !some(c.routes, func(t *fv1.HTTPTrigger) bool { return claimName(t.Spec.RelativeURL) == claim.Name })
	})
}

// discardPackages spares those in use, as discardEnvironments does.
func (c *change) discardPackages(ctx context.Context, unwanted func(metav1.Object) bool) error {
	return discard(ctx, c.fission.Packages(c.tenant.Name), c.packages, func(pkg *metav1.PartialObjectMetadata) bool {
		return unwanted(pkg) && !some(c.functions, func(fn *fv1.Function) bool { return packageOf(fn) == pkg.Name })
	})
}

func (c *change) discardEnvironments(ctx context.Context, unwanted func(metav1.Object) bool) error {
	return discard(ctx, c.fission.Environments(c.tenant.Name), c.environments, func(env *fv1.Environment) bool {
		return unwanted(env) && !some(c.functions, func(fn *fv1.Function) bool { return fn.Spec.Environment.Name == env.Name })
	})
}

func (c *change) leadsNowhere(to fv1.FunctionReference) bool {
	return to.Type == fv1.FunctionReferenceTypeFunctionName && c.functions[to.Name] == nil
}

// tidy deletes the leftovers of changes that failed, and the functions that have expired. It makes no request if
// there are none.
func (c *change) tidy(ctx context.Context) error {
	var errs []error
	if !time.Now().Before(c.note.SpareUntil) {
		var remaining []parts
		for _, p := range c.note.Leftovers {
			if err := c.discardLeftovers(ctx, p); err != nil {
				errs, remaining = append(errs, err), append(remaining, p)
			}
		}
		c.note.Leftovers, c.note.SpareUntil = remaining, time.Time{}
	}
	for _, fn := range c.functions {
		if at := expiry(fn); !at.IsZero() && !time.Now().Before(at) {
			c.process.Log.Info("the function has expired", "namespace", fn.Namespace, "function", fn.Name)
			errs = append(errs, c.remove(ctx, fn))
		}
	}
	return errors.Join(errs...)
}

// discardLeftovers deletes those of the parts that the console made and no Function needs.
func (c *change) discardLeftovers(ctx context.Context, p parts) error {
	orphaned := func(trigger metav1.Object, to fv1.FunctionReference) bool {
		return wellknown.MadeByConsole(trigger) && to.Name == p.Function && c.leadsNowhere(to)
	}
	return errors.Join(
		c.discardRoutes(ctx, func(t *fv1.HTTPTrigger) bool { return orphaned(t, t.Spec.FunctionReference) }),
		discard(ctx, c.fission.TimeTriggers(c.tenant.Name), c.schedules, func(t *fv1.TimeTrigger) bool { return orphaned(t, t.Spec.FunctionReference) }),
		c.discardPackages(ctx, func(pkg metav1.Object) bool { return wellknown.MadeByConsole(pkg) && pkg.GetName() == p.Package }),
		c.discardEnvironments(ctx, func(env metav1.Object) bool { return wellknown.MadeByConsole(env) && env.GetName() == p.Environment }),
	)
}

func discard[T metav1.Object](ctx context.Context, client managed.Deleter, objects map[string]T, unwanted func(T) bool) error {
	for name, object := range objects {
		if !unwanted(object) {
			continue
		}
		if err := managed.Delete(ctx, client, object); err != nil {
			return err
		}
		delete(objects, name)
	}
	return nil
}

// expiry is the zero time for a function that does not expire.
func expiry(fn *fv1.Function) time.Time {
	at, _ := time.Parse(time.RFC3339, fn.Annotations[expiresAnnotation])
	return at
}

// nextExpiry leaves out what has expired and could not be deleted, which would otherwise be retried without a pause.
func (c *change) nextExpiry(since time.Time) (next time.Time) {
	if c.inventory == nil {
		return next
	}
	for _, fn := range c.functions {
		if at := expiry(fn); at.After(since) {
			next = earliest(next, at)
		}
	}
	return next
}
