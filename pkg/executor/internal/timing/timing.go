// Package timing holds the executor's delays and timeouts as one value, so that a test can shorten them.
package timing

import (
	"cmp"
	"time"
)

// Timings are the executor's delays and timeouts. [Timings.WithDefaults] gives the values that it normally runs with.
type Timings struct {
	// RequestTimeout bounds the requests to the API server of one action, or of one claim.
	RequestTimeout time.Duration
	// WatchLag is how much later one watch may show a change than another, ours or a router's.
	WatchLag time.Duration

	// CatchUp is how long a request waits for our watch to show the Function that the router has seen, and then for
	// what a stand-in names.
	CatchUp time.Duration
	// PodProblemWait lets a request outlast a first failed pull, or a quota that another pod is about to free.
	PodProblemWait time.Duration
	// CapacityWait lets the release of a caller's last reservation overtake its next request.
	CapacityWait time.Duration
	// ProbeTimeout bounds our own attempt to connect to a pod that a router could not reach.
	ProbeTimeout time.Duration
	// FailedPodDelay is how long a pod that a router could not reach, but we could, is not offered to it again.
	FailedPodDelay time.Duration
	// UnresponsiveTTL is how long a request's word holds that a pod is unresponsive. A pod that timed out has
	// recovered by then, or has been reported as stuck.
	UnresponsiveTTL time.Duration
	// RefillDelay is the longest that a start keeps its pool from making another pod.
	RefillDelay time.Duration
	// FailureBackoff holds a revision's starts back after one has failed. It doubles up to MaxFailureBackoff.
	FailureBackoff, MaxFailureBackoff time.Duration

	// Idle and ContainerIdle are the idle timeouts of functions that set none.
	Idle, ContainerIdle time.Duration
	// ReportInterval is how often routers report.
	ReportInterval time.Duration
	// UnusedAfter is how long the reports must leave a pod out before it counts as unused.
	UnusedAfter time.Duration
	// TakeOver lets routers find a new leader before it takes their silence for idleness.
	TakeOver time.Duration
	// IdleUnready and ServingUnready are how long a pod that has turned unready is kept. One that holds a function gets
	// longer, because it may fail its readiness probe only while it is overloaded.
	IdleUnready, ServingUnready time.Duration

	// StatusDelay keeps writes of status that no change of the spec caused out of the way of the stock CLI, which
	// updates a Package and then its Function, and does not retry after a conflict.
	StatusDelay time.Duration
	// ReadyDelay is how long a function that is in use must stay unchanged before Ready is written as true. Its
	// callers know already, and a script's next step after a call or an update is often an update.
	ReadyDelay time.Duration
	// InUse is how long after its last call a function counts as in use.
	InUse time.Duration
	// ValidatingDelay keeps a restart, after which no spec has been checked yet, from rewriting every status.
	ValidatingDelay time.Duration

	// TriggerWriters is how long a router or a trigger role that is down or slow keeps its rights in a former tenant
	// whose workloads have been deleted.
	TriggerWriters time.Duration
}

// WithDefaults replaces each zero field by its default.
func (t Timings) WithDefaults() Timings {
	return Timings{
		RequestTimeout: cmp.Or(t.RequestTimeout, 30*time.Second),
		WatchLag:       cmp.Or(t.WatchLag, time.Second),

		CatchUp:           cmp.Or(t.CatchUp, 5*time.Second),
		PodProblemWait:    cmp.Or(t.PodProblemWait, 3*time.Second),
		CapacityWait:      cmp.Or(t.CapacityWait, 250*time.Millisecond),
		ProbeTimeout:      cmp.Or(t.ProbeTimeout, time.Second),
		FailedPodDelay:    cmp.Or(t.FailedPodDelay, 250*time.Millisecond),
		UnresponsiveTTL:   cmp.Or(t.UnresponsiveTTL, 10*time.Second),
		RefillDelay:       cmp.Or(t.RefillDelay, 100*time.Millisecond),
		FailureBackoff:    cmp.Or(t.FailureBackoff, time.Second),
		MaxFailureBackoff: cmp.Or(t.MaxFailureBackoff, 10*time.Second),

		Idle:           cmp.Or(t.Idle, 120*time.Second),
		ContainerIdle:  cmp.Or(t.ContainerIdle, 60*time.Second),
		ReportInterval: cmp.Or(t.ReportInterval, time.Second),
		UnusedAfter:    cmp.Or(t.UnusedAfter, 3*time.Second),
		TakeOver:       cmp.Or(t.TakeOver, 10*time.Second),
		IdleUnready:    cmp.Or(t.IdleUnready, 5*time.Second),
		ServingUnready: cmp.Or(t.ServingUnready, 15*time.Second),

		StatusDelay:     cmp.Or(t.StatusDelay, time.Second),
		ReadyDelay:      cmp.Or(t.ReadyDelay, 5*time.Second),
		InUse:           cmp.Or(t.InUse, 30*time.Second),
		ValidatingDelay: cmp.Or(t.ValidatingDelay, 30*time.Second),

		TriggerWriters: cmp.Or(t.TriggerWriters, 20*time.Second),
	}
}
