package enforcement

import (
	"cmp"
	"time"
)

// Timings are the probe's delays and timeouts. A field that is zero has its default.
type Timings struct {
	// WhileEnforced is the time between probes while NetworkPolicies are enforced, and Otherwise while they are not or
	// nothing is known. Tenants wait for the second.
	WhileEnforced, Otherwise time.Duration
	// Retry follows an inconclusive probe. It doubles up to the usual time between probes.
	Retry time.Duration
	// PodStart is how long each pod may take to be scheduled, pulled and started.
	PodStart time.Duration
	// Settle is how long a CNI may take to apply a policy to new pods, and Client how long the client may take in all.
	Settle, Client time.Duration
	// Poll is how often the pods are read.
	Poll time.Duration
	// Request bounds the requests that store a result.
	Request time.Duration
}

func (t Timings) withDefaults() Timings {
	return Timings{
		WhileEnforced: cmp.Or(t.WhileEnforced, 15*time.Minute),
		Otherwise:     cmp.Or(t.Otherwise, 2*time.Minute),
		Retry:         cmp.Or(t.Retry, 10*time.Second),
		PodStart:      cmp.Or(t.PodStart, 2*time.Minute),
		Settle:        cmp.Or(t.Settle, 20*time.Second),
		Client:        cmp.Or(t.Client, time.Minute),
		Poll:          cmp.Or(t.Poll, time.Second),
		Request:       cmp.Or(t.Request, 30*time.Second),
	}
}

// probeTimeout is the longest that one probe takes, and that its pods run.
func (t Timings) probeTimeout() time.Duration { return 2*t.PodStart + t.Client + t.Request }
