// Package problem holds the errors that a caller of the console may read.
package problem

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Problem says what is wrong and how to fix it.
type Problem struct {
	Status  int
	Message string
	// RequestID is set if a call has failed that the router has recorded under it.
	RequestID string
	// Cause, if set, is for the operator's log alone.
	Cause error
}

func (p *Problem) Error() string { return p.Message }

// New returns a problem with that HTTP status.
func New(status int, format string, args ...any) *Problem {
	return &Problem{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Invalid is a problem with the input.
func Invalid(format string, args ...any) *Problem { return New(http.StatusBadRequest, format, args...) }

// Missing reads the same whether or not another tenant has such an object.
func Missing(kind, name string) *Problem {
	return New(http.StatusNotFound, "you have no %s %.80q", kind, name)
}

// OrMissing names what the caller asked for in place of the API server's 404. It returns any other error as it is.
func OrMissing(err error, kind, name string) error {
	if apierrors.IsNotFound(err) {
		return Missing(kind, name)
	}
	return err
}

// Stale is the answer to a request whose If-Match or If-None-Match does not hold.
func Stale(kind, name string) *Problem {
	return New(http.StatusPreconditionFailed, "the %s %q has been changed, created or deleted since you read it; read it again", kind, name)
}

// TooLarge is the refusal of something that has more bytes than the limit.
func TooLarge(what string, limit int64) *Problem {
	return New(http.StatusRequestEntityTooLarge, "%s is larger than the limit of %d bytes", what, limit)
}

// Unreachable is a failure of something that the console relies on.
func Unreachable(what string, cause error) *Problem {
	return &Problem{Status: http.StatusBadGateway, Message: what + " cannot be reached or has failed; try again", Cause: cause}
}

// OverQuota explains the executor's message that a quota refuses a function's pod. It is nil for any other.
func OverQuota(message string) *Problem {
	_, cause, refused := strings.Cut(message, "is forbidden: exceeded quota")
	if !refused {
		return nil
	}
	return New(http.StatusForbidden, "the function gets no pod: exceeded quota%s; idle pods go after two minutes", cause)
}

// Leaving is what a tenant gets while its namespace is being deleted.
func Leaving() *Problem {
	return New(http.StatusConflict, "your tenant is being deleted; try again in a minute to get a new one")
}

var overReleaseQuota = regexp.MustCompile(`exceeded quota.*count/(packages|functions)\.fission\.io`)

// Of returns the problem in err. Any other error is taken for the API server's.
func Of(err error) *Problem {
	if known, ok := errors.AsType[*Problem](err); ok {
		return known
	}
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return Leaving()
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return Invalid("%v", err)
	case apierrors.IsAlreadyExists(err):
		return New(http.StatusConflict, "%v; choose another name", err)
	case apierrors.IsForbidden(err) && overReleaseQuota.MatchString(err.Error()):
		return New(http.StatusForbidden, "%v; each release that is kept is a Package, and one that is being proved is a Function too, so delete some", err)
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota"):
		return New(http.StatusForbidden, "%v", err)
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "status unknown for quota"):
		return &Problem{Status: http.StatusBadGateway, Message: "Kubernetes has yet to count what your quota limits; try again", Cause: err}
	default:
		return Unreachable("the cluster's API", err)
	}
}
