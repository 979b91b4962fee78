// Package cronspec reads the schedules of TimeTriggers as Vixie cron does, with stock Fission's additions: a field
// for seconds, "?" and "@every". Where the two differ over a field, stock Fission's meaning holds. The timer, the
// webhook and the console all use it, so that they agree.
//
// It uses no library. robfig/cron, which stock Fission uses, and its fork netresearch/go-cron both skip and repeat
// ticks on days when clocks change.
package cronspec

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // For CRON_TZ, since the image has no zone files.
	"unicode"
)

const (
	maxLength      = 1024
	quotes         = "\"'`\u2018\u2019\u201c\u201d"
	fiveFieldsHint = "write five fields (minute, hour, day of month, month, day of week), such as */5 * * * *, or one like @every 1h"
)

var (
	macros = map[string]string{
		"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
		"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
	}
	zonePrefix = regexp.MustCompile(`^(?i:(?:CRON_)?TZ=)`)
	year       = regexp.MustCompile(`^\d{4}\b`)
)

// Schedule is a series of ticks, each on a whole second.
type Schedule interface {
	// Next returns the first tick that is later than after, or the zero time if there is none. A schedule that
	// names no zone is read in that of after.
	Next(after time.Time) time.Time
	// validate says why the schedule cannot be what its author meant, or is nil.
	validate() error
}

// Check validates a schedule that is being written. It refuses what [Parse] does, and also the mistakes to which stock
// Fission gives a meaning that nobody wants. A trigger that is stored already still runs with that meaning.
func Check(spec string) error {
	schedule, err := Parse(spec, time.Time{})
	if err != nil {
		return err
	}
	return schedule.validate()
}

// Parse returns the schedule of a trigger that was created at that time. An error is for the schedule's author,
// and names the field and the fix.
func Parse(spec string, created time.Time) (Schedule, error) {
	if len(spec) > maxLength {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", maxLength)
	}
	words := split(spec)
	if len(words) == 0 {
		return nil, errors.New("it is empty; " + fiveFieldsHint)
	}

	var zone *time.Location
	if prefix := zonePrefix.FindString(words[0]); prefix != "" {
		if len(words) == 1 {
			return nil, errors.New("a time zone must be followed by a schedule, as in CRON_TZ=Europe/Paris 0 3 * * *")
		}
		name := strings.Trim(words[0][len(prefix):], quotes)
		loaded, err := time.LoadLocation(name)
		if err != nil {
			return nil, fmt.Errorf("time zone: %.60q is unknown; write a name such as Europe/Paris or UTC, with its capitals", name)
		}
		zone = loaded
		words = words[1:]
	}

	switch first := strings.ToLower(words[0]); {
	case first == "@every":
		return parseInterval(words[1:], created)
	case first == "@reboot":
		return nil, errors.New("@reboot has no meaning for a function; " + fiveFieldsHint)
	case macros[first] != "" && len(words) > 1:
		return nil, trailingError(words[1:])
	case macros[first] != "":
		words = strings.Fields(macros[first])
	case strings.HasPrefix(first, "@"):
		return nil, fmt.Errorf("%.60q is unknown; write @hourly, @daily, @weekly, @monthly, @yearly, or one like @every 1h", words[0])
	}
	return parseFields(words, zone)
}

// split returns the words of a schedule, without what comes along when one is pasted: quotes around it, invisible
// characters, and a typesetter's dashes.
func split(spec string) []string {
	spec = strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.Is(unicode.Dash, r):
			return '-'
		default:
			return r
		}
	}, spec)
	return strings.Fields(strings.TrimFunc(spec, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(quotes, r) }))
}

// parseFields parses five fields, or six with seconds first.
func parseFields(words []string, zone *time.Location) (Schedule, error) {
	if len(words) < 5 {
		return nil, fmt.Errorf("it has %d of 5 fields; %s", len(words), fiveFieldsHint)
	}
	five, errFive := newCalendar(append([]string{"0"}, words[:5]...), zone)
	if len(words) == 5 {
		return five, errFive
	}

	// The sixth word is the day of the week, or else the beginning of a crontab line's command.
	six, errSix := newCalendar(words[:6], zone)
	switch {
	case errSix == nil && len(words) == 6:
		return six, nil
	case errSix == nil:
		return nil, trailingError(words[6:])
	case errFive == nil && !resemblesWeekday(words[5]):
		return nil, trailingError(words[5:])
	default:
		return nil, fmt.Errorf("%w (of six fields, the first is the second)", errSix)
	}
}

func resemblesWeekday(word string) bool {
	begins := strings.ToLower(word[:min(len(word), 2)])
	return !year.MatchString(word) && (strings.ContainsAny(word[:1], "0123456789*?") || strings.Contains(" su mo tu we th fr sa l ", " "+begins+" "))
}

func trailingError(words []string) error {
	advice := "remove it, since a trigger calls its function and takes no command or comment"
	if year.MatchString(words[0]) || words[0] == "*" {
		advice = "remove it, since there is no field for the year"
	} else if zonePrefix.MatchString(words[0]) {
		advice = "the time zone goes first"
	}
	return fmt.Errorf("%.60q follows the schedule; %s", strings.Join(words, " "), advice)
}
