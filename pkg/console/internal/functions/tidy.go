package functions

import (
	"context"
	"errors"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/workload"
)

// Delete deletes a function with all that only it needs, and returns the name of its package.
func (s *Store) Delete(ctx context.Context, t *tenants.Tenant, name string) (pkg string, err error) {
	err = s.change(ctx, t, func(ctx context.Context, c *change) error {
		fn := c.functions[name]
		if fn == nil {
			return problem.Missing("function", name)
		}
		pkg = packageOf(fn)
		return c.remove(ctx, fn)
	})
	return pkg, err
}

// remove deletes a Function and what refers to it, whoever made that.
func (c *change) remove(ctx context.Context, fn *fv1.Function) error {
	namespace := c.tenant.Name
	c.wrote = true
	if err := workload.Delete(ctx, c.fission.Functions(namespace), fn); err != nil {
		return err
	}
	delete(c.functions, fn.Name)
	return errors.Join(
		discard(ctx, c.fission.HTTPTriggers(namespace), c.routes, func(t *fv1.HTTPTrigger) bool { return t.Spec.FunctionReference.Name == fn.Name }),
		discard(ctx, c.fission.TimeTriggers(namespace), c.schedules, func(t *fv1.TimeTrigger) bool { return t.Spec.Name == fn.Name }),
		c.discardPackage(ctx, packageOf(fn)),
	)
}

func (c *change) discardPackage(ctx context.Context, name string) error {
	return discard(ctx, c.fission.Packages(c.tenant.Name), c.packages, func(pkg *metav1.PartialObjectMetadata) bool {
		return pkg.Name == name && !c.usesPackage(name)
	})
}

func (c *change) usesPackage(name string) bool {
	return some(c.functions, func(fn *fv1.Function) bool { return packageOf(fn) == name })
}

// tidy deletes the functions that have expired and whatever the console made that no function needs, and brings
// the Environments in line with the settings. It makes no request if all is in order.
func (c *change) tidy(ctx context.Context) error {
	var errs []error
	for _, fn := range c.functions {
		if at := expiry(fn); !at.IsZero() && !time.Now().Before(at) {
			c.process.Log.Info("the function has expired", "namespace", fn.Namespace, "function", fn.Name)
			errs = append(errs, c.remove(ctx, fn))
		}
	}
	namespace := c.tenant.Name
	orphan := func(trigger metav1.Object, to fv1.FunctionReference) bool {
		return workload.MadeByConsole(trigger) && c.functions[to.Name] == nil
	}
	errs = append(errs,
		discard(ctx, c.fission.HTTPTriggers(namespace), c.routes, func(t *fv1.HTTPTrigger) bool { return orphan(t, t.Spec.FunctionReference) }),
		discard(ctx, c.fission.TimeTriggers(namespace), c.schedules, func(t *fv1.TimeTrigger) bool { return orphan(t, t.Spec.FunctionReference) }),
		discard(ctx, c.fission.Packages(namespace), c.packages, func(pkg *metav1.PartialObjectMetadata) bool {
			return workload.MadeByConsole(pkg) && !c.usesPackage(pkg.Name)
		}),
		discard(ctx, c.locker.Leases, c.claims, func(claim *coordinationv1.Lease) bool {
			return !some(c.routes, func(t *fv1.HTTPTrigger) bool { return claimName(t.Spec.RelativeURL) == claim.Name })
		}),
		discard(ctx, c.fission.Environments(namespace), c.environments, func(env *fv1.Environment) bool {
			return (workload.MadeByConsole(env) || c.languageOf(env.Name) != "") &&
				!some(c.functions, func(fn *fv1.Function) bool { return fn.Spec.Environment.Name == env.Name })
		}),
	)
	for _, env := range c.environments {
		errs = append(errs, c.refreshEnvironment(ctx, env))
	}
	return errors.Join(errs...)
}

func discard[T metav1.Object](ctx context.Context, client workload.Deleter, objects map[string]T, unwanted func(T) bool) error {
	for name, object := range objects {
		if !unwanted(object) {
			continue
		}
		if err := workload.Delete(ctx, client, object); err != nil {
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
