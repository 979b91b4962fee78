package schedule

import (
	"crypto/sha256"
	"encoding/base64"
	"hash/crc32"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
)

// reserveAhead is how far ahead a frequent timer reserves its ticks, so that it need not write for each. If the leader
// is killed, the ticks that it had reserved are lost, so this is not much longer than a change of leader takes anyway.
const reserveAhead = 20 * time.Second

// record is a tenant's checkpoint, by [keyOf] each trigger in force.
type record map[string]savedProgress

// savedProgress is one trigger's part of a record. Times are Unix seconds. The keys are short so that maxTriggers fit.
type savedProgress struct {
	// Cron is a checksum of the schedule, by which a new leader notices an edit.
	Cron uint32 `json:"s"`
	// Done is the time up to which all ticks have been sent or skipped.
	Done int64 `json:"d"`
	// Ahead is how far beyond Done ticks may have been sent.
	Ahead int64 `json:"a,omitempty"`
	skip
}

// reserved is the time up to which ticks may have been sent.
func (p savedProgress) reserved() int64 { return p.Done + max(p.Ahead, 0) }

// keyOf is a short form of the trigger's UID, so that a trigger that is made again inherits nothing.
func keyOf(trigger *fv1.TimeTrigger) string {
	sum := sha256.Sum256([]byte(trigger.UID))
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

func checksum(cron string) uint32 { return crc32.ChecksumIEEE([]byte(cron)) }

// progress is how far one trigger has come, in Unix seconds.
type progress struct {
	// since is when the present schedule took effect, and seen is the time up to which its ticks have been queued
	// or skipped.
	since, seen int64
	// done is that of [savedProgress]. No tick up to it is sent any more.
	done int64
	// sending is the tick that wants or has a reservation, or 0.
	sending int64
	// frequent says that the next tick follows within reserveAhead.
	frequent bool
	// queued is the last tick that went to the outbox.
	queued int64
	// unreported is the first skip that the trigger's status does not show yet.
	unreported skip
	// confirmed is the time up to which the stored checkpoint is known to reserve the ticks for this replica.
	confirmed int64
}

// markDone says that nothing up to that time is left to send.
func (p *progress) markDone(until int64) {
	p.done = max(p.done, until)
	p.seen = max(p.seen, until)
}

// toSave returns what to write for the trigger. For a frequent one it reserves the ticks up to reserveUntil.
//
// A longer reservation counts only once the write has succeeded. A shorter one counts at once, because a write can take
// effect although it seems to fail, and the next leader would then send the same ticks.
func (p *progress) toSave(cron string, reserveUntil int64) savedProgress {
	done := max(p.done, p.since)
	reserved := max(done, p.sending)
	if p.frequent {
		reserved = max(reserved, reserveUntil)
	}
	p.confirmed = min(p.confirmed, reserved)
	saved := savedProgress{Cron: checksum(cron), Done: done, Ahead: reserved - done, skip: p.unreported}
	// After an edit, Done also covers the old schedule's ticks that are still on their way. No other leader would send
	// them, so they are saved as skipped until they have been sent.
	for _, tick := range []int64{p.sending, p.queued} {
		if p.done < tick && tick <= done {
			saved.setIfEarlier(tick, reasonUnknown)
		}
	}
	return saved
}
