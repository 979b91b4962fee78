package cronspec

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// interval is "@every", counted from the trigger's creation. Counted from the start of the process, it would
// begin anew at each restart, and might never end.
type interval struct {
	origin time.Time
	length time.Duration
	// negative is set if the length was written with a minus.
	negative bool
}

// parseInterval parses the words after "@every". As in stock Fission, the length is cut to whole seconds, and is at
// least one.
func parseInterval(words []string, created time.Time) (Schedule, error) {
	text := strings.Join(words, " ")
	length, err := time.ParseDuration(text)
	if err != nil {
		return nil, fmt.Errorf("@every needs one length of time, such as 90s or 1h30m (a day is 24h), not %.60q", text)
	}
	return interval{origin: created.Truncate(time.Second), length: max(length.Truncate(time.Second), time.Second), negative: length < 0}, nil
}

func (i interval) validate() error {
	if i.negative {
		return errors.New("@every needs a length of time that is not negative; remove the minus")
	}
	return nil
}

func (i interval) Next(after time.Time) time.Time {
	return i.origin.Add(max(after.Sub(i.origin), 0).Truncate(i.length)).Add(i.length)
}
