package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/delivery"
)

const (
	reasonTooLate    = "DeadlineExceeded"
	reasonSuperseded = "Superseded"
	reasonUnknown    = "OutcomeUnknown"
)

// skipReasons are stored by their index, so their order must stay.
var skipReasons = []string{reasonUnknown, reasonTooLate, reasonSuperseded, delivery.ReasonDeliveryFailed}

// skip is a tick that did not run, or may not have. The status is written later than the checkpoint, so the
// checkpoint holds the skip meanwhile, for the next leader to report.
type skip struct {
	// Tick is in Unix seconds, and 0 for none.
	Tick int64 `json:"t,omitempty"`
	// Reason is an index of skipReasons.
	Reason int `json:"r,omitempty"`
}

func (s *skip) setIfEarlier(tick int64, reason string) {
	if s.Tick == 0 || tick < s.Tick {
		s.Tick = tick
		s.Reason = slices.Index(skipReasons, reason)
	}
}

// skipLocked reports that the ticks from first on, which the message names, are not sent.
func (j *job) skipLocked(first time.Time, reason, message string) {
	j.unreported.setIfEarlier(first.Unix(), reason)
	j.outbox.NoteSkip(reason, message)
}

// inheritSkipLocked reports a skip that the last leader saved, but could not write to the trigger's status.
func (j *job) inheritSkipLocked(s skip) {
	if s.Tick == 0 {
		return
	}
	tick := time.Unix(s.Tick, 0)
	reason, verb := reasonUnknown, "may have been"
	if s.Reason > 0 && s.Reason < len(skipReasons) {
		reason, verb = skipReasons[s.Reason], "was"
	}
	j.skipLocked(tick, reason, fmt.Sprintf("the tick at %s %s skipped, and perhaps later ones: the timer stopped before it could say more", formatTick(tick), verb))
}
