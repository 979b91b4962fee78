package schedule

import (
	"crypto/sha256"
	"encoding/base64"
	"hash/crc32"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
)

// reservation is how far ahead a frequent timer claims its ticks, so that it need not write for each. If the leader
// is killed, the rest of its reservation is lost, so this is not much longer than the change of leader takes anyway.
const reservation = 20 * time.Second

// record is a tenant's checkpoint, by [keyOf] each trigger in force.
type record map[string]mark

// mark is one trigger's part of a record. Times are Unix seconds.
type mark struct {
	// Cron is a checksum of the schedule, which tells of an edit.
	Cron uint32 `json:"s"`
	// Done is the time up to which all ticks are settled: sent, or skipped.
	Done int64 `json:"d"`
	// Ahead is how far beyond Done ticks may have been sent.
	Ahead int64 `json:"a,omitempty"`
	skip
}

func (m mark) claimed() int64 { return m.Done + max(m.Ahead, 0) }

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
	// done is that of [mark]. No tick up to it is sent any more.
	done int64
	// sending is the tick that wants or has a claim, or 0.
	sending int64
	// reserving says that the next tick follows within the reservation.
	reserving bool
	// queued is the last tick that went to the outbox.
	queued int64
	// unreported is the first skip that the trigger's status does not show yet.
	unreported skip
	// granted is the time up to which the stored checkpoint is known to claim the ticks for this replica.
	granted int64
}

// settle says that nothing up to that time is left to send.
func (p *progress) settle(until int64) {
	p.done = max(p.done, until)
	p.seen = max(p.seen, until)
}

// toWrite returns the mark to store, with a reservation until that time if the trigger needs one. A claim that the
// mark takes back ends at once, since the write may take effect even if it seems to fail.
func (p *progress) toWrite(cron string, reserveUntil int64) mark {
	done := max(p.done, p.since)
	claimed := max(done, p.sending)
	if p.reserving {
		claimed = max(claimed, reserveUntil)
	}
	p.granted = min(p.granted, claimed)
	m := mark{Cron: checksum(cron), Done: done, Ahead: claimed - done, skip: p.unreported}
	// After an edit, Done also covers the old schedule's ticks that are still on their way. No other leader sends them.
	for _, tick := range []int64{p.sending, p.queued} {
		if p.done < tick && tick <= done {
			m.keepEarlier(tick, reasonUnknown)
		}
	}
	return m
}
