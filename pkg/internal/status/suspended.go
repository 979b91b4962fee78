package status

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/retry"

	"github.com/fission-mt/fission-mt/internal/kubeerr"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// readyCondition has this name in all of Fission's kinds.
	readyCondition = "Ready"
	// A tenant chooses the size and the number of its objects. These two bound the memory and the time that they take,
	// so that a removal's time limit is enough to list them.
	suspendedPageSize = 20
	maxSuspended      = 2000
)

// Collection is the part of a generated client that lists one namespace's objects and writes their status.
type Collection[T conditioned, List runtime.Object] interface {
	Patcher[T]
	List(context.Context, metav1.ListOptions) (List, error)
}

type conditioned interface {
	metav1.Object
	GetConditions() *[]metav1.Condition
}

// MarkSuspended turns Ready false in those of a former tenant's objects that still claim to be served. It is for a
// subscriber's OnNamespaceRemove, and fails only if the API server does: nothing that a tenant keeps in its namespace
// or does to its objects may keep its removal from ending.
func MarkSuspended[T conditioned, List runtime.Object](ctx context.Context, tenant *tenancy.Tenant, client Collection[T, List]) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return markSuspended(ctx, client) })
	switch {
	case err == nil, apierrors.IsForbidden(err):
		// A role has no rights in a namespace that is being deleted, or that the executor has finished with.
		return nil
	case ctx.Err() != nil, kubeerr.IsTransient(err):
		return fmt.Errorf("marking objects as suspended: %w", err)
	default:
		tenant.Logger().Error(err, "some objects may still say that they are ready")
		return nil
	}
}

// markSuspended goes on past an object that has changed since it was listed, and returns that conflict at the end.
func markSuspended[T conditioned, List runtime.Object](ctx context.Context, client Collection[T, List]) error {
	suspended := Condition(readyCondition, false, string(reason.Suspended), "the namespace is no longer a tenant; ask the operator")
	objects := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.List(ctx, options)
	})
	objects.PageSize, objects.PageBufferSize = suspendedPageSize, 0

	var conflict error
	seen := 0
	err := objects.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if seen++; seen > maxSuspended {
			return fmt.Errorf("the namespace has more than %d objects of one kind", maxSuspended)
		}
		object := item.(T)
		if !meta.IsStatusConditionTrue(*object.GetConditions(), readyCondition) {
			return nil
		}
		merged, _ := Merge(object, *object.GetConditions(), suspended)
		err := Patch(ctx, client, object, map[string]any{"conditions": merged})
		if apierrors.IsConflict(err) {
			conflict = err
			return nil
		}
		return err
	})
	return cmp.Or(err, conflict)
}
