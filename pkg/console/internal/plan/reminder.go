package plan

import (
	"encoding/json"
	"time"

	"github.com/fission-mt/fission-mt/internal/backoff"
)

const (
	// restoreDelay is when a new tenant is looked at again, for Functions that a restore brings after their namespace.
	restoreDelay = 15 * time.Minute
	// postponement is when an [Upgrade] that has left something is tried again.
	postponement = time.Minute
)

// retries begins when a failed write can no longer arrive, and ends at about five minutes.
var retries = backoff.Exponential{Initial: maxWriteDelay, Max: 32 * maxWriteDelay}

// Reminder tells the leader when a tenant needs it. It is stored on the tenant's lock, so that the leader watches the
// Leases of one namespace, and not the Functions of every tenant.
type Reminder struct {
	// Due is when [Cleanup] must run next, if ever.
	Due time.Time `json:"due,omitzero"`
	// Failures counts the cleanups that have failed in a row.
	Failures int `json:"failures,omitempty"`
	// Settings is the [SettingsDigest] of the last [Upgrade].
	Settings string `json:"settings,omitempty"`
	// Postponed says that it has left something for later.
	Postponed bool `json:"postponed,omitempty"`
	Journal
}

// ParseReminder takes text that is missing or unreadable for an empty reminder, which brings the leader at once.
func ParseReminder(text string) (r Reminder) {
	_ = json.Unmarshal([]byte(text), &r)
	return r
}

func (r Reminder) String() string {
	// Its fields always encode.
	text, _ := json.Marshal(r)
	return string(text)
}

// Outcome is how a holder of the lock leaves the tenant.
type Outcome struct {
	// NextCleanup is the result of [NextCleanup].
	NextCleanup time.Time
	// NewTenant says that nobody had held the lock before.
	NewTenant bool
	// WriteFailed says that a write of the change has failed. It may yet be stored, and then needs a cleanup.
	WriteFailed bool
	// CleanupFailed is also set if the tenant's objects could not be read.
	CleanupFailed bool
}

// After returns the reminder to leave for the next holder.
func (r Reminder) After(outcome Outcome, now time.Time) Reminder {
	if hasPassed(r.Due, now) {
		r.Due = time.Time{}
	}
	r.Due = earliest(r.Due, outcome.NextCleanup)
	if outcome.NewTenant {
		r.Due = earliest(r.Due, now.Add(restoreDelay))
	}
	if r.Postponed {
		r.Due = earliest(r.Due, now.Add(postponement))
	}
	if outcome.WriteFailed || outcome.CleanupFailed || len(r.Entries) > 0 {
		r.Due = earliest(r.Due, now.Add(retries.Delay(r.Failures+1)))
	}
	if outcome.CleanupFailed {
		r.Failures++
	} else {
		r.Failures = 0
	}
	return r
}

// DueFor returns when a leader with that [SettingsDigest] must visit the tenant, or the zero time for never.
func (r Reminder) DueFor(settings string, now time.Time) time.Time {
	// After a failure, the upgrade waits for the back-off like the cleanup.
	if r.Settings != settings && r.Failures == 0 {
		return now
	}
	return r.Due
}
