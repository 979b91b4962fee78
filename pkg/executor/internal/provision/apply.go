package provision

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/ssa"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const fieldManager = "fission-executor"

// apply is [ssa.Apply] in a tenant. It repeats a request that is forbidden, because the API server's authorizer and
// admission may not know yet of our RoleBinding or of the namespace's label.
func apply[T tenancy.Object](ctx context.Context, handle *tenancy.Tenant, client ssa.Client[T], current, wanted T, exclusive ...string) error {
	return handle.AwaitAccess(ctx, func() error {
		_, err := ssa.Apply(ctx, client, fieldManager, current, wanted, exclusive...)
		return err
	})
}

type client[T any] interface {
	ssa.Client[T]
	managed.Deleter
	Get(context.Context, string, metav1.GetOptions) (T, error)
}

// applyOrRecreate is [apply] for a kind with immutable fields. If the API server refuses the change, and immutable
// says that the stored object is the reason, it deletes that object and makes another.
func applyOrRecreate[T tenancy.Object](ctx context.Context, handle *tenancy.Tenant, client client[T], current, wanted T,
	immutable func(stored T) bool, exclusive ...string,
) error {
	applyErr := apply(ctx, handle, client, current, wanted, exclusive...)
	if !apierrors.IsInvalid(applyErr) {
		return applyErr
	}
	stored, err := client.Get(ctx, wanted.GetName(), metav1.GetOptions{})
	if err != nil || !immutable(stored) {
		return applyErr
	}
	if err := managed.Delete(ctx, client, stored); err != nil {
		return err
	}
	var none T
	return apply(ctx, handle, client, none, wanted)
}

// wrapError names the object in err, unless that is nil.
func wrapError(kind, name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s %s: %w", kind, name, err)
	}
	return nil
}
