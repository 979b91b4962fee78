package schedule

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/cronspec"
	"github.com/fission-mt/fission-mt/pkg/internal/delivery"
)

const (
	nameHeader = "X-Fission-Timer-Name"
	tickHeader = "X-Fission-Timer-Tick"

	// deadline is how late a tick may still be sent.
	deadline = time.Hour
	// settleDelay is how long the end of a call waits to be written, so that one write tells of many.
	settleDelay = 2 * time.Second
)

// job fires one trigger that is in force, through all of its edits. It has no goroutine between ticks.
type job struct {
	table     *timetable
	name, key string
	outbox    *delivery.Outbox

	cron     string
	schedule cronspec.Schedule
	progress
	// recorded says that the stored checkpoint knows the trigger.
	recorded bool
	// alarm is nil once the job has stopped.
	alarm *time.Timer
}

// next returns the first tick after a time in Unix seconds.
func (j *job) next(after int64) time.Time { return j.schedule.Next(time.Unix(after, 0)) }

// firstTick is next for the ticks up to until.
func (j *job) firstTick(after, until int64) (tick time.Time, found bool) {
	tick = j.next(after)
	return tick, !tick.IsZero() && tick.Unix() <= until
}

func stamp(tick time.Time) string { return tick.UTC().Format(time.RFC3339) }

// describe names the ticks from first up to until, for a message.
func (j *job) describe(first time.Time, until int64) string {
	if _, more := j.firstTick(first.Unix(), until); more {
		return fmt.Sprintf("the ticks from %s to %s", stamp(first), stamp(time.Unix(until, 0)))
	}
	return "the tick at " + stamp(first)
}

// startFreshLocked is for a trigger that the checkpoint does not know. Another program may have fired it until now,
// unless it is so new that no timer has given it a status.
func (j *job) startFreshLocked(trigger *fv1.TimeTrigger, now time.Time) {
	created := trigger.CreationTimestamp.Time
	unseen := len(trigger.Status.Conditions) == 0
	if unseen && trigger.Generation <= 1 && now.Sub(created) < deadline {
		j.settle(created.Unix())
		return
	}
	if first, found := j.firstTick(created.Unix(), now.Unix()); found && unseen {
		j.skipLocked(first, reasonUnknown, j.describe(first, now.Unix())+" may have been skipped: no timer has a record of the trigger")
	}
	j.settle(now.Unix())
}

// resumeLocked takes over from the replica that wrote the mark.
func (j *job) resumeLocked(m mark, now time.Time) {
	j.inheritSkipLocked(m.skip)
	until := m.claimed()
	if until > now.Add(deadline).Unix() {
		// The clock was wrong when this was written, and the trigger would be silent until then.
		j.settle(now.Unix())
		return
	}
	cause := "the timer stopped before it could record the outcome"
	if m.Cron != checksum(j.cron) {
		// Nothing says when the edit was made, so these ticks may never have been due.
		until, cause = max(until, now.Unix()), "the schedule was edited while no timer led"
	}
	if first, found := j.firstTick(max(m.Done, j.done), until); found {
		j.skipLocked(first, reasonUnknown, fmt.Sprintf("%s may have been skipped: %s", j.describe(first, until), cause))
	}
	j.settle(until)
}

// rescheduleLocked is for an edit of the schedule. A tick of the old one that waits is still sent.
func (j *job) rescheduleLocked(cron string, schedule cronspec.Schedule, now time.Time) {
	j.queueDueLocked(now)
	j.cron, j.schedule = cron, schedule
	j.since, j.reserving = j.seen, false
}

// runLocked queues what is due, and sets the alarm for the next tick.
func (j *job) runLocked() {
	j.queueDueLocked(time.Now())
	// The alarm goes by elapsed time, so it looks now and then whether the wall clock has been set.
	wait := deadline / 4
	if tick := j.next(j.seen); !tick.IsZero() {
		wait = min(wait, time.Until(tick))
	}
	if j.alarm != nil {
		j.alarm.Reset(wait)
		return
	}
	j.alarm = time.AfterFunc(wait, func() {
		j.table.tenant.Do(func() {
			j.table.mu.Lock()
			defer j.table.mu.Unlock()
			if j.alarm != nil {
				j.runLocked()
			}
		})
	})
}

// queueDueLocked queues the latest tick that is due, and reports the others, so that an outage ends in no burst.
func (j *job) queueDueLocked(now time.Time) {
	from, until := j.seen, now.Unix()
	j.seen = max(j.seen, until)
	first, due := j.firstTick(from, until)
	if !due {
		return
	}
	var previous, latest time.Time
	oldest := max(from, now.Add(-deadline).Unix())
	for tick, found := j.firstTick(oldest, until); found; tick, found = j.firstTick(tick.Unix(), until) {
		previous, latest = latest, tick
	}

	if latest.IsZero() {
		j.skipLocked(first, reasonTooLate, fmt.Sprintf("skipped %s: no timer served the namespace within an hour", j.describe(first, oldest)))
		j.settle(oldest)
		j.table.keeper.SaveWithin(settleDelay)
		return
	}
	if !first.Equal(latest) {
		j.skipLocked(first, reasonSuperseded, fmt.Sprintf("skipped %s: no timer served the namespace, and only the latest tick runs late",
			j.describe(first, max(previous.Unix(), oldest))))
	}
	if j.outbox.Replace(j.message(latest)) {
		waited := time.Unix(j.queued, 0)
		j.skipLocked(waited, reasonSuperseded, fmt.Sprintf("skipped the tick at %s: the next fell due while it waited for an earlier call", stamp(waited)))
	}
	j.queued = latest.Unix()
}

func (j *job) message(tick time.Time) delivery.Message {
	return delivery.Message{
		Deadline:      tick.Add(deadline),
		BeforeAttempt: func(ctx context.Context) error { return j.claim(ctx, tick.Unix()) },
		NotSent:       func() { j.release(0) },
		Render: func() (http.Header, []byte) {
			return http.Header{nameHeader: {j.name}, tickHeader: {stamp(tick)}}, nil
		},
		Superseded: func() { j.giveUp(tick, reasonSuperseded, "the next fell due before it could be delivered") },
		Done: func(undelivered error) {
			if undelivered != nil {
				j.giveUp(tick, delivery.ReasonDeliveryFailed, undelivered.Error())
				return
			}
			j.release(tick.Unix())
		},
	}
}

// giveUp notes the skip before it settles the tick, so that no checkpoint has the tick settled without it.
func (j *job) giveUp(tick time.Time, reason, cause string) {
	j.table.mu.Lock()
	j.skipLocked(tick, reason, fmt.Sprintf("skipped the tick at %s: %s", stamp(tick), cause))
	j.table.mu.Unlock()
	j.release(tick.Unix())
}

// claim returns once the stored checkpoint claims the tick for this replica.
func (j *job) claim(ctx context.Context, tick int64) error {
	for {
		saved, err := j.tryClaim(ctx, tick)
		if saved == nil {
			return err
		}
		select {
		case <-saved:
		case <-ctx.Done():
		}
	}
}

// tryClaim returns a channel if the claim must wait for the next write, which closes it.
func (j *job) tryClaim(ctx context.Context, tick int64) (saved <-chan struct{}, err error) {
	j.table.mu.Lock()
	defer j.table.mu.Unlock()
	j.sending = 0
	if ctx.Err() != nil {
		return nil, errors.New("the checkpoint could not be written within an hour")
	}
	if tick <= j.done {
		return nil, errors.New("another replica of the timer has claimed it")
	}
	j.sending = tick
	_, j.reserving = j.firstTick(tick, tick+int64(reservation.Seconds()))
	if tick <= j.granted {
		return nil, nil
	}
	j.table.keeper.Save()
	return j.table.saved, nil
}

// release ends the claim, and settles the ticks up to that time.
func (j *job) release(settled int64) {
	j.table.mu.Lock()
	defer j.table.mu.Unlock()
	j.sending = 0
	j.settle(settled)
	if !j.reserving {
		j.table.keeper.SaveWithin(settleDelay)
	}
}

func (j *job) stopLocked() {
	j.alarm.Stop()
	j.alarm = nil
	j.outbox.Close()
}
