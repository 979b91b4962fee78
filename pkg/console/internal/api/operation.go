package api

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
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
	// fetches is about how many bytes it holds before the size of its reply is known, if that can be many.
	fetches int64
}

// request is one that has been admitted.
type request struct {
	*http.Request
	// ctx is charged to the tenant.
	ctx    context.Context
	who    identity.Identity
	tenant *tenants.Tenant
	budget *budget
	hold   *hold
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
			if op.fetches > 0 {
				if err := r.hold.grow(op.fetches); err != nil {
					return err
				}
			}
			out, err := chosen.serve(s, r)
			if err != nil {
				return err
			}
			if op.method != http.MethodGet {
				leave = r.turnToReply()
			}
			content := encode(out)
			// A caller may take long to read it. Anything but a read has had its effect, and is not refused now.
			if op.method == http.MethodGet && r.hold != nil {
				if err := r.hold.grow(int64(len(content))); err != nil {
					return err
				}
			}
			reply(w, op.status, content)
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

// enter counts a request against the limits of its caller, who is known. Unless it fails, the hold must be released.
func (s *server) enter(r *request, callsFunction bool) (err error) {
	account := s.accountOf(r.who)
	r.budget = s.budgets.of(r.who.Namespace)
	r.ctx = apiclient.Charge(r.ctx, account)
	if !callsFunction {
		if err := r.budget.takeRequest(); err != nil {
			return err
		}
	}
	limit := maxOtherRequests
	// The strangers may be a whole class that signs up at once.
	if callsFunction || account == strangers {
		limit = s.Tenants.Limits(r.who.Namespace).OpenRequests
	}
	who := holder{account: account, calls: callsFunction, upgrade: callsFunction && r.Header["Upgrade"] != nil}
	r.hold, err = s.holds.open(who, limit, process.RequestCost(r.Request))
	if err == nil {
		connlimit.Accept(r.Context())
	}
	return err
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
		if in.ContentLength > limit.bytes {
			return limit.refusal
		}
		if err := s.enter(r, op.callsFunction); err != nil {
			return err
		}
		defer r.hold.release()
	}
	if r.body, err = limit.read(w, in, r.hold); err != nil {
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
