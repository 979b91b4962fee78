package api

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// need is what an operation asks of its caller.
type need int

const (
	// readyTenant is made, and waited for, if need be.
	readyTenant need = iota
	validToken
	operatorToken
	nothing
)

// operation is one method of one path.
type operation struct {
	id, method, path, summary string
	needs                     need
	// status defaults to 200.
	status int
	// query, if set, is the struct that the query is read into.
	query reflect.Type
	// callsFunction leaves the rate to the router.
	callsFunction bool
}

// request is one that has been admitted.
type request struct {
	*http.Request
	// ctx is charged to the tenant.
	ctx    context.Context
	who    identity.Identity
	tenant *tenants.Tenant
	budget *budget
	// name is the one in the path, and body has been read.
	name string
	body []byte
}

// variant is the part of an operation that depends on the type of its body.
type variant struct {
	encoding encoding
	in, out  reflect.Type
	serve    func(*server, *request) (any, error)
}

func withBody[In, Out any](e encoding, serve func(*request, In) (Out, error)) variant {
	return variant{encoding: e, in: reflect.TypeFor[In](), out: reflect.TypeFor[Out](), serve: func(s *server, r *request) (any, error) {
		var in In
		if err := s.decode(r, e, &in); err != nil {
			return nil, err
		}
		return serve(r, in)
	}}
}

func withoutFields[Out any](e encoding, serve func(*request) (Out, error)) variant {
	return variant{encoding: e, out: reflect.TypeFor[Out](), serve: func(_ *server, r *request) (any, error) { return serve(r) }}
}

func bare[Out any](serve func(*request) (Out, error)) variant { return withoutFields(noBody, serve) }

// add serves and documents an operation. A body of no variant's type goes to the first.
func (s *server) add(op operation, variants ...variant) {
	s.describe(op, variants)
	if s.paths[op.path] == nil {
		s.paths[op.path] = map[string]http.Handler{}
	}
	s.paths[op.path][op.method] = s.counted(op.id, func(w http.ResponseWriter, r *http.Request) error {
		contentType := strings.ToLower(r.Header.Get("Content-Type"))
		chosen := variants[max(0, slices.IndexFunc(variants, func(v variant) bool { return strings.HasPrefix(contentType, string(v.encoding)) }))]
		return s.admit(w, r, op, chosen.encoding, func(r *request) error {
			if err := refuseUnasked(r, op, chosen.encoding); err != nil {
				return err
			}
			// A read waits for its turn before it fetches what it will hold. Anything else may take long, and waits after.
			leave := func() {}
			defer func() { leave() }()
			if op.method == http.MethodGet {
				leave = r.turnToReply()
			}
			out, err := chosen.serve(s, r)
			if err != nil {
				return err
			}
			if op.method != http.MethodGet {
				leave = r.turnToReply()
			}
			reply(w, op.status, out)
			return nil
		})
	})
}

// turnToReply gives up waiting if the caller leaves.
func (r *request) turnToReply() (leave func()) {
	if r.budget == nil || r.budget.replying.Acquire(r.ctx, 1) != nil {
		return func() {}
	}
	return func() { r.budget.replying.Release(1) }
}

// admit reads no body before it knows whose it is.
func (s *server) admit(w http.ResponseWriter, in *http.Request, op operation, e encoding, serve func(*request) error) (err error) {
	r := &request{Request: in, ctx: in.Context(), name: in.PathValue("name")}
	limit := s.limitOf(op, e)
	if op.needs != nothing {
		if r.who, err = s.verify(in, tokenOf(in), in.Header.Get("X-Auth-Env")); err != nil {
			return err
		}
		if op.needs == operatorToken && !r.who.Operator {
			return noSuchRoute()
		}
		r.budget = s.budgets.of(r.who.Namespace)
		r.ctx = s.charge(r.ctx, r.who)
		release, err := r.budget.take(limit.expected(in), !op.callsFunction)
		if err != nil {
			return err
		}
		defer release()
	}
	if r.body, err = limit.read(w, in); err != nil {
		return err
	}
	if op.needs == readyTenant {
		if r.tenant, err = s.Tenants.Open(r.ctx, r.who); err != nil {
			return err
		}
	}
	if r.name != "" && len(validation.IsDNS1123Subdomain(r.name)) > 0 {
		return problem.Missing("object", r.name)
	}
	return serve(r)
}
