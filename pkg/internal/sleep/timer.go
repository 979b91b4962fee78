// Package sleep decides when an unused tenant's Deployments scale to zero.
package sleep

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
)

// Timer counts one tenant's idle time. It is not safe for concurrent use.
type Timer struct {
	// IdleTime is the profile's. With 0 nothing sleeps.
	IdleTime time.Duration

	lastUsed     time.Time
	used, anyDue bool
}

// NewTimer counts the idle time from now.
func NewTimer(now time.Time) Timer { return Timer{lastUsed: now} }

// Use notes that the tenant is in use, and reports whether any of its workloads must wake.
func (s *Timer) Use(now time.Time) (wake bool) {
	wake = s.anyDue
	if now.After(s.lastUsed) {
		s.lastUsed = now
	}
	s.used = true
	s.anyDue = false
	return wake
}

// Due reports whether a workload must have no pod now, or else when to ask again. Its Deployment may be nil.
func (s *Timer) Due(current *appsv1.Deployment, now time.Time) (due bool, again time.Duration) {
	if s.IdleTime == 0 {
		return false, 0
	}
	// What an earlier leader put to sleep sleeps on.
	asFound := !s.used && current != nil && *current.Spec.Replicas == 0
	if left := s.lastUsed.Add(s.IdleTime).Sub(now); left > 0 && !asFound {
		return false, left
	}
	s.anyDue = true
	return true, 0
}
