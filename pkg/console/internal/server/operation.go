package server

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/limits"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Need is what an operation asks of its caller.
type Need int

const (
	// ReadyTenant is the default. The caller's tenant is created, and waited for, if need be.
	ReadyTenant Need = iota
	// ValidToken creates no tenant.
	ValidToken
	// OperatorToken gives anyone else a 404.
	OperatorToken
	// Nothing lets anyone in.
	Nothing
)

// Operation is one method of one path below [BasePath]. The path may hold {name}.
type Operation struct {
	// ID names it in the OpenAPI document and in metrics.
	ID, Method, Path, Summary string
	Needs                     Need
	// Status is that of a success, by default 200.
	Status int
	// CallsFunction leaves the query to the function, and the rate to the router.
	CallsFunction bool
	// Fetches is about how many bytes it holds before the size of its reply is known, if that can be many.
	Fetches int64
}

// Request is one that has passed the [Guard].
type Request struct {
	HTTP *http.Request
	// Caller and Reservation are set unless the operation needs [Nothing], and Tenant if it needs a [ReadyTenant].
	Caller      identity.Identity
	Reservation *limits.Reservation
	Tenant      tenants.Tenant
	// Name is the {name} in the path.
	Name string
	Body []byte

	ctx context.Context
}

// Context ends when the caller leaves. Its requests to the API server count against the caller's share.
func (r *Request) Context() context.Context { return r.ctx }

// Handler serves an operation for one type of body. Its Go types are also its schemas.
type Handler struct {
	encoding       input.Encoding
	in, query, out reflect.Type
	serve          func(huma.Registry, *Request) (any, error)
}

// JSON returns a handler that takes the fields of In as a JSON body.
func JSON[In, Out any](serve func(*Request, In) (Out, error)) Handler {
	return Handler{encoding: input.JSON, in: reflect.TypeFor[In](), out: reflect.TypeFor[Out](), serve: decoding(input.JSON, serve)}
}

// Form returns a handler that takes the fields of In as a multipart form.
func Form[In, Out any](serve func(*Request, In) (Out, error)) Handler {
	return Handler{encoding: input.Form, in: reflect.TypeFor[In](), out: reflect.TypeFor[Out](), serve: decoding(input.Form, serve)}
}

// Query returns a handler that takes the fields of In as a query, and no body.
func Query[In, Out any](serve func(*Request, In) (Out, error)) Handler {
	return Handler{encoding: input.NoBody, query: reflect.TypeFor[In](), out: reflect.TypeFor[Out](), serve: decoding(input.Query, serve)}
}

// NoInput returns a handler that takes neither a query nor a body.
func NoInput[Out any](serve func(*Request) (Out, error)) Handler {
	return Handler{encoding: input.NoBody, out: reflect.TypeFor[Out](), serve: func(_ huma.Registry, r *Request) (any, error) { return serve(r) }}
}

// AnyBody returns a handler that gets the body as it came, in [Request.Body].
func AnyBody[Out any](serve func(*Request) (Out, error)) Handler {
	handler := NoInput(serve)
	handler.encoding = input.AnyBody
	return handler
}

func decoding[In, Out any](encoding input.Encoding, serve func(*Request, In) (Out, error)) func(huma.Registry, *Request) (any, error) {
	return func(schemas huma.Registry, r *Request) (any, error) {
		text := input.Text{Encoding: encoding, ContentType: r.HTTP.Header.Get("Content-Type"), Content: r.Body}
		if encoding == input.Query {
			text.Content = []byte(r.HTTP.URL.RawQuery)
		}
		var in In
		if err := input.Decode(schemas, text, &in); err != nil {
			return nil, err
		}
		return serve(r, in)
	}
}
