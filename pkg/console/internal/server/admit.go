package server

import (
	"context"
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/authz"
	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/store"
)

// TenantHeader chooses among the caller's tenants.
const TenantHeader = "X-Tenant"

type kubernetesKey struct{}

// ForKubernetes returns the handler for the port that takes the tokens of Kubernetes identities, and no others. Any
// user of the cluster can reach that port through the API server, even if the operator keeps the other one private.
func ForKubernetes(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		routes.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), kubernetesKey{}, true)))
	})
}

// ViaKubernetes reports whether the request has come by the port of [ForKubernetes].
func (r *Request) ViaKubernetes() bool { return r.HTTP.Context().Value(kubernetesKey{}) != nil }

// need is what the operation takes in its tenant.
func (op Operation) need() authz.Need {
	need := authz.Need{Role: op.Role, Rights: op.Rights}
	switch {
	case op.Role != "":
	case op.CallsFunction:
		need.Role = access.Caller
	case op.Method == http.MethodGet:
		need.Role = access.Viewer
	default:
		need.Role = access.Developer
	}
	return need
}

// concernsTenant reports whether the operation takes a role.
func (op Operation) concernsTenant() bool { return op.Needs == ReadyTenant || op.Needs == ValidToken }

// identify finds the caller, and the tenant that the request is for. It asks the API server nothing.
func (g *Guard) identify(r *Request, op Operation, token, env string) (err error) {
	r.Token = token
	if r.ViaKubernetes() {
		r.Caller, err = g.Authorizer.AuthenticateSession(token)
	} else {
		r.Caller, err = g.Authorizer.Authenticate(r.ctx, identity.Attempt{Token: token, Env: env, Peer: peerOf(r.HTTP), Address: addressOf(r.HTTP)})
	}
	switch {
	case err != nil:
		return err
	case op.concernsTenant():
		r.Membership, err = g.Authorizer.Choose(r.Caller, r.HTTP.Header.Get(TenantHeader))
		return err
	}
	// This is only for the limits and the audit trail.
	r.Membership, _ = g.Authorizer.Choose(r.Caller, "")
	if op.Needs == OperatorToken && !r.Caller.Operator {
		return errNoSuchRoute
	}
	return nil
}

// permit refuses a caller whose role is too low, and ends the request's context if it becomes so later.
func (g *Guard) permit(r *Request, op Operation) error {
	if !op.concernsTenant() {
		return nil
	}
	if err := g.Authorizer.Permit(r.ctx, r.Caller, r.Membership, op.need()); err != nil {
		r.forbidden = true
		return err
	}
	ctx, stop := g.Authorizer.WhilePermitted(r.ctx, r.Caller, r.Membership, op.need())
	r.ctx = ctx
	r.atEnd = append(r.atEnd, stop)
	if r.ViaKubernetes() {
		grow, giveBack := r.Reservation.Share()
		r.ctx = store.WithMemory(r.ctx, grow)
		r.atEnd = append(r.atEnd, giveBack)
	}
	return nil
}
