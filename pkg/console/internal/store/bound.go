package store

import (
	"context"
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// listCost is the memory that a byte of a list takes, with its buffer and the objects that are decoded from it.
const listCost = 4

type memoryKey struct{}

// WithMemory returns a context whose lists of a labelled tenant's objects take their memory from grow, which must be
// safe for concurrent use.
func WithMemory(ctx context.Context, grow func(bytes int64) error) context.Context {
	return context.WithValue(ctx, memoryKey{}, grow)
}

// bounded returns the context for one list. The console's own tenants hold only what it has let in, but a labelled
// tenant can store any number of objects of a megabyte each.
func bounded(ctx context.Context, namespace string, resource plan.Resource) context.Context {
	if tenants.HasConsoleName(namespace) {
		return ctx
	}
	grow, _ := ctx.Value(memoryKey{}).(func(int64) error)
	var read int64
	return apiclient.Meter(ctx, func(bytes int64) error {
		read += bytes
		switch {
		case read > tenants.MaxLabelledBytes:
			return problem.New(http.StatusRequestEntityTooLarge, "the namespace's %s are over the limit of %d MiB in all; delete some", resource, tenants.MaxLabelledBytes>>20)
		case grow == nil:
			return nil
		default:
			return grow(listCost * bytes)
		}
	})
}
