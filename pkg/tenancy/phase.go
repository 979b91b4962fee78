package tenancy

import "slices"

// Phase is where a tenant, or one of its parts, stands in its life.
type Phase string

// The phases, in the order of a life without faults, and then PhaseFailed.
const (
	PhaseDiscovered    Phase = "discovered"
	PhaseRegistering   Phase = "registering"
	PhaseActive        Phase = "active"
	PhaseDeregistering Phase = "deregistering"
	PhaseRemoved       Phase = "removed"
	PhaseFailed        Phase = "failed"
)

// next is the transition table.
func (p Phase) next() []Phase {
	switch p {
	case PhaseDiscovered:
		return []Phase{PhaseRegistering, PhaseDeregistering}
	case PhaseRegistering:
		return []Phase{PhaseActive, PhaseFailed, PhaseDeregistering}
	case PhaseActive:
		return []Phase{PhaseFailed, PhaseDeregistering}
	case PhaseFailed:
		return []Phase{PhaseActive, PhaseDeregistering, PhaseRemoved}
	case PhaseDeregistering:
		return []Phase{PhaseRemoved, PhaseFailed}
	default:
		return nil
	}
}

func (p Phase) leadsTo(to Phase) bool { return slices.Contains(p.next(), to) }
