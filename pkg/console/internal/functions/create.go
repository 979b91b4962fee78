package functions

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// The console's annotations of a Function.
const (
	expiresAnnotation = "fission-console/expires-at"
	updatedAnnotation = "fission-console/updated-at"
	// archiveAnnotation holds the name of the uploaded zip, if the code came as one.
	archiveAnnotation = "fission-console/archive"
)

// Draft is a function that is to be made. Its fields have the right form.
type Draft struct {
	Name string
	// Environment, if set, takes the place of Language.
	Language, Environment string
	Source                Source
	Entrypoint, Route     string
	Methods               []string
	Timeout               int
	// At most one of TTL and Expires is set.
	TTL     time.Duration
	Expires time.Time
}

// Created is what a new function consists of.
type Created struct {
	Environment, Package, Trigger, Route string
	// Expires is nil without a TTL.
	Expires *time.Time
}

// Create makes all of a function, or nothing.
func (s *Store) Create(ctx context.Context, t *tenants.Tenant, d Draft) (Created, error) {
	made := Created{Package: d.Name + "-pkg", Trigger: d.Name + "-route", Route: cmp.Or(d.Route, t.RoutePrefix()+"/"+d.Name)}
	err := s.change(ctx, t, func(ctx context.Context, c *change) error {
		env, err := c.chooseEnvironment(d)
		if err != nil {
			return err
		}
		if err := c.makeWay(ctx, d.Name, made); err != nil {
			return err
		}
		if err := c.checkRoom(ctx, functionCount, packageCount, routeCount); err != nil {
			return err
		}
		if err := c.intend(ctx, newParts(d.Name, made.Package, env)); err != nil {
			return err
		}
		if err := c.claim(ctx, made.Route); err != nil {
			return err
		}
		made.Environment = env.Name
		if err := c.createPackage(ctx, made.Package, env, d.Source); err != nil {
			return err
		}
		if err := create(ctx, c, c.fission.HTTPTriggers(t.Name), c.routes, c.trigger(d, made)); err != nil {
			return err
		}
		if d.TTL > 0 {
			d.Expires = time.Now().Add(d.TTL)
		}
		if !d.Expires.IsZero() {
			made.Expires = new(d.Expires.Add(time.Second - 1).Truncate(time.Second).UTC())
		}
		c.unfinished = d.Name
		if err := c.committed(create(ctx, c, c.fission.Functions(t.Name), c.functions, c.function(d, made))); err != nil {
			return err
		}
		c.written = new(changeOf(t, c.functions[d.Name]))
		c.written.Trigger, c.written.TriggerUID = made.Trigger, c.routes[made.Trigger].UID
		return nil
	})
	return made, err
}

// newParts are those of a function that gets a new Package. The Environment is among them only if it is yet to be made.
func newParts(function, pkg string, env *fv1.Environment) parts {
	p := parts{Function: function, Package: pkg}
	if env.UID == "" {
		p.Environment = env.Name
	}
	return p
}

// makeWay deletes what an earlier function of this name or route has left, which the tenant cannot delete through the API.
func (c *change) makeWay(ctx context.Context, name string, made Created) error {
	if c.functions[name] != nil {
		return problem.New(http.StatusConflict, "the name %q is taken: update that function, delete it, or choose another name", name)
	}
	return errors.Join(c.discardPackages(ctx, called(made.Package)), c.discardRoutes(ctx, func(t *fv1.HTTPTrigger) bool {
		return (t.Name == made.Trigger || t.Spec.RelativeURL == made.Route) && c.leadsNowhere(t.Spec.FunctionReference)
	}))
}

func (c *change) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.tenant.Name, Name: name, Labels: wellknown.ConsoleLabels()}
}

func named(function string) fv1.FunctionReference {
	return fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: function}
}

func (c *change) trigger(d Draft, made Created) *fv1.HTTPTrigger {
	trigger := &fv1.HTTPTrigger{
		ObjectMeta: c.meta(made.Trigger),
		Spec:       fv1.HTTPTriggerSpec{RelativeURL: made.Route, Methods: d.Methods, FunctionReference: named(d.Name)},
	}
	if len(d.Methods) == 0 {
		trigger.Spec.Methods = []string{http.MethodGet}
	}
	trigger.Annotations = map[string]string{annotation.Visibility: "private"}
	return trigger
}

func (c *change) function(d Draft, made Created) *fv1.Function {
	language := c.languageOf(made.Environment)
	fn := &fv1.Function{ObjectMeta: c.meta(d.Name), Spec: fv1.FunctionSpec{
		Environment: fv1.EnvironmentReference{Namespace: c.tenant.Name, Name: made.Environment},
		Package: fv1.FunctionPackageRef{
			PackageRef:   fv1.PackageRef{Namespace: c.tenant.Name, Name: made.Package},
			FunctionName: entrypointOf(language, d.Entrypoint),
		},
		InvokeStrategy: fv1.InvokeStrategy{
			StrategyType:      fv1.StrategyTypeExecution,
			ExecutionStrategy: fv1.ExecutionStrategy{ExecutorType: fv1.ExecutorTypePoolmgr, SpecializationTimeout: fv1.DefaultSpecializationTimeOut},
		},
		FunctionTimeout: cmp.Or(d.Timeout, fv1.DEFAULT_FUNCTION_TIMEOUT),
		RequestsPerPod:  c.settings.Languages[language].RequestsPerPod,
	}}
	fn.Annotations = map[string]string{wellknown.NewestOnlyAnnotation: "true", formatAnnotation: currentFormat}
	if d.Source.ArchiveName != "" {
		fn.Annotations[archiveAnnotation] = d.Source.ArchiveName
	}
	if made.Expires != nil {
		fn.Annotations[expiresAnnotation] = made.Expires.Format(time.RFC3339)
	}
	return fn
}

// entrypointOf leaves the default to the runtime, except for Python, whose default clients expect to read back.
func entrypointOf(language, given string) string {
	if given == "" && language == "python" {
		return "main.main"
	}
	return given
}

func packageOf(fn *fv1.Function) string { return fn.Spec.Package.PackageRef.Name }
