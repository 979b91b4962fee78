package cronspec

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/stretchr/testify/require"
)

// drawn is a random field: its text, and a bit for each value that the text stands for.
type drawn struct {
	text   string
	values uint64
}

func (d drawn) has(value int) bool { return d.values&(1<<value) != 0 }
func (d drawn) star() bool         { return d.text[0] == '*' }

// draw makes a star, a star with a step, or a list. The list's items begin at one of the likely values.
func draw(random *rand.Rand, low, high int, likely ...int) (d drawn) {
	add := func(from, to, step int) {
		for value := from; value <= to; value += step {
			d.values |= 1 << value
		}
	}
	switch step := 2 + random.IntN(4); random.IntN(6) {
	case 0, 1:
		d.text = "*"
		add(low, high, 1)
	case 2:
		d.text = fmt.Sprint("*/", step)
		add(low, high, step)
	default:
		var items []string
		for range 1 + random.IntN(2) {
			from := likely[random.IntN(len(likely))]
			to := min(from+random.IntN(5), high)
			switch random.IntN(3) {
			case 0:
				items = append(items, fmt.Sprintf("%d-%d/%d", from, to, step))
				add(from, to, step)
			case 1:
				items = append(items, fmt.Sprintf("%d-%d", from, to))
				add(from, to, 1)
			default:
				items = append(items, strconv.Itoa(from))
				add(from, from, 1)
			}
		}
		d.text = strings.Join(items, ",")
	}
	return d
}

// TestTicksAreThoseOfAClockWatcher compares with a daemon that wakes each minute and looks at the wall clock, as
// Vixie cron does. It runs a fixed-time schedule for each minute that the clock has newly reached or passed.
func TestTicksAreThoseOfAClockWatcher(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	zones := strings.Fields(`Europe/Paris Europe/Dublin America/New_York America/Santiago America/Havana America/St_Johns
		America/Nuuk Asia/Beirut Africa/Cairo Australia/Lord_Howe Pacific/Chatham Antarctica/Troll`)
	for range 400 {
		zone, err := time.LoadLocation(zones[random.IntN(len(zones))])
		require.NoError(t, err)
		_, change := time.Date(2027+random.IntN(30), time.Month(2+6*random.IntN(2)), 1, 0, 0, 0, 0, zone).ZoneBounds()
		begin, end := change.Add(-26*time.Hour), change.Add(26*time.Hour)
		minute, hour := draw(random, 0, 59, 0, 15, 30, 45, 59), draw(random, 0, 23, 0, 1, 2, 3, 23)
		day, weekday := draw(random, 1, 31, begin.Day(), change.Day()), draw(random, 0, 7, 0, 4, 5, 6, 7)
		spec := fmt.Sprintf("CRON_TZ=%s %s %s %s * %s", zone, minute.text, hour.text, day.text, weekday.text)

		matches := func(wall time.Time) bool {
			if !minute.has(wall.Minute()) || !hour.has(wall.Hour()) {
				return false
			}
			byDay, byWeekday := day.has(wall.Day()), weekday.has(int(wall.Weekday())) || wall.Weekday() == time.Sunday && weekday.has(7)
			either := day.text != "*" && weekday.text != "*"
			return byDay && byWeekday || either && (byDay || byWeekday)
		}
		// Each look at a zone is slow, so this makes only one.
		wallAt := func(at time.Time) time.Time {
			_, offset := at.Zone()
			return at.UTC().Add(time.Duration(offset) * time.Second)
		}
		var want []time.Time
		reached := wallAt(begin)
		for at := begin.Add(time.Minute); at.Before(end); at = at.Add(time.Minute) {
			wall := wallAt(at)
			runs := false
			for reached.Before(wall) {
				reached = reached.Add(time.Minute)
				runs = runs || matches(reached)
			}
			if minute.star() || hour.star() {
				runs = matches(wall)
			}
			if runs {
				want = append(want, at)
			}
		}

		schedule, err := Parse(spec, begin)
		require.NoError(t, err, spec)
		// From each tick, and from moments near the change, since a timer can start at any.
		starts := append([]time.Time{begin}, want[:min(len(want), 200)]...)
		for range 20 {
			starts = append(starts, change.Add(time.Duration(random.Int64N(int64(6*time.Hour)))-3*time.Hour))
		}
		for _, after := range starts {
			got := schedule.Next(after)
			index := slices.IndexFunc(want, after.Before)
			if index < 0 && got.Before(end) || index >= 0 && !got.Equal(want[index]) {
				require.Fail(t, "wrong tick", "%s after %s: got %s, of %s", spec, after, got, want)
			}
		}
	}
}

// TestStockSchedulesKeepTheirMeaning compares with the parser of stock Fission and its CLI, in a zone whose clocks
// never change.
func TestStockSchedulesKeepTheirMeaning(t *testing.T) {
	stock := cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)
	specs := []string{
		"@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly", "TZ= 0 3 * * *", "TZ=Local 0 3 * * *",
		"5/15 +3 ? * 1,,2,", "*/90 * * * *", "0 0 1,* * mon", "0 0 */1 * mon", "0 0 ?/2 * mon", "0 0 * * 1/1", "? ? 3 1 feb/3 SAT",
		"*-5 * * * *", "?-5/7 *-2-x * * *", "0 0 *-5 * mon", "0 0 *-5/2 * mon", "0 0 30 2 */2", "0 0 */2,* * mon",
	}
	random := rand.New(rand.NewPCG(3, 4))
	for len(specs) < 400 {
		day, weekday := draw(random, 1, 31, 1, 13, 28), draw(random, 0, 6, 0, 1, 5, 6)
		specs = append(specs, strings.Join([]string{
			"CRON_TZ=Asia/Kolkata", draw(random, 0, 59, 0, 59).text, draw(random, 0, 59, 0, 7, 59).text, draw(random, 0, 23, 0, 9, 23).text,
			day.text, draw(random, 1, 12, 1, 2, 12).text, weekday.text,
		}, " "))
	}
	for _, spec := range specs {
		want, err := stock.Parse(spec)
		require.NoError(t, err, spec)
		got, err := Parse(spec, time.Now())
		require.NoError(t, err, spec)
		for range 10 {
			after := time.Unix(1_800_000_000+random.Int64N(200_000_000), random.Int64N(1e9)).UTC()
			require.Equal(t, want.Next(after), got.Next(after), "%s after %s", spec, after)
		}
	}
}

func FuzzAnAcceptedScheduleMovesOn(f *testing.F) {
	for _, seed := range []string{"0 3 * * 5-7", "TZ=America/Havana @daily", "@every 1s", `"`, "*/9223372036854775807 1/9223372036854775807 * * *"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		now := time.Now()
		if schedule, err := Parse(spec, now); err == nil {
			require.True(t, schedule.Next(now).After(now))
		}
	})
}
