// Package kubeerr tells the API server's passing errors from its lasting ones.
package kubeerr

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-mt/fission-mt/internal/backoff"
)

const (
	// GrantTimeout is how long a refusal is put down to a RoleBinding that is still on its way.
	GrantTimeout = 3 * time.Second
	// AuthorizerLag is about how long the API server's authorizer takes to learn of a RoleBinding that exists.
	AuthorizerLag = 100 * time.Millisecond
)

var forbiddenBackoff = backoff.Exponential{Initial: 2 * time.Millisecond, Max: 500 * time.Millisecond}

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

// RetryForbidden repeats request for up to [GrantTimeout] while it is forbidden. A process can learn of a tenant before
// its RoleBinding exists, or before the API server's authorizer and admission caches know of either.
func RetryForbidden(ctx context.Context, request func() error) error {
	return RetryForbiddenFor(ctx, GrantTimeout, request)
}

// RetryForbiddenFor is [RetryForbidden] with another timeout.
func RetryForbiddenFor(ctx context.Context, timeout time.Duration, request func() error) (err error) {
	began := time.Now()
	for range forbiddenBackoff.Attempts(ctx) {
		err = request()
		if !apierrors.IsForbidden(err) || time.Since(began) > timeout {
			break
		}
	}
	return err
}
