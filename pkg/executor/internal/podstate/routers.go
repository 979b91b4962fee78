package podstate

import (
	"maps"
	"sync"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

// routerTTL is how long a router that has fallen silent is taken to be serving still. It is long, because a router
// that cannot reach the executor goes on calling warm pods.
const routerTTL = 10 * time.Minute

// RouterReports knows how far the reports of all routers are complete. A pod that no report names is unused only up to
// that time: a missing report says nothing. One value serves all tenants, and the zero value knows no router.
//
// A report can be late, and routers' clocks are not ours, so neither its arrival nor a time in it would do. But a
// router draws up each report after it got the answer to the one before. So a report that directly follows another
// covers all that happened until that other one arrived.
type RouterReports struct {
	mu     sync.Mutex
	byName map[string]routerReport
	// lastEarlier is when a router of an earlier release last reported.
	lastEarlier time.Time
}

type routerReport struct {
	sequence        int64
	arrived, covers time.Time
}

// Record must be called after the pods in the report have been marked as used.
func (r *RouterReports) Record(activity executorapi.Activity, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expireLocked(now)
	if !activity.Authenticates {
		r.lastEarlier = now
	}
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

// CompleteUntil returns the time up to which every router has told of all calls. It is zero while none is known.
func (r *RouterReports) CompleteUntil(now time.Time) (until time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expireLocked(now)
	first := true
	for _, last := range r.byName {
		if first || last.covers.Before(until) {
			until = last.covers
		}
		first = false
	}
	return until
}

// LastEarlier returns when a router last reported that cannot call a runtime which authenticates its callers.
func (r *RouterReports) LastEarlier() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lastEarlier
}

func (r *RouterReports) expireLocked(now time.Time) {
	maps.DeleteFunc(r.byName, func(_ string, last routerReport) bool { return now.Sub(last.arrived) > routerTTL })
}
