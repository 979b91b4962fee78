package functions

import (
	"maps"
	"sync"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

// routerExpiry is how long a router that has fallen silent is taken to be serving still. It is long, because a router
// that cannot reach the executor goes on calling warm pods.
const routerExpiry = 10 * time.Minute

// routerReports knows how far the reports of all routers are complete. A pod that no report names is unused only up to
// that time: a missing report says nothing.
//
// A report can be late, and routers' clocks are not ours, so neither its arrival nor a time in it would do. But a
// router draws up each report after it got the answer to the one before. So a report that directly follows another
// covers all that happened until that other one arrived.
type routerReports struct {
	mu     sync.Mutex
	byName map[string]routerReport
}

type routerReport struct {
	sequence        int64
	arrived, covers time.Time
}

// note must be called after the pods in the report have been marked as used.
func (r *routerReports) note(activity executorapi.Activity, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expireLocked(now)
	switch {
	case activity.Router == "":
	case activity.Stopped:
		delete(r.byName, activity.Router)
	default:
		last := r.byName[activity.Router]
		next := routerReport{sequence: activity.Sequence, arrived: now, covers: last.covers}
		if activity.Sequence == last.sequence+1 {
			next.covers = last.arrived
		}
		if r.byName == nil {
			r.byName = map[string]routerReport{}
		}
		r.byName[activity.Router] = next
	}
}

// cover reports whether every router has told of all calls that began until then. It is false while none is known.
func (r *routerReports) cover(then, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expireLocked(now)
	for _, last := range r.byName {
		if last.covers.Before(then) {
			return false
		}
	}
	return len(r.byName) > 0
}

func (r *routerReports) expireLocked(now time.Time) {
	maps.DeleteFunc(r.byName, func(_ string, last routerReport) bool { return now.Sub(last.arrived) > routerExpiry })
}
