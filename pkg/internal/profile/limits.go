package profile

import (
	"cmp"
	"fmt"

	"github.com/fission-mt/fission-mt/internal/informer"
)

// Limits bound what a tenant takes of the roles that all tenants share. They cannot be turned off: a profile that
// leaves one out gets its default. So does one that gives 0, which the chart refuses.
//
// A new limit is a field here, a row with its default in [Limits.all], and an entry in the chart's values and their schema.
type Limits struct {
	// Routes, Timers and Watches are how many HTTPTriggers, TimeTriggers and KubernetesWatchTriggers of a labelled
	// tenant are in force.
	Routes  int `json:"routes,omitempty"`
	Timers  int `json:"timers,omitempty"`
	Watches int `json:"watches,omitempty"`
	// OpenRequests is how many calls, streams and WebSockets may be under way at each router replica.
	OpenRequests int `json:"openRequests,omitempty"`
	// FunctionPods is the most pods of one function, whatever its own settings ask for.
	FunctionPods int `json:"functionPods,omitempty"`
	// CacheMiB is how much of a labelled tenant's objects of one kind a role holds.
	CacheMiB int `json:"cacheMiB,omitempty"`
	// LogLinesPerSecond and LogMiBPerDay are how much of its functions' output is kept.
	LogLinesPerSecond int `json:"logLinesPerSecond,omitempty"`
	LogMiBPerDay      int `json:"logMiBPerDay,omitempty"`
}

// limit is one field of [Limits].
type limit struct {
	name      string
	value     *int
	byDefault int
}

func (l *Limits) all() []limit {
	return []limit{
		{"routes", &l.Routes, 1000},
		{"timers", &l.Timers, 1000},
		{"watches", &l.Watches, 100},
		{"openRequests", &l.OpenRequests, 3000},
		{"functionPods", &l.FunctionPods, 1000},
		{"cacheMiB", &l.CacheMiB, informer.DefaultMaxBytes >> 20},
		{"logLinesPerSecond", &l.LogLinesPerSecond, 1000},
		{"logMiBPerDay", &l.LogMiBPerDay, 100},
	}
}

// lowerTo gives each limit the other's value where that is lower.
func (l *Limits) lowerTo(other Limits) {
	others := other.all()
	for i, limit := range l.all() {
		*limit.value = min(*limit.value, *others[i].value)
	}
}

func (l *Limits) fillDefaults() error {
	for _, limit := range l.all() {
		if *limit.value < 0 {
			return fmt.Errorf("%s must not be negative", limit.name)
		}
		*limit.value = cmp.Or(*limit.value, limit.byDefault)
	}
	return nil
}
