// Package cronspec reads the schedules of TimeTriggers.
package cronspec

import (
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // For CRON_TZ, since the image has no zone files.

	"github.com/robfig/cron/v3"
)

const longestCron = 1024

// Parse returns the schedule of a trigger that was created at that time.
func Parse(spec string, created time.Time) (schedule cron.Schedule, err error) {
	if len(spec) > longestCron {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", longestCron)
	}
	defer func() {
		// The parser panics at a time zone that nothing follows.
		if recover() != nil {
			schedule, err = nil, errors.New("it is malformed; a time zone must be followed by a space and a schedule")
		}
	}()
	schedule, err = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor).Parse(spec)
	if err != nil {
		return nil, err
	}

	switch parsed := schedule.(type) {
	case cron.ConstantDelaySchedule:
		return interval{origin: created, length: parsed.Delay}, nil
	case *cron.SpecSchedule:
		// With a field such as ",", Next would try each second of five years.
		if min(parsed.Second, parsed.Minute, parsed.Hour, parsed.Dom, parsed.Month, parsed.Dow) == 0 {
			return nil, errors.New("one of its fields is an empty list")
		}
	}
	if schedule.Next(time.Now()).IsZero() {
		return nil, errors.New("it names no time in the next five years")
	}
	return schedule, nil
}

// interval is "@every", counted from the trigger's creation. Counted from the start of the process, it would
// begin anew at each restart, and might never end.
type interval struct {
	origin time.Time
	length time.Duration
}

func (i interval) Next(after time.Time) time.Time {
	return i.origin.Add(max(after.Sub(i.origin), 0).Truncate(i.length)).Add(i.length)
}
