package authz

import (
	"context"
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// recheckInterval is how long a request that is under way outlasts its permission.
const recheckInterval = 500 * time.Millisecond

// WhilePermitted returns a context that ends once the principal no longer meets the need, with the refusal as its
// cause. A followed log or a WebSocket would otherwise stay open to a member who has been removed.
//
// A request that is over before the first check costs one timer.
func (a *Authorizer) WhilePermitted(ctx context.Context, who Principal, in Membership, need Need) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	watch := time.AfterFunc(recheckInterval, func() {
		ticks := time.NewTicker(recheckInterval)
		defer ticks.Stop()
		for ctx.Err() == nil {
			// A check that cannot be made is no refusal.
			if err := a.recheck(ctx, who, in, need); err != nil && problem.Of(err).Status < http.StatusInternalServerError {
				cancel(err)
			}
			select {
			case <-ticks.C:
			case <-ctx.Done():
			}
		}
	})
	return ctx, func() {
		watch.Stop()
		cancel(nil)
	}
}

func (a *Authorizer) recheck(ctx context.Context, who Principal, before Membership, need Need) error {
	// The groups in a session are as old as it is. A change may outlast it, since an upload can take longer.
	if who.session != nil && need.Role != access.Developer && time.Now().After(who.session.ExpiresAt.Time) {
		return problem.New(http.StatusUnauthorized, "the token has expired; sign in again")
	}
	now, err := a.Choose(who, before.Namespace)
	if err != nil {
		return err
	}
	return a.Permit(ctx, who, now, need)
}
