package cronspec

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"
	"time"
)

// searchYears covers the rarest schedule: 29 February, which can be 8 years apart.
const searchYears = 9

// calendar is a schedule of fields, which are compared with the wall clock of a zone.
type calendar struct {
	second, minute, hour, day, month, weekday values
	// zone is nil if the schedule names none.
	zone *time.Location
}

// newCalendar parses six fields, of which the first is the second.
func newCalendar(words []string, zone *time.Location) (Schedule, error) {
	c := &calendar{zone: zone}
	for i, into := range []*values{&c.second, &c.minute, &c.hour, &c.day, &c.month, &c.weekday} {
		parsed, err := fields[i].parse(words[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", fields[i].name, err)
		}
		*into = parsed
	}
	if err := c.checkDayExists(); err != nil {
		return nil, err
	}
	return c, nil
}

// validate refuses a step such as that of "*/90" for the minute, which fires each hour and not each 90 minutes.
func (c *calendar) validate() error {
	for i, parsed := range []values{c.second, c.minute, c.hour, c.day, c.month, c.weekday} {
		if f := fields[i]; parsed.maxStep > f.size() {
			return fmt.Errorf("%s: a step counts within the field, so it can be at most %d and not %d; write a longer interval like @every 90m",
				f.name, f.size(), parsed.maxStep)
		}
	}
	return nil
}

// checkDayExists refuses a schedule such as 30 February.
func (c *calendar) checkDayExists() error {
	if c.eitherDay() {
		return nil
	}
	const leapYear = 2000
	firstDay := bits.TrailingZeros64(c.day.bits)
	var tooShort []string
	for month := time.January; month <= time.December; month++ {
		if !c.month.has(int(month)) {
			continue
		}
		if time.Date(leapYear, month, firstDay, 0, 0, 0, 0, time.UTC).Month() == month {
			return nil
		}
		tooShort = append(tooShort, month.String())
	}
	return fmt.Errorf("day of month: %s has no day %d; choose an earlier day or another month", strings.Join(tooShort, " or "), firstDay)
}

// eitherDay reports whether a day need match only one of the two day fields. As in stock Fission, and unlike in
// Vixie cron, "*/2" restricts a field.
func (c *calendar) eitherDay() bool { return !c.day.unrestricted && !c.weekday.unrestricted }

// fixedTime reports whether the schedule names times of the day, rather than recurring, as each hour does.
func (c *calendar) fixedTime() bool {
	return !c.minute.wildcard && !c.hour.wildcard && bits.OnesCount64(c.hour.bits) < 24
}

// Next implements [Schedule]. The hard part is the days on which clocks change.
//
// Take "30 2 * * *" in Paris. In March the clock jumps from 02:00 to 03:00, so 02:30 does not exist, and the tick must
// fire at the jump. In October it jumps from 03:00 back to 02:00, so 02:30 comes twice, and the tick must fire once. A
// recurring schedule such as "30 * * * *" instead takes the clock as it reads, and fires for both.
//
// So the search goes through the zone's periods, one at a time. Within a period the offset from UTC is constant, and
// each reading of the wall clock is exactly one instant. For a fixed time, the search of a new period begins at the
// reading that the clock had before the jump. If the clock went forward, that finds the times in the gap. If it went
// back, that passes over the times that have fired already.
func (c *calendar) Next(after time.Time) time.Time {
	zone := cmp.Or(c.zone, after.Location())
	horizon := after.AddDate(searchYears, 0, 0)
	for from := after.Truncate(time.Second).Add(time.Second).In(zone); from.Before(horizon); {
		start, end := from.ZoneBounds()
		if end.IsZero() {
			end = horizon
		} else if !end.After(from) {
			// Where a zone's changes come from a rule, ZoneBounds ends a leap year one day early.
			end = end.Add(24 * time.Hour)
		}

		wall := from.UTC().Add(offsetAt(from))
		if c.fixedTime() && !start.IsZero() {
			beforeJump := start.UTC().Add(offsetAt(start.Add(-time.Second)))
			if from.Equal(start) || beforeJump.After(wall) {
				wall = beforeJump
			}
		}
		if match, found := c.firstMatch(wall, end.UTC().Add(offsetAt(from))); found {
			// A match in the gap would lie before the period's start, and is moved there.
			inGap := max(from.Sub(match.Add(-offsetAt(from))), 0)
			return match.Add(inGap - offsetAt(from)).In(after.Location())
		}
		from = end.In(zone)
	}
	return time.Time{}
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// firstMatch searches the readings of a wall clock, given as times in UTC, from wall up to but not including end.
func (c *calendar) firstMatch(wall, end time.Time) (match time.Time, found bool) {
	for wall.Before(end) {
		var unit time.Duration
		switch {
		case !c.matchesDate(wall):
			unit = 24 * time.Hour
		case !c.hour.has(wall.Hour()):
			unit = time.Hour
		case !c.minute.has(wall.Minute()):
			unit = time.Minute
		case !c.second.has(wall.Second()):
			unit = time.Second
		default:
			return wall, true
		}
		wall = wall.Truncate(unit).Add(unit)
	}
	return time.Time{}, false
}

func (c *calendar) matchesDate(wall time.Time) bool {
	_, month, day := wall.Date()
	byDay, byWeekday := c.day.has(day), c.weekday.has(int(wall.Weekday()))
	return c.month.has(int(month)) && (byDay && byWeekday || c.eitherDay() && (byDay || byWeekday))
}
