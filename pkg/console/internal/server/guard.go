package server

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/audit"
	"github.com/fission-mt/fission-mt/pkg/console/internal/authz"
	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/limits"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
)

// anonymousAccount is shared by all demo tokens that have no tenant, since anyone can make those up.
const anonymousAccount = "anonymous"

// createTenantHeader, if false, keeps a page that is still open from bringing a deleted tenant back.
const createTenantHeader = "X-Create-Tenant"

// Guard is what each request passes before its handler: authentication, the caller's limits, its role, and the wait for its tenant.
type Guard struct {
	Authorizer *authz.Authorizer
	Tenants    *tenants.Directory
	Limiter    *limits.Limiter
	Sizes      Sizes
	Uploads    *Uploads
	Trail      *audit.Trail
}

// pass calls serve if the request may go on. It reads no body before it knows whose it is.
func (g *Guard) pass(w http.ResponseWriter, in *http.Request, op Operation, encoding input.Encoding, serve func(*Request) error) (err error) {
	r := &Request{HTTP: in, Name: in.PathValue("name"), ctx: in.Context(), uploads: g.Uploads}
	if op.isChange() {
		arrived := time.Now()
		defer func() { g.audit(r, op, arrived, err) }()
	}
	defer func() {
		if withdrawn, ok := errors.AsType[*problem.Problem](context.Cause(r.ctx)); ok && err != nil {
			err = withdrawn
		}
		for _, end := range r.atEnd {
			end()
		}
		r.closeFiles()
		if r.Reservation != nil {
			r.Reservation.Release()
		}
	}()
	limit := g.Sizes.limitFor(op.Needs, encoding)
	if op.Needs != Nothing {
		if err := g.identify(r, op, tokenOf(in), in.Header.Get("X-Auth-Env")); err != nil {
			return err
		}
		if in.ContentLength > limit.bytes {
			return limit.refusal
		}
		if err := g.reserve(r, op); err != nil {
			return err
		}
		if err := g.permit(r, op); err != nil {
			return err
		}
	}
	if op.isChange() {
		if err := g.chargeChange(r, op); err != nil {
			return err
		}
	}
	if encoding == input.Form {
		r.form, err = limit.stream(w, in, r.Reservation)
	} else {
		r.Body, err = limit.read(w, in, r.Reservation)
	}
	if err != nil {
		return err
	}
	if op.Needs == ReadyTenant {
		if err := g.openTenant(r, g.Namespace); err != nil {
			return err
		}
	}
	if r.Name != "" && !op.ChecksName && len(validation.IsDNS1123Subdomain(r.Name)) > 0 {
		return problem.Missing("object", r.Name)
	}
	return serve(r)
}

// SignIn is for an operation that needs [Nothing] because its token is in the body. It treats the request from here
// on like one that needs a [ReadyTenant].
func (g *Guard) SignIn(r *Request, token, env string) error {
	op := Operation{Role: access.Caller}
	if err := g.identify(r, op, token, env); err != nil {
		return err
	}
	if err := g.reserve(r, op); err != nil {
		return err
	}
	return g.openTenant(r, func(r *Request) (*corev1.Namespace, error) { return g.namespace(r, true) })
}

func (g *Guard) openTenant(r *Request, find func(*Request) (*corev1.Namespace, error)) error {
	namespace, err := find(r)
	if err == nil {
		r.Tenant, err = g.Tenants.Open(r.ctx, namespace)
	}
	return err
}

// Namespace returns that of the chosen tenant, which may not be ready yet. It makes a person's own if there is none,
// unless the request forbids that.
func (g *Guard) Namespace(r *Request) (*corev1.Namespace, error) {
	switch strings.ToLower(r.HTTP.Header.Get(createTenantHeader)) {
	case "", "true":
		return g.namespace(r, true)
	case "false":
		return g.namespace(r, false)
	default:
		return nil, problem.Invalid("the header %s must be true or false", createTenantHeader)
	}
}

func (g *Guard) namespace(r *Request, mayCreate bool) (*corev1.Namespace, error) {
	switch {
	case !r.Membership.Sole:
		return g.Tenants.Existing(r.Membership.Namespace)
	case mayCreate:
		return g.Tenants.GetOrCreate(r.ctx, r.Caller.Identity)
	default:
		return g.Tenants.Get(r.ctx, r.Caller.Identity)
	}
}

// limitedAs names whose rate, replies and changes the request counts as: its tenant's, as a rule.
func (r *Request) limitedAs(op Operation) string {
	switch namespace := r.Membership.Namespace; {
	case namespace == "":
		// A founder who has been removed must take nothing from the tenant that has their name.
		return r.Caller.Namespace + "/left"
	case op.Roster && r.Membership.Role == access.Owner:
		return namespace + "/owners"
	default:
		return namespace
	}
}

// reserve counts the request against the limits of its caller.
func (g *Guard) reserve(r *Request, op Operation) (err error) {
	namespace, callsFunction := r.Membership.Namespace, op.CallsFunction
	r.lane = r.limitedAs(op)
	account := r.lane
	if r.Caller.Stand == identity.Demo && g.Tenants.Cached(namespace) == nil {
		account = anonymousAccount
	}
	r.account = account
	r.ctx = apiclient.Charge(r.ctx, account)
	if !callsFunction {
		if err := g.Limiter.CheckRate(r.lane); err != nil {
			return err
		}
	}
	maxRequests := limits.MaxOtherRequests
	// The anonymous account may be a whole class that signs up at once.
	if callsFunction || account == anonymousAccount {
		maxRequests = g.Tenants.Limits(namespace).OpenRequests
	}
	holder := limits.Holder{Account: account, Calls: callsFunction, Upgrade: callsFunction && r.HTTP.Header["Upgrade"] != nil}
	r.Reservation, err = g.Limiter.Reserve(holder, maxRequests, process.RequestCost(r.HTTP))
	if err == nil {
		connlimit.Accept(r.HTTP.Context())
	}
	return err
}
