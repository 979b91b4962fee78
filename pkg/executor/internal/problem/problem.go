// Package problem says why a function or a pool has no pod to give. The same value becomes a condition's reason and
// message, and decides how long a request waits before it is refused.
package problem

import (
	"errors"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
)

// Problem is something that keeps a pod from starting. A nil *Problem means that there is none. It is never changed
// once it has been handed on.
type Problem struct {
	Reason reason.Reason
	// Message is for the tenant, who reads it in a condition.
	Message string
	// Hint is for the function's callers, and so quotes nothing of the tenant's.
	Hint string
	Wait Wait
	// Transient problems normally pass before they are worth a write of status.
	Transient bool
}

// Wait says how long a request waits for a problem to pass.
type Wait int

const (
	// NoWait refuses a request at once.
	NoWait Wait = iota
	// WaitForWatch covers objects that were written together and reach us through different watches.
	WaitForWatch
	// WaitForCapacity covers the release of a reservation that is already on its way.
	WaitForCapacity
	// WaitForPod covers a first failed pull, or a quota that another pod is about to free.
	WaitForPod
	// WaitUntilTimeout ends with the function's specialization timeout.
	WaitUntilTimeout
)

// WithWait returns a copy for which a request waits that long.
func (p Problem) WithWait(wait Wait) *Problem {
	p.Wait = wait
	return &p
}

// Pending is a problem that passes by itself.
func Pending(why reason.Reason, message, hint string) *Problem {
	return &Problem{Reason: why, Message: message, Hint: hint, Wait: WaitUntilTimeout, Transient: true}
}

// Validating stands in for the result of a check that the reconciler has not made yet. Until it has, a request waits,
// and is not refused for what was wrong with an earlier spec or profile.
func Validating() *Problem {
	return Pending(reason.Validating, "the executor has not checked the present spec yet", "")
}

// Starting says that a Deployment is rolling out. It is transient because it follows each update, but only once the
// Deployment is written, which is about when a script's next `fission fn update` has read the Function.
func Starting() *Problem {
	return Pending(reason.Starting, "no pod of the present version is ready yet", "the function's pod did not get ready")
}

// Invalid is the problem of a spec from which no pod can be made.
func Invalid(err error) *Problem {
	switch {
	case errors.Is(err, podpolicy.ErrRefused):
		return &Problem{Reason: reason.PodRefused, Message: err.Error(), Hint: "the function's pod is not allowed; its conditions say why"}
	case errors.Is(err, podpolicy.ErrUnknownProfile):
		return &Problem{Reason: reason.UnknownProfile, Message: err.Error(), Hint: "the namespace's profile does not exist", Wait: WaitForWatch}
	default:
		return &Problem{Reason: reason.InvalidSpec, Message: err.Error(), Hint: "the function or its environment is not valid"}
	}
}

// Exposed is the problem of an image that other tenants could call.
func Exposed() *Problem {
	return &Problem{
		Reason:  reason.NetworkNotIsolated,
		Message: podpolicy.ErrExposed.Error(),
		Hint:    "the function's image cannot start on a cluster that enforces no NetworkPolicy; its conditions say what to do",
	}
}

// StartFailed is the problem of a pod that did not load its function.
func StartFailed(err error) *Problem {
	why := reason.SpecializationFailed
	switch {
	case agentapi.HasCode(err, agentapi.Unauthenticated):
		return Exposed()
	case agentapi.HasCode(err, agentapi.VariablesUnsupported):
		why = reason.VariablesUnsupported
	case agentapi.HasCode(err, agentapi.InvalidVariable):
		why = reason.InvalidVariable
	}
	return &Problem{Reason: why, Message: err.Error(), Hint: "the function did not load; its conditions say why"}
}

// Rejected is the problem of an object that a tenant's spec led to, and that the API server will not take. Any other
// error, such as a timeout or a conflict, says nothing about the spec and gives nil.
func Rejected(err error) *Problem {
	switch {
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err):
		return Invalid(err)
	case apierrors.IsForbidden(err):
		return notAdmitted(err.Error())
	default:
		return nil
	}
}

// quotaName finds the ResourceQuota in the API server's refusal, which has no field for it. Only a hint depends on it.
var quotaName = regexp.MustCompile(` quota: ([a-z0-9.-]+)`)

func notAdmitted(message string) *Problem {
	hint := "the function's pods are not admitted"
	if found := quotaName.FindStringSubmatch(message); found != nil {
		hint = "the namespace's quota " + found[1] + " does not admit another pod"
	}
	return &Problem{Reason: reason.NotAdmitted, Message: message, Hint: hint, Wait: WaitForPod}
}

// Is reports whether there is a problem, and it has that reason.
func (p *Problem) Is(why reason.Reason) bool { return p != nil && p.Reason == why }
