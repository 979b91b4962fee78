package cronspec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// field describes one position of a schedule.
type field struct {
	name      string
	low, high int
	// names are those of the values from low on. Three letters or more stand for one.
	names []string
	// highIsLow is set for the week, in which both 0 and 7 are Sunday.
	highIsLow bool
}

var (
	fields = [...]field{
		{name: "second", high: 59},
		{name: "minute", high: 59},
		{name: "hour", high: 23},
		{name: "day of month", low: 1, high: 31},
		{name: "month", low: 1, high: 12, names: strings.Fields("january february march april may june july august september october november december")},
		{name: "day of week", high: 7, highIsLow: true, names: strings.Fields("sunday monday tuesday wednesday thursday friday saturday")},
	}
	quartz = regexp.MustCompile(`^(?i:LW?|L-\d+|\d+[LW]|[a-z]{3}L|\w+#\d+)$`)
)

// values is what one field of a schedule allows.
type values struct {
	bits uint64
	// wildcard says that the field begins with a star, or has a bare one in its list.
	wildcard bool
	// unrestricted says that the list has a star whose step, if any, is 1.
	unrestricted bool
	// maxStep is the largest number after a slash.
	maxStep int
}

func (v values) has(value int) bool { return v.bits&(1<<value) != 0 }

// parse reads a list such as "1,5-7,*/15".
func (f field) parse(text string) (values, error) {
	var parsed values
	items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
	if len(items) == 0 {
		return parsed, errors.New("the list is empty; write * for every value")
	}
	for _, item := range items {
		if quartz.MatchString(item) {
			return parsed, fmt.Errorf("%.60q is Quartz's, whose L, W and # cron lacks; list the days that it may be, and let the function check the date", item)
		}
		span, stepText, stepped := strings.Cut(item, "/")
		step := 1
		if stepped {
			var err error
			step, err = strconv.Atoi(stepText)
			if err != nil || step < 1 {
				return parsed, fmt.Errorf("the step in %.60q must be a number of at least 1", item)
			}
		}
		from, to, err := f.parseSpan(span, stepped)
		if err != nil {
			return parsed, err
		}
		for value := from; value <= to; value++ {
			if (value-from)%step == 0 {
				parsed.bits |= 1 << value
			}
		}
		parsed.maxStep = max(parsed.maxStep, step)
		parsed.unrestricted = parsed.unrestricted || isStar(span) && step == 1
	}
	parsed.wildcard = parsed.unrestricted || strings.HasPrefix(text, "*")
	if f.highIsLow && parsed.has(f.high) {
		parsed.bits |= 1 << f.low
	}
	return parsed, nil
}

// size is how many different values the field has.
func (f field) size() int {
	if f.highIsLow {
		return f.high - f.low
	}
	return f.high - f.low + 1
}

// isStar reports whether the span is "*" or "?". That includes a range such as "*-5", whose end stock Fission ignores.
func isStar(span string) bool {
	from, _, _ := strings.Cut(span, "-")
	return from == "*" || from == "?"
}

// parseSpan reads a star, a range or one value. One value with a step, as in "5/15", runs to the field's end.
func (f field) parseSpan(text string, stepped bool) (from, to int, err error) {
	end := f.high
	if f.highIsLow {
		end--
	}
	if isStar(text) {
		return f.low, end, nil
	}
	fromText, toText, ranged := strings.Cut(text, "-")
	from, err = f.parseValue(fromText)
	switch {
	case err != nil:
		return 0, 0, err
	case !ranged && stepped:
		return from, max(from, end), nil
	case !ranged:
		return from, from, nil
	}

	to, err = f.parseValue(toText)
	switch {
	case err != nil || from <= to:
		return from, to, err
	case f.highIsLow && from == f.high:
		return f.low, to, nil
	case f.highIsLow && to == f.low:
		return from, f.high, nil
	default:
		return 0, 0, fmt.Errorf("%.60q runs backwards; write %d-%d,%d-%d", text, from, f.high, f.low, to)
	}
}

func (f field) parseValue(text string) (int, error) {
	named := slices.IndexFunc(f.names, func(name string) bool { return len(text) >= 3 && strings.HasPrefix(name, strings.ToLower(text)) })
	if named >= 0 {
		return f.low + named, nil
	}
	value, err := strconv.Atoi(text)
	switch {
	case err != nil && f.names != nil:
		return 0, fmt.Errorf("%.60q is no number or name; write one from %d to %d, or one such as %.3s", text, f.low, f.high, f.names[1])
	case err != nil:
		return 0, fmt.Errorf("%.60q is no number; write one from %d to %d", text, f.low, f.high)
	case value < f.low || value > f.high:
		return 0, fmt.Errorf("%d is not from %d to %d", value, f.low, f.high)
	default:
		return value, nil
	}
}
