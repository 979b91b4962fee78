package api

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

const (
	// maxErrorBytes has room for a build's log.
	maxErrorBytes   = 1 << 20
	requestIDHeader = "X-Fission-Request-Id"
)

// Error is a refusal by the console.
type Error struct {
	Status  int
	Message string
	// RequestID is that of a call which failed.
	RequestID string

	retryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// StatusOf is 0 unless the console has refused a request.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

// IsNoTenant reports whether the caller's own tenant is yet to be made.
func IsNoTenant(err error) bool { return StatusOf(err) == http.StatusGone }

// KindOfStatus sorts the statuses of the console and of the API server.
func KindOfStatus(status int) failure.Kind {
	switch status {
	case http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusRequestEntityTooLarge:
		return failure.Invalid
	case http.StatusUnauthorized, http.StatusForbidden:
		return failure.Denied
	case http.StatusUnprocessableEntity:
		return failure.BrokenCode
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return failure.Unavailable
	default:
		return failure.Other
	}
}

func (c *Client) errorOf(response *http.Response) error {
	status := response.StatusCode
	// A body that breaks off leaves the status to go by.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
	if c.ProxyError != nil {
		if err := c.ProxyError(body); err != nil {
			return err
		}
	}
	refusal := &Error{Status: status, RequestID: response.Header.Get(requestIDHeader)}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		refusal.retryAfter = time.Duration(seconds) * time.Second
	}
	var reply struct{ Error string }
	switch location := response.Header.Get("Location"); {
	case json.Unmarshal(body, &reply) == nil && reply.Error != "":
		refusal.Message = reword(status, reply.Error)
	case location != "":
		refusal.Message = fmt.Sprintf("%s redirects to %.200s, and no token follows a redirect; use the console's own address", c.Address, location)
	case status == http.StatusRequestEntityTooLarge:
		refusal.Message = "a proxy in front of the console refuses a request of this size; ask your operator to raise its limit"
	default:
		refusal.Message = fmt.Sprintf("%s answers %s, which does not come from the console; check the address", c.Address, response.Status)
	}
	return &failure.Error{Kind: KindOfStatus(status), Err: refusal}
}

func (c *Client) unreachable(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure.New(failure.Other, "the certificate of %s is not trusted: %w", c.Address, err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return failure.New(failure.Invalid, "%s does not speak TLS; if it is meant to be plain, write http:// before it", c.Address)
	}
	return failure.New(failure.Unavailable, "cannot reach %s: %w", c.Address, err)
}
