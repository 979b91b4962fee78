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

	// maxLateness is how late a tick may still be sent.
	maxLateness = time.Hour
	// saveDelay is how long the end of a call waits to be written, so that one write records many calls.
	saveDelay = 2 * time.Second
)

// job fires one trigger that is in force, and lasts through its edits. It has no goroutine between ticks. The
// scheduler's lock guards it.
type job struct {
	scheduler *scheduler
	name, key string
	outbox    *delivery.Outbox

	cron     string
	schedule cronspec.Schedule
	progress
	// recorded says that the stored checkpoint knows the trigger.
	recorded bool
	// timer wakes the job for its next tick. It is nil once the job has stopped.
	timer *time.Timer
}

// next returns the first tick after a time in Unix seconds.
func (j *job) next(after int64) time.Time { return j.schedule.Next(time.Unix(after, 0)) }

// firstTick returns the first tick that is later than after and no later than until, if there is one.
func (j *job) firstTick(after, until int64) (tick time.Time, found bool) {
	tick = j.next(after)
	return tick, !tick.IsZero() && tick.Unix() <= until
}

func formatTick(tick time.Time) string { return tick.UTC().Format(time.RFC3339) }

// describe names the ticks from first up to until, for a message.
func (j *job) describe(first time.Time, until int64) string {
	if _, more := j.firstTick(first.Unix(), until); more {
		return fmt.Sprintf("the ticks from %s to %s", formatTick(first), formatTick(time.Unix(until, 0)))
	}
	return "the tick at " + formatTick(first)
}

// startFreshLocked starts a trigger that the checkpoint does not know.
//
// A trigger with no status and no edit that was created within the hour is simply new, and its ticks count from its
// creation. Any other may have been fired until now by another program, such as stock Fission's timer before a
// migration, so its ticks count from now.
func (j *job) startFreshLocked(trigger *fv1.TimeTrigger, now time.Time) {
	created := trigger.CreationTimestamp.Time
	unseen := len(trigger.Status.Conditions) == 0
	if unseen && trigger.Generation <= 1 && now.Sub(created) < maxLateness {
		j.markDone(created.Unix())
		return
	}
	if first, found := j.firstTick(created.Unix(), now.Unix()); found && unseen {
		j.skipLocked(first, reasonUnknown, j.describe(first, now.Unix())+" may have been skipped: no timer has a record of the trigger")
	}
	j.markDone(now.Unix())
}

// resumeLocked takes over from the replica that saved the progress. The ticks that it had reserved and not finished are
// reported, and never sent.
func (j *job) resumeLocked(saved savedProgress, now time.Time) {
	j.inheritSkipLocked(saved.skip)
	until := saved.reserved()
	if until > now.Add(maxLateness).Unix() {
		// The clock was wrong when this was written, and the trigger would be silent until then.
		j.markDone(now.Unix())
		return
	}
	cause := "the timer stopped before it could record the outcome"
	if saved.Cron != checksum(j.cron) {
		// Nothing says when the edit was made, so these ticks may never have been due.
		until = max(until, now.Unix())
		cause = "the schedule was edited while no timer led"
	}
	if first, found := j.firstTick(max(saved.Done, j.done), until); found {
		j.skipLocked(first, reasonUnknown, fmt.Sprintf("%s may have been skipped: %s", j.describe(first, until), cause))
	}
	j.markDone(until)
}

// rescheduleLocked applies an edit of the schedule. A tick of the old schedule that is due or waits is still sent.
func (j *job) rescheduleLocked(cron string, schedule cronspec.Schedule, now time.Time) {
	j.queueDueLocked(now)
	j.cron, j.schedule = cron, schedule
	j.since = j.seen
	j.frequent = false
}

// runLocked queues what is due, and sets the timer for the next tick.
func (j *job) runLocked() {
	j.queueDueLocked(time.Now())
	// A timer counts elapsed time, so the job also wakes now and then to see whether the wall clock has been set.
	wait := maxLateness / 4
	if tick := j.next(j.seen); !tick.IsZero() {
		wait = min(wait, time.Until(tick))
	}
	if j.timer != nil {
		j.timer.Reset(wait)
		return
	}
	j.timer = time.AfterFunc(wait, func() {
		j.scheduler.tenant.Do(func() {
			j.scheduler.mu.Lock()
			defer j.scheduler.mu.Unlock()
			if j.timer != nil {
				j.runLocked()
			}
		})
	})
}

// queueDueLocked queues the latest tick that is due, and reports the earlier ones as skipped, so that no burst of calls
// follows an outage.
func (j *job) queueDueLocked(now time.Time) {
	from, until := j.seen, now.Unix()
	j.seen = max(j.seen, until)
	first, due := j.firstTick(from, until)
	if !due {
		return
	}
	var previous, latest time.Time
	oldest := max(from, now.Add(-maxLateness).Unix())
	for tick := j.next(oldest); !tick.IsZero() && tick.Unix() <= until; tick = j.next(tick.Unix()) {
		previous, latest = latest, tick
	}

	if latest.IsZero() {
		j.skipLocked(first, reasonTooLate, fmt.Sprintf("skipped %s: no timer served the namespace within an hour", j.describe(first, oldest)))
		j.markDone(oldest)
		j.scheduler.writer.SaveWithin(saveDelay)
		return
	}
	if !first.Equal(latest) {
		j.skipLocked(first, reasonSuperseded, fmt.Sprintf("skipped %s: no timer served the namespace, and only the latest tick runs late",
			j.describe(first, max(previous.Unix(), oldest))))
	}
	if j.outbox.Replace(j.message(latest)) {
		waited := time.Unix(j.queued, 0)
		j.skipLocked(waited, reasonSuperseded, fmt.Sprintf("skipped the tick at %s: the next fell due while it waited for an earlier call", formatTick(waited)))
	}
	j.queued = latest.Unix()
}

// message returns the call for one tick, which reserves the tick before each attempt.
func (j *job) message(tick time.Time) delivery.Message {
	return delivery.Message{
		Deadline:      tick.Add(maxLateness),
		BeforeAttempt: func(ctx context.Context) error { return j.reserve(ctx, tick.Unix()) },
		NotSent:       func() { j.release(0) },
		Render: func() (http.Header, []byte) {
			return http.Header{nameHeader: {j.name}, tickHeader: {formatTick(tick)}}, nil
		},
		Superseded: func() { j.skipTick(tick, reasonSuperseded, "the next fell due before it could be delivered") },
		Done: func(undelivered error) {
			if undelivered != nil {
				j.skipTick(tick, delivery.ReasonDeliveryFailed, undelivered.Error())
				return
			}
			j.release(tick.Unix())
		},
	}
}

// skipTick gives up a tick that was queued. It notes the skip before it marks the tick done, so that no checkpoint has
// the one without the other.
func (j *job) skipTick(tick time.Time, reason, cause string) {
	j.scheduler.mu.Lock()
	j.skipLocked(tick, reason, fmt.Sprintf("skipped the tick at %s: %s", formatTick(tick), cause))
	j.scheduler.mu.Unlock()
	j.release(tick.Unix())
}

// reserve returns once the stored checkpoint reserves the tick for this replica.
func (j *job) reserve(ctx context.Context, tick int64) error {
	for {
		saved, err := j.tryReserve(ctx, tick)
		if saved == nil {
			return err
		}
		select {
		case <-saved:
		case <-ctx.Done():
		}
	}
}

// tryReserve returns neither a channel nor an error if the tick is reserved. If that needs another write of the
// checkpoint, it asks for one, and returns a channel that the write closes.
func (j *job) tryReserve(ctx context.Context, tick int64) (saved <-chan struct{}, err error) {
	j.scheduler.mu.Lock()
	defer j.scheduler.mu.Unlock()
	j.sending = 0
	if ctx.Err() != nil {
		return nil, errors.New("the checkpoint could not be written within an hour")
	}
	if tick <= j.done {
		return nil, errors.New("another replica of the timer has claimed it")
	}
	j.sending = tick
	_, j.frequent = j.firstTick(tick, tick+int64(reserveAhead.Seconds()))
	if tick <= j.confirmed {
		return nil, nil
	}
	j.scheduler.writer.Save()
	return j.scheduler.saved, nil
}

// release ends the reservation, and marks the ticks up to doneUntil as done. With 0 it marks none.
func (j *job) release(doneUntil int64) {
	j.scheduler.mu.Lock()
	defer j.scheduler.mu.Unlock()
	j.sending = 0
	j.markDone(doneUntil)
	if !j.frequent {
		j.scheduler.writer.SaveWithin(saveDelay)
	}
}

func (j *job) stopLocked() {
	j.timer.Stop()
	j.timer = nil
	j.outbox.Close()
}
