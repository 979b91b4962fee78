package directory

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const listPatience = 10 * time.Second

// watch repeats a first list that fails. A replica is ready after one attempt at each tenant, so a single
// error of the API server would otherwise have it answer 404 for routes that exist.
func watch[T tenancy.Object](ctx context.Context, handle *tenancy.Tenant, kind tenancy.Kind[T], changed tenancy.Handler[T]) error {
	giveUp := time.Now().Add(listPatience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		_, err := tenancy.Watch(ctx, handle, kind, changed)
		// A missing grant has been waited for already.
		if err == nil || apierrors.IsForbidden(err) || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
