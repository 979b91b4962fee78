package provision

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

type client[T any] interface {
	managed.Deleter
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
}

type updater[T any] interface {
	client[T]
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

// obtain returns the cached object, or else the one that it creates or finds in the way.
func obtain[T tenancy.Object](ctx context.Context, handle *tenancy.Tenant, c client[T], cached, wanted T) (current T, err error) {
	if cached != current {
		return cached, nil
	}
	err = handle.AwaitAccess(ctx, func() error {
		current, err = c.Create(ctx, wanted, metav1.CreateOptions{})
		return err
	})
	// Admission, such as that of a full quota, refuses before storage can say that the object exists.
	if apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err) {
		if existing, getErr := c.Get(ctx, wanted.GetName(), metav1.GetOptions{}); getErr == nil || apierrors.IsAlreadyExists(err) {
			return existing, getErr
		}
	}
	return current, err
}

func replace[T tenancy.Object](ctx context.Context, handle *tenancy.Tenant, c client[T], current, wanted T) error {
	if err := managed.Delete(ctx, c, current); err != nil {
		return err
	}
	var none T
	_, err := obtain(ctx, handle, c, none, wanted)
	return err
}

func describe(kind string, object metav1.Object, err error) error {
	if err != nil {
		return fmt.Errorf("%s %s: %w", kind, object.GetName(), err)
	}
	return nil
}
