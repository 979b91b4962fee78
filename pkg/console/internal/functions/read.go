package functions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Description is a function as its author sees it.
type Description struct {
	Summary
	Namespace       string    `json:"namespace"`
	Package         string    `json:"package"`
	Entrypoint      string    `json:"entrypoint"`
	Timeout         int       `json:"timeout"`
	CreatedAt       time.Time `json:"created_at"`
	UpdatedAt       time.Time `json:"updated_at"`
	Code            string    `json:"code" doc:"Empty for an archive"`
	SourceType      string    `json:"source_type" enum:"code,archive"`
	ArchiveFilename string    `json:"archive_filename"`
	Error           string    `json:"error,omitempty" doc:"Why it failed: the words of the compiler or the interpreter, or that its code is missing"`
	Raw             any       `json:"raw" doc:"The Function object"`
}

type apiObject interface {
	metav1.Object
	runtime.Object
}

// raw gives an object back what the typed client takes away, and drops what only the API server reads.
func raw(object apiObject, kind string) any {
	object.GetObjectKind().SetGroupVersionKind(fv1.SchemeGroupVersion.WithKind(kind))
	object.SetManagedFields(nil)
	return object
}

// Kind is a kind of Fission's objects.
type Kind struct{ Name, Resource string }

// List returns the tenant's objects of a kind, as the cluster has them.
func (s *Store) List(ctx context.Context, t *tenants.Tenant, kind Kind) ([]any, error) {
	list, err := s.fission.RESTClient().Get().Namespace(t.Name).Resource(kind.Resource).Do(ctx).Get()
	if err != nil {
		return nil, err
	}
	objects := []any{}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if object, ok := item.(apiObject); ok {
			objects = append(objects, raw(object, kind.Name))
		}
		return nil
	})
	return objects, err
}

// Methods are those that the trigger admits.
func Methods(trigger *fv1.HTTPTrigger) []string {
	methods := append([]string{}, trigger.Spec.Methods...)
	if single := trigger.Spec.Method; single != "" && !slices.Contains(methods, single) {
		methods = append(methods, single)
	}
	return methods
}

// withPackage returns a Function and its Package, which is empty if it is missing.
func (s *Store) withPackage(ctx context.Context, t *tenants.Tenant, name string) (fn *fv1.Function, pkg *fv1.Package, err error) {
	// An update between the two reads deletes the Package that the first one named.
	for range 2 {
		if fn, err = s.fission.Functions(t.Name).Get(ctx, name, metav1.GetOptions{}); err != nil {
			return nil, nil, orMissing(err, "function", name)
		}
		if packageOf(fn) == "" {
			break
		}
		if pkg, err = s.fission.Packages(t.Name).Get(ctx, packageOf(fn), metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return fn, pkg, err
		}
	}
	return fn, &fv1.Package{}, nil
}

// Describe reads a function with its code and route.
func (s *Store) Describe(ctx context.Context, t *tenants.Tenant, name string) (Description, error) {
	fn, pkg, err := s.withPackage(ctx, t, name)
	if err != nil {
		return Description{}, err
	}
	triggers, err := s.fission.HTTPTriggers(t.Name).List(ctx, metav1.ListOptions{})
	if err != nil {
		return Description{}, err
	}
	summary, cause := s.summarize(fn, pkg, triggers.Items)
	d := Description{
		Summary: summary, Error: cause, Namespace: t.Name,
		Package: packageOf(fn), Entrypoint: fn.Spec.Package.FunctionName, Timeout: cmp.Or(fn.Spec.FunctionTimeout, fv1.DEFAULT_FUNCTION_TIMEOUT),
		CreatedAt: fn.CreationTimestamp.UTC(), UpdatedAt: fn.CreationTimestamp.UTC(),
		SourceType: "archive", ArchiveFilename: fn.Annotations[archiveAnnotation], Raw: raw(fn, "Function"),
	}
	if at, err := time.Parse(time.RFC3339, fn.Annotations[updatedAnnotation]); err == nil {
		d.UpdatedAt = at
	}
	var content []byte
	if d.ArchiveFilename == "" {
		content, err = s.readSource(ctx, t, pkg)
	}
	if len(content) > 0 && !isZip(content) {
		d.SourceType, d.Code = "code", string(content)
	}
	if err == nil {
		err = s.checkArchives(ctx, t, pkg)
	}
	switch {
	case errors.Is(err, errNoArchive):
		// Not a failure of the request: the page needs the description to offer a new deploy.
		d.State, d.Error = "failed", err.Error()
	case err != nil:
		return Description{}, err
	}
	return d, nil
}

// InAuthorsWords drops what the fetcher puts before a runtime's own message.
func InAuthorsWords(cause string) string {
	if _, message, found := strings.Cut(cause, "error specializing function pod: "); found {
		return strings.TrimPrefix(message, "Internal error - ")
	}
	return cause
}

// FailedBuild returns the log of the function's build, if that has failed.
func (s *Store) FailedBuild(ctx context.Context, t *tenants.Tenant, name string) (log string, failed bool, err error) {
	_, pkg, err := s.withPackage(ctx, t, name)
	if err != nil || pkg.Status.BuildStatus != fv1.BuildStatusFailed {
		return "", false, err
	}
	return pkg.Status.BuildLog, true, nil
}
