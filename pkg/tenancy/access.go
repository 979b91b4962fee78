package tenancy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// accessGrace is how long a refusal is put down to a RoleBinding that is still on its way.
	accessGrace = 3 * time.Second
	// retryAccessGrace replaces it for a part that has failed, whose back-off it would otherwise fill with requests.
	retryAccessGrace = 100 * time.Millisecond
)

// retryKey marks the context of a call that follows a failure.
type retryKey struct{}

func graceOf(ctx context.Context) time.Duration {
	if ctx.Value(retryKey{}) != nil {
		return retryAccessGrace
	}
	return accessGrace
}

// IsTransient reports whether the error says nothing about the request itself: the API server was out of reach,
// overloaded or too slow.
func IsTransient(err error) bool {
	if answer, ok := errors.AsType[*apierrors.StatusError](err); ok {
		code := answer.Status().Code
		return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
	}
	_, lost := errors.AsType[net.Error](err)
	return lost || errors.Is(err, io.ErrUnexpectedEOF)
}

// AwaitAccess repeats request for a moment while it is forbidden. A process can learn of a tenant before
// its RoleBinding exists, or before the API server's authorizer and admission caches know of either.
func AwaitAccess(ctx context.Context, request func() error) error {
	return awaitAccess(ctx, graceOf(ctx), request)
}

func awaitAccess(ctx context.Context, grace time.Duration, request func() error) error {
	giveUp := time.Now().Add(grace)
	for pause := 2 * time.Millisecond; ; pause = min(pause*3/2, 500*time.Millisecond) {
		err := request()
		if !apierrors.IsForbidden(err) || time.Now().After(giveUp) {
			return err
		}
		if time.Until(giveUp) < grace-retryAccessGrace {
			// By now the refusal is hardly a cache's lag, and must not hold up other tenants.
			EndTurn(ctx)
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
