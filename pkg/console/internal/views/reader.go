// Package views reads a tenant's objects, and shows them in the terms of the console's API.
package views

import (
	"context"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	fissionv1 "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fission-mt/fission-mt/pkg/console/internal/codestore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/store"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Reader asks the API server for each read, so that a user sees a change at once, at any replica.
type Reader struct {
	store   *store.Store
	fission fissionv1.CoreV1Interface
	code    *codestore.Client
	// publicURL is the router's origin, whose host may begin with "*." for each tenant's own.
	publicURL string
}

// NewReader makes no request.
func NewReader(s *store.Store, code *codestore.Client, publicURL string) *Reader {
	return &Reader{store: s, fission: s.Clients.Fission.CoreV1(), code: code, publicURL: publicURL}
}

// raw gives an object back the kind that the typed client takes away, and drops what only the API server reads.
func raw(object metav1.Object, kind string) any {
	if typed, ok := object.(runtime.Object); ok {
		typed.GetObjectKind().SetGroupVersionKind(fv1.SchemeGroupVersion.WithKind(kind))
	}
	object.SetManagedFields(nil)
	return object
}

// List returns the tenant's objects of a resource, as the cluster has them. Stand-ins, and releases that are not
// current, are left out.
func (r *Reader) List(ctx context.Context, t tenants.Tenant, resource plan.Resource, kind string) ([]any, error) {
	found, err := r.store.List(ctx, t.Name, resource, plan.Counted)
	list := make([]any, len(found))
	for i, object := range found {
		list[i] = raw(object, kind)
	}
	return list, err
}

// function reads one that is no stand-in.
func (r *Reader) function(ctx context.Context, t tenants.Tenant, name string) (*fv1.Function, error) {
	fn, err := r.fission.Functions(t.Name).Get(ctx, name, metav1.GetOptions{})
	if err == nil && objects.IsStandIn(fn) {
		return nil, problem.Missing("function", name)
	}
	return fn, problem.OrMissing(err, "function", name)
}

// withPackage returns a Function and its Package, which is empty if it is missing.
func (r *Reader) withPackage(ctx context.Context, t tenants.Tenant, name string) (fn *fv1.Function, pkg *fv1.Package, err error) {
	fn, err = r.function(ctx, t, name)
	if err != nil {
		return nil, nil, err
	}
	pkg, err = r.wholePackage(ctx, t, objects.PackageOf(fn))
	return fn, pkg, err
}

// wholePackage is empty if there is none of that name.
func (r *Reader) wholePackage(ctx context.Context, t tenants.Tenant, name string) (*fv1.Package, error) {
	if name == "" {
		return &fv1.Package{}, nil
	}
	pkg, err := r.store.Package(ctx, t.Name, name)
	if apierrors.IsNotFound(err) {
		return &fv1.Package{}, nil
	}
	return pkg, err
}
