package server

import (
	"context"
	"io"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/authz"
	"github.com/fission-mt/fission-mt/pkg/console/internal/fairqueue"
	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/kubeauth"
	"github.com/fission-mt/fission-mt/pkg/console/internal/limits"
	"github.com/fission-mt/fission-mt/pkg/console/internal/spool"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Need is what an operation asks of its caller.
type Need int

const (
	// ReadyTenant is the default. The caller's tenant is created, and waited for, if need be.
	ReadyTenant Need = iota
	// ValidToken creates no tenant.
	ValidToken
	// AnyCaller is for an operation that concerns none of the caller's tenants, and so takes no role.
	AnyCaller
	// OperatorToken gives anyone else a 404.
	OperatorToken
	// Nothing lets anyone in.
	Nothing
)

// Operation is one method of one path below [BasePath]. The path may hold {name}, which must be an object's name,
// and other parameters, which the handler checks.
type Operation struct {
	// ID names it in the OpenAPI document, in metrics and in the audit trail.
	ID, Method, Path, Summary string
	Needs                     Need
	// Role is the least that the caller needs in the tenant. By default that is a caller for a call, a viewer for a GET,
	// and a developer for anything else.
	Role access.Role
	// Rights are what a Kubernetes identity needs besides those that stand for the role.
	Rights []kubeauth.Right
	// Roster says that it concerns keys or members. An owner's such requests have limits of their own, so that a key which
	// uses up the tenant's can still be revoked.
	Roster bool
	// Status is that of a success, by default 200.
	Status int
	// AlsoStatus are the other statuses of a success, which a [Reply] chooses.
	AlsoStatus []int
	// Conditional documents that the handler honours If-Match.
	Conditional bool
	// ChecksName says that it may create the object in its path, and so must itself say what is wrong with the name.
	ChecksName bool
	// CallsFunction leaves the query to the function, and the rate to the router.
	CallsFunction bool
	// ChangesNothing keeps it out of the audit trail, although it is no GET.
	ChangesNothing bool
	// Subject tells the audit trail what it can of a request that may never have reached the handler.
	Subject func(*Request) Subject
	// ReadsRecords says that it may wait for the database.
	ReadsRecords bool
	// Streams is the media type of the [Stream] that it may reply with.
	Streams string
	// Fetches is about how many bytes it holds before the size of its reply is known, if that can be many.
	Fetches int64
}

// Request is one that has passed the [Guard].
type Request struct {
	HTTP *http.Request
	// Caller and Reservation are set unless the operation needs [Nothing], and Tenant if it needs a [ReadyTenant].
	Caller      authz.Principal
	Reservation *limits.Reservation
	Tenant      tenants.Tenant
	// Membership is the caller's in the tenant that it has chosen. For an operation that concerns none, it is that in
	// the caller's own, if any.
	Membership authz.Membership
	// Token is the one that authenticated the caller.
	Token string
	// Name is the {name} in the path.
	Name string
	// Body is empty for a form, which is decoded as it arrives.
	Body []byte
	// Subject is for the handler of a change to fill in.
	Subject Subject

	// audited says that a change has a place in the audit trail, and status is that of its success.
	audited bool
	status  int
	// forbidden says that the caller's role is too low.
	forbidden bool
	// atEnd is called, in order, when the request ends.
	atEnd []func()

	ctx     context.Context
	uploads *Uploads
	// lane is whose rate and replies the request counts as, and account whose memory. They differ only for a demo token
	// without a tenant.
	lane, account string
	// form is the body of a form, and files are the temporary ones, which are closed when the request ends.
	form  io.Reader
	files []*spool.File
}

// Context ends when the caller leaves. Its requests to the API server count against the caller's share.
func (r *Request) Context() context.Context { return r.ctx }

// Require is for a handler that takes a higher role for some of its input.
func (r *Request) Require(role access.Role) error {
	if r.ViaKubernetes() {
		return kubeauth.ErrNoRoster
	}
	return authz.RequireRole(r.Membership.Role, role)
}

// Origin tells apart callers who have proved nothing yet.
func (r *Request) Origin() fairqueue.Key {
	return fairqueue.Key{Group: peerOf(r.HTTP), Name: addressOf(r.HTTP)}
}

// Handler serves an operation for one type of body. Its Go types are also its schemas.
type Handler struct {
	encoding       input.Encoding
	in, query, out reflect.Type
	serve          func(huma.Registry, *Request) (any, error)
}

// JSON returns a handler that takes the fields of In as a JSON body.
func JSON[In, Out any](serve func(*Request, In) (Out, error)) Handler {
	return Handler{encoding: input.JSON, in: reflect.TypeFor[In](), out: bodyType[Out](), serve: decoding(decodeJSON, serve)}
}

// Form returns a handler that takes the fields of In as a multipart form.
func Form[In, Out any](serve func(*Request, In) (Out, error)) Handler {
	return Handler{encoding: input.Form, in: reflect.TypeFor[In](), out: bodyType[Out](), serve: decoding(decodeForm, serve)}
}

// Query returns a handler that takes the fields of In as a query, and no body.
func Query[In, Out any](serve func(*Request, In) (Out, error)) Handler {
	return Handler{encoding: input.NoBody, query: reflect.TypeFor[In](), out: bodyType[Out](), serve: decoding(decodeQuery, serve)}
}

// JSONWithQuery is [JSON] that also takes the fields of Q as a query.
func JSONWithQuery[In, Q, Out any](serve func(*Request, In, Q) (Out, error)) Handler {
	return withQuery(input.JSON, decodeJSON, serve)
}

// FormWithQuery is [Form] that also takes the fields of Q as a query.
func FormWithQuery[In, Q, Out any](serve func(*Request, In, Q) (Out, error)) Handler {
	return withQuery(input.Form, decodeForm, serve)
}

// NoInput returns a handler that takes neither a query nor a body.
func NoInput[Out any](serve func(*Request) (Out, error)) Handler {
	return Handler{encoding: input.NoBody, out: bodyType[Out](), serve: func(_ huma.Registry, r *Request) (any, error) { return serve(r) }}
}

// AnyBody returns a handler that gets the body as it came, in [Request.Body].
func AnyBody[Out any](serve func(*Request) (Out, error)) Handler {
	handler := NoInput(serve)
	handler.encoding = input.AnyBody
	return handler
}

// decoder fills the struct that target points to from one part of a request.
type decoder func(schemas huma.Registry, r *Request, target any) error

func decodeJSON(schemas huma.Registry, r *Request, target any) error {
	return input.DecodeJSON(schemas, r.Body, target)
}

func decodeForm(schemas huma.Registry, r *Request, target any) error {
	return input.DecodeForm(schemas, input.FormBody{ContentType: r.HTTP.Header.Get("Content-Type"), Content: r.form, Save: r.saveUpload}, target)
}

func decodeQuery(schemas huma.Registry, r *Request, target any) error {
	return input.DecodeQuery(schemas, r.HTTP.URL.RawQuery, target)
}

func decoding[In, Out any](decode decoder, serve func(*Request, In) (Out, error)) func(huma.Registry, *Request) (any, error) {
	return func(schemas huma.Registry, r *Request) (any, error) {
		var in In
		if err := decode(schemas, r, &in); err != nil {
			return nil, err
		}
		return serve(r, in)
	}
}

// withQuery decodes the query first, so that a mistake in it is refused before a long upload.
func withQuery[In, Q, Out any](encoding input.Encoding, decodeBody decoder, serve func(*Request, In, Q) (Out, error)) Handler {
	handler := Handler{encoding: encoding, in: reflect.TypeFor[In](), query: reflect.TypeFor[Q](), out: bodyType[Out]()}
	handler.serve = func(schemas huma.Registry, r *Request) (any, error) {
		var query Q
		if err := decodeQuery(schemas, r, &query); err != nil {
			return nil, err
		}
		var in In
		if err := decodeBody(schemas, r, &in); err != nil {
			return nil, err
		}
		return serve(r, in, query)
	}
	return handler
}
