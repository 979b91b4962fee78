package server

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"strconv"
	"time"

	"github.com/fission/fission/pkg/utils/correlation"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// Reply is a handler's result that says more than its body. The OpenAPI document shows T.
type Reply[T any] struct {
	// Status is by default the operation's.
	Status int
	// ETag is the header's value, with its quotes.
	ETag string
	Body T
	// Stream, if set, is sent in place of the body.
	Stream *Stream
}

// envelope is a [Reply] of any type.
type envelope interface {
	open() Reply[any]
	bodyType() reflect.Type
}

func (r Reply[T]) open() Reply[any] {
	return Reply[any]{Status: r.Status, ETag: r.ETag, Body: r.Body, Stream: r.Stream}
}

func (Reply[T]) bodyType() reflect.Type { return reflect.TypeFor[T]() }

func (r Reply[T]) setETag(w http.ResponseWriter) {
	if r.ETag != "" {
		w.Header().Set("ETag", r.ETag)
	}
}

// bodyType is the type of what is sent for a handler's result.
func bodyType[Out any]() reflect.Type {
	var out Out
	if wrapped, ok := any(out).(envelope); ok {
		return wrapped.bodyType()
	}
	return reflect.TypeFor[Out]()
}

func replyOf(out any) Reply[any] {
	if wrapped, ok := out.(envelope); ok {
		return wrapped.open()
	}
	return Reply[any]{Body: out}
}

// failure is the body of every error.
type failure struct {
	Error string `json:"error" doc:"What is wrong, and how to mend it"`
}

func replyWithProblem(w http.ResponseWriter, r *http.Request, p *problem.Problem) {
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
		// Each of a flood's connections would otherwise stay, and push out those that other clients keep alive.
		w.Header().Set("Connection", "close")
	}
	if p.RequestID != "" {
		w.Header().Set(correlation.HeaderRequestID, p.RequestID)
	}
	withUnreadBody(w, r, func() { reply(w, p.Status, encode(failure{Error: p.Message})) })
}

func encode(body any) []byte {
	// Our own types and the API's always encode.
	content, _ := json.Marshal(body)
	return append(content, '\n')
}

func reply(w http.ResponseWriter, status int, content []byte) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(bodyTimeout))
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	setContentType(w, "application/json")
	w.WriteHeader(cmp.Or(status, http.StatusOK))
	// It fails only if the caller has left.
	_, _ = w.Write(content)
}

// setContentType also keeps browsers from guessing another type, and caches from keeping the reply.
func setContentType(w http.ResponseWriter, mediaType string) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
}
