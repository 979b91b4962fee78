package functions

import (
	"encoding/json"
	"slices"
	"time"
)

const (
	// lateWrite is how long after its caller gave up a write may still arrive.
	lateWrite = 10 * time.Second
	// secondLook finds the TTLs of Functions that a restore from backup brings after their namespace.
	secondLook = 15 * time.Minute
	// mostDoublings makes the longest pause after a failure about five minutes.
	mostDoublings = 5
)

// note is what one holder of a tenant's lock tells the next, and the leader.
type note struct {
	// Due is when the leader must tidy, if ever.
	Due time.Time `json:"due,omitzero"`
	// Leftovers are what unfinished changes may have left. They are to go, but not before SpareUntil. Any other
	// object that no Function needs may be one whose Function is about to be restored.
	Leftovers  []parts   `json:"leftovers,omitempty"`
	SpareUntil time.Time `json:"spareUntil,omitzero"`
	// Failures counts the rounds of tidying that have failed in a row.
	Failures int `json:"failures,omitempty"`
	// Settings is the digest of those that the tenant's Environments follow.
	Settings string `json:"settings,omitempty"`
}

// parts names the objects that a change of one function makes or deletes. An empty name stands for none.
type parts struct {
	// Function stands for the routes and schedules that lead to it.
	Function    string `json:"function"`
	Package     string `json:"package,omitempty"`
	Environment string `json:"environment,omitempty"`
}

func (n *note) addLeftovers(all ...parts) {
	for _, p := range all {
		if !slices.Contains(n.Leftovers, p) {
			n.Leftovers = append(n.Leftovers, p)
		}
	}
}

// readNote takes one that is missing or unreadable for empty, which has the leader visit. It passes over the field
// "untidy" of earlier releases, which does not say whose leftovers are to go.
func readNote(text string) (n note) {
	_ = json.Unmarshal([]byte(text), &n)
	return n
}

func (n *note) String() string {
	// Its fields always encode.
	text, _ := json.Marshal(n)
	return string(text)
}

// plan sets when the leader must come next.
func (n *note) plan(nextExpiry time.Time, failed, first bool) {
	now := time.Now()
	if !n.Due.After(now) {
		n.Due = time.Time{}
	}
	n.Due = earliest(n.Due, nextExpiry)
	if first {
		n.Due = earliest(n.Due, now.Add(secondLook))
	}
	if len(n.Leftovers) > 0 || failed {
		n.Due = earliest(n.Due, now.Add(lateWrite<<min(n.Failures, mostDoublings)))
	}
	if n.Failures++; !failed {
		n.Failures = 0
	}
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
