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
}

// NewReader makes no request.
func NewReader(s *store.Store, code *codestore.Client) *Reader {
	return &Reader{store: s, fission: s.Clients.Fission.CoreV1(), code: code}
}

// raw gives an object back the kind that the typed client takes away, and drops what only the API server reads.
func raw(object metav1.Object, kind string) any {
	if typed, ok := object.(runtime.Object); ok {
		typed.GetObjectKind().SetGroupVersionKind(fv1.SchemeGroupVersion.WithKind(kind))
	}
	object.SetManagedFields(nil)
	return object
}

// List returns the tenant's objects of a resource, as the cluster has them.
func (r *Reader) List(ctx context.Context, t tenants.Tenant, resource plan.Resource, kind string) ([]any, error) {
	found, err := r.store.List(ctx, t.Name, resource)
	list := make([]any, len(found))
	for i, object := range found {
		list[i] = raw(object, kind)
	}
	return list, err
}

// withPackage returns a Function and its Package, which is empty if it is missing.
func (r *Reader) withPackage(ctx context.Context, t tenants.Tenant, name string) (fn *fv1.Function, pkg *fv1.Package, err error) {
	// A deploy between the two reads deletes the Package that the first one named.
	for range 2 {
		fn, err = r.fission.Functions(t.Name).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, nil, problem.OrMissing(err, "function", name)
		}
		if objects.PackageOf(fn) == "" {
			break
		}
		pkg, err = r.fission.Packages(t.Name).Get(ctx, objects.PackageOf(fn), metav1.GetOptions{})
		if !apierrors.IsNotFound(err) {
			return fn, pkg, err
		}
	}
	return fn, &fv1.Package{}, nil
}
