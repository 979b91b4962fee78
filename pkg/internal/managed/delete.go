package managed

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// removalGraceSeconds replaces the pods' own grace period: a former tenant's pods have no traffic to drain.
const removalGraceSeconds = 2

// Deleter is the part of a generated client that deletes an object.
type Deleter interface {
	Delete(context.Context, string, metav1.DeleteOptions) error
}

// Delete deletes that very object, and in the background what it owns. It succeeds if the object is gone, also if
// another one has its name by now.
func Delete(ctx context.Context, client Deleter, object metav1.Object) error {
	err := client.Delete(ctx, object.GetName(), metav1.DeleteOptions{
		Preconditions:     metav1.NewUIDPreconditions(string(object.GetUID())),
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting %s: %w", object.GetName(), err)
	}
	return nil
}

// Collection is a client for one kind of object in one namespace.
type Collection interface {
	DeleteCollection(context.Context, metav1.DeleteOptions, metav1.ListOptions) error
}

// DeleteAllNow deletes the functions' and the builders' objects of a former tenant, with a grace period of two seconds.
func DeleteAllNow(ctx context.Context, kind Collection) error {
	var errs []error
	for _, selector := range []string{wellknown.FunctionSelector, wellknown.BuilderSelector} {
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(removalGraceSeconds))}
		errs = append(errs, kind.DeleteCollection(ctx, options, metav1.ListOptions{LabelSelector: selector}))
	}
	return errors.Join(errs...)
}
