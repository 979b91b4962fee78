package podstate

import "slices"

// Phase is where a pod is in its life. It can be ahead of the pod's labels, which are written afterwards.
type Phase string

const (
	// Generic pods serve no function. Those of a pool wait to be claimed.
	Generic Phase = "generic"
	// Claimed pods belong to one cold start, which is loading a function into them.
	Claimed Phase = "claimed"
	// Serving pods may get requests whenever they are ready.
	Serving Phase = "serving"
	// Draining pods get no new request, and are deleted once they have none left.
	Draining Phase = "draining"
	// Deleting pods are deleted without waiting for anything. They stay in this phase until the API server has agreed.
	Deleting Phase = "deleting"
	// Deleted pods are gone as soon as the watch says so.
	Deleted Phase = "deleted"
)

// transitions lists the phases that may follow each phase.
//
// A pool's pod normally passes through them all in order. The pod of a Deployment, and the one that an infinite
// environment's functions share, is never claimed: it serves for as long as it has the served label, and is generic
// without it. No pod comes back from draining, and none is claimed twice.
var transitions = map[Phase][]Phase{
	Generic:  {Claimed, Serving, Draining, Deleting},
	Claimed:  {Serving, Deleting},
	Serving:  {Generic, Draining, Deleting},
	Draining: {Deleting},
	Deleting: {Deleted},
}

func (p Phase) canBecome(next Phase) bool { return slices.Contains(transitions[p], next) }

// phaseOfLabels is the phase of a pod that this leader is not changing, such as one that it finds when it takes over.
func phaseOfLabels(p Pod) Phase {
	switch {
	case p.Published():
		return Serving
	case p.Specialized(), p.Detached():
		// Another leader was starting it or draining it. Nobody knows how much of the code it holds.
		return Draining
	default:
		return Generic
	}
}
