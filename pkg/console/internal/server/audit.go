package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/audit"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Subject is what a change is about. The server takes it from the path and the caller, and a handler adds what only it knows.
type Subject struct {
	// Tenant is by default the caller's.
	Tenant           tenants.Tenant
	Function, Object string
	// Detail describes a success. It must hold no code, and no value of a variable or a secret.
	Detail string
}

// isChange is true unless an operation says otherwise, so that a new route cannot miss the audit trail.
func (op Operation) isChange() bool {
	return op.Method != http.MethodGet && !op.CallsFunction && !op.ChangesNothing && op.Needs != Nothing
}

// chargeChange takes a change from its caller's budget before it is made, so that none is made that cannot be recorded.
func (g *Guard) chargeChange(r *Request, op Operation) (err error) {
	account := r.limitedAs(op)
	switch {
	case op.Needs == OperatorToken && r.Caller.Operator:
		// A tenant that has used up its budget can still be suspended.
		account += "/operator"
	case r.forbidden || (op.Roster || !op.concernsTenant()) && r.Membership.Role != access.Owner:
		// Whoever may not deploy must not use up the budget of those who may.
		account += "/forbidden"
	}
	r.audited, err = g.Trail.Charge(account)
	return err
}

// audit records a change, whatever its outcome. A caller without a valid token has no trail, and neither has one without a tenant.
func (g *Guard) audit(r *Request, op Operation, arrived time.Time, failure error) {
	if r.Caller.Namespace == "" {
		return
	}
	subject := g.subjectOf(r, op)
	// A handler that has panicked has left neither a status nor an error.
	entry := audit.Entry{
		Tenant: subject.Tenant, Time: arrived, Actor: r.Caller.Name, Action: op.ID,
		Function: subject.Function, Object: subject.Object, Status: cmp.Or(r.status, http.StatusInternalServerError), Detail: subject.Detail,
	}
	if failure != nil {
		refusal := problem.Of(failure)
		entry.Status, entry.Detail = refusal.Status, refusal.Summary()
		if errors.Is(failure, context.Canceled) {
			entry.Detail = "the caller left before the change was made"
		}
	}
	if entry.Tenant.UID == "" {
		return
	}
	// The guard has refused it before it was charged. A flood's 429s are left out, or they would use up the budget in seconds.
	if !r.audited && entry.Status != http.StatusTooManyRequests {
		if err := g.chargeChange(r, op); err != nil {
			entry.Status, entry.Detail = http.StatusTooManyRequests, problem.Of(err).Summary()
		}
	}
	if r.audited {
		g.Trail.Record(entry)
	}
}

func (g *Guard) subjectOf(r *Request, op Operation) Subject {
	subject := r.Subject
	var fallback Subject
	if op.Subject != nil && (op.Needs != OperatorToken || r.Caller.Operator) {
		fallback = op.Subject(r)
	}
	for _, parameter := range pathParameter.FindAllStringSubmatch(op.Path, -1) {
		if value := r.HTTP.PathValue(parameter[1]); strings.Contains(op.Path, "/functions/"+parameter[0]) {
			fallback.Function = value
		} else {
			fallback.Object = value
		}
	}
	subject.Function = cmp.Or(subject.Function, fallback.Function)
	subject.Object = cmp.Or(subject.Object, fallback.Object)
	subject.Tenant = cmp.Or(subject.Tenant, fallback.Tenant, r.Tenant)
	if namespace := g.Tenants.Cached(r.Membership.Namespace); subject.Tenant.UID == "" && namespace != nil {
		if _, otherStand := g.Tenants.Find(r.Caller.Identity); !r.Membership.Sole || otherStand == nil {
			subject.Tenant = tenants.Of(namespace)
		}
	}
	return subject
}
