package profile

import (
	"cmp"
	"fmt"

	"github.com/fission-mt/fission-mt/internal/informer"
)

// Limits bound what a tenant takes of the roles that all tenants share. They cannot be turned off: a profile that
// leaves one out, or gives 0, gets its default.
//
// A new limit is a field here, a default in fillDefaults, a line in the fallback profile, and an entry in the chart's
// values and their schema.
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
}

func (l *Limits) fillDefaults() error {
	for _, limit := range []struct {
		name      string
		value     *int
		byDefault int
	}{
		{"routes", &l.Routes, 1000},
		{"timers", &l.Timers, 1000},
		{"watches", &l.Watches, 100},
		{"openRequests", &l.OpenRequests, 3000},
		{"functionPods", &l.FunctionPods, 1000},
		{"cacheMiB", &l.CacheMiB, informer.DefaultMaxBytes >> 20},
	} {
		if *limit.value < 0 {
			return fmt.Errorf("%s must not be negative", limit.name)
		}
		*limit.value = cmp.Or(*limit.value, limit.byDefault)
	}
	return nil
}
