// Package executorapi is the API through which routers get pods from the executor, and the console the tenants'
// usage. It has the client too.
package executorapi

import (
	"net/http"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// Each path takes a signed POST of JSON. Routers and executors of different releases talk to each other during an upgrade,
// so neither the paths nor the JSON may change.
const (
	EnsurePath = "/v3/ensure"
	// ReservePath involves no Kubernetes Lease, despite its name on the wire.
	ReservePath  = "/v3/lease"
	ActivityPath = "/v3/activity"
	UsagePath    = "/v3/usage"
)

// Function names a function as the router knows it. The executor waits until it knows as much.
type Function struct {
	Namespace    string    `json:"namespace"`
	NamespaceUID types.UID `json:"namespaceUID"`
	Name         string    `json:"name"`
	UID          types.UID `json:"uid"`
	Generation   int64     `json:"generation"`
}

// PodRequest asks for pods.
type PodRequest struct {
	Function Function `json:"function"`
	// Pods is how many poolmgr pods the router could keep busy, those that it has included.
	Pods int `json:"pods,omitempty"`
	// Have lists the pods that the router has, so that the answer can wait for another.
	Have []types.UID `json:"have,omitempty"`
	// Failed lists pods that the router could not connect to. The executor checks, and replaces, them.
	Failed []types.UID `json:"failed,omitempty"`
	// Unresponsive lists pods that have shown no sign of life since a call of theirs was given up. They get no reservation.
	Unresponsive []types.UID `json:"unresponsive,omitempty"`
}

// PodResponse answers a [PodRequest] with all pods that serve the function.
type PodResponse struct {
	Endpoints []podstatus.Endpoint `json:"endpoints"`
}

// Activity lists the pods that had a request under way at any time since the router's last report.
//
// A router reports once a second, also when it has nothing to list, so that the executor can tell an unused pod from a
// report that did not arrive. A long report is sent in parts, of which the last has Router and Sequence.
type Activity struct {
	Functions []FunctionActivity `json:"functions"`
	// Stuck lists pods that did not recover from a call that timed out. The executor replaces them.
	Stuck []FunctionActivity `json:"stuck,omitempty"`

	// Router names the replica. Sequence is one more than in its previous report only if the executor had answered
	// all of that one before this one was drawn up.
	Router   string `json:"router,omitempty"`
	Sequence int64  `json:"sequence,omitempty"`
	// Authenticates says that the replica can call runtimes that ask for a credential. Those of earlier releases cannot.
	Authenticates bool `json:"authenticates,omitempty"`
	// Stopped says that the replica has finished its last request, and will not report again.
	Stopped bool `json:"stopped,omitempty"`
}

// FunctionActivity is one function's share of an [Activity].
type FunctionActivity struct {
	Function Function    `json:"function"`
	Pods     []types.UID `json:"pods"`
}

// Reason says why there is no pod, in the words of the router's error replies.
type Reason string

// The reasons of an [Error].
const (
	CapacityExceeded     Reason = "capacity_exceeded"
	SpecializationFailed Reason = "specialization_failed"
	// Unavailable is worth a retry: there is no leader, or it does not know the tenant yet.
	Unavailable Reason = "executor_unavailable"
	// NotFound means that the function or its tenant is gone.
	NotFound Reason = "function_not_found"
)

// Error is the body of every refusal.
type Error struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	// Hint names the cause without quoting anything of the tenant's, so any caller may see it.
	Hint string `json:"hint,omitempty"`
}

func (e *Error) Error() string { return string(e.Reason) + ": " + e.Message }

// Status is the HTTP status that goes with the error.
func (e *Error) Status() int {
	switch e.Reason {
	case CapacityExceeded:
		return http.StatusTooManyRequests
	case Unavailable:
		return http.StatusServiceUnavailable
	case NotFound:
		return http.StatusNotFound
	default:
		return http.StatusInternalServerError
	}
}

// NeedsReservation reports whether each request for the function needs a [Client.Reserve], since the executor must
// count them.
func NeedsReservation(fn *fv1.Function) bool {
	strict := fn.Annotations[fv1.ConcurrencyEnforcementAnnotation] == fv1.ConcurrencyEnforcementStrict
	return fnspec.ExecutorType(fn) == fv1.ExecutorTypePoolmgr && (fn.Spec.OnceOnly || strict)
}
