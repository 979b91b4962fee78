package cronspec

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ticks returns the first ticks after a time, all in UTC and written as "2030-01-15 12:00:00".
func ticks(t *testing.T, spec, after string, count int) []string {
	t.Helper()
	at, err := time.Parse(time.DateTime, after)
	require.NoError(t, err)
	schedule, err := Parse(spec, at.Add(-time.Hour-3*time.Second))
	if !assert.NoError(t, err, spec) {
		return nil
	}
	var found []string
	for range count {
		at = schedule.Next(at)
		found = append(found, at.UTC().Format(time.DateTime))
	}
	return found
}

// tuesday is a Tuesday.
const tuesday = "2030-01-15 12:00:00"

func TestNextTick(t *testing.T) {
	for spec, want := range map[string]string{
		"0 1 * * *":                    "2030-01-16 01:00:00",
		"0 1 * * * *":                  "2030-01-15 12:01:00",
		"*/15 * * * * *":               "2030-01-15 12:00:15",
		"@monthly":                     "2030-02-01 00:00:00",
		"0 0 29 2 *":                   "2032-02-29 00:00:00",
		"0 0 29 2 */7":                 "2030-02-03 00:00:00",
		"0 0 30 2 mon":                 "2030-02-04 00:00:00",
		"CRON_TZ=Asia/Tokyo 0 1 * * *": "2030-01-15 16:00:00",
		"@every 10s":                   "2030-01-15 12:00:07",
		"@every 2h":                    "2030-01-15 12:59:57",
		"@every 0s":                    "2030-01-15 12:00:01",
		"@every -5m":                   "2030-01-15 12:00:01",
		"@every 1ms":                   "2030-01-15 12:00:01",
	} {
		assert.Equal(t, []string{want}, ticks(t, spec, tuesday, 1), spec)
	}
	assert.Equal(t, []string{"2104-02-29 00:00:00"}, ticks(t, "CRON_TZ=Europe/London 0 0 29 2 *", "2096-03-01 00:00:00", 1))
	now := time.Now()
	assert.Equal(t, now.Add(time.Minute), interval{origin: now, length: time.Minute}.Next(now.Add(-time.Hour)), "a clock that lags")
}

func TestTheDaysWhenClocksChange(t *testing.T) {
	for _, c := range []struct {
		spec, after string
		want        []string
	}{
		{"CRON_TZ=Europe/Paris 30 2 * * *", "2027-03-27 12:00:00", []string{"2027-03-28 01:00:00", "2027-03-29 00:30:00"}},
		{"CRON_TZ=Europe/Paris 30 2 * * *", "2027-10-30 12:00:00", []string{"2027-10-31 00:30:00", "2027-11-01 01:30:00"}},
		// As for a timer that starts within the repeated hour.
		{"CRON_TZ=Europe/Paris 30 2 * * *", "2027-10-31 01:10:00", []string{"2027-11-01 01:30:00"}},
		{"CRON_TZ=Europe/Paris 0 2,3 * * *", "2027-03-27 12:00:00", []string{"2027-03-28 01:00:00", "2027-03-29 00:00:00"}},
		{"CRON_TZ=Europe/Paris 30 * * * *", "2027-03-28 00:00:00", []string{"2027-03-28 00:30:00", "2027-03-28 01:30:00"}},
		{"CRON_TZ=Europe/Paris 30 * * * *", "2027-10-31 00:00:00", []string{"2027-10-31 00:30:00", "2027-10-31 01:30:00"}},
		{"CRON_TZ=Europe/Paris 30 0-23 * * *", "2027-10-31 00:00:00", []string{"2027-10-31 00:30:00", "2027-10-31 01:30:00"}},
		{"CRON_TZ=Australia/Lord_Howe 15 2 * * *", "2027-10-02 00:00:00", []string{"2027-10-02 15:30:00", "2027-10-03 15:15:00"}},
		{"CRON_TZ=Australia/Lord_Howe 45 1 * * *", "2027-04-03 00:00:00", []string{"2027-04-03 14:45:00", "2027-04-04 15:15:00"}},
		{"CRON_TZ=America/Santiago @daily", "2027-09-04 12:00:00", []string{"2027-09-05 04:00:00", "2027-09-06 03:00:00"}},
		{"CRON_TZ=America/Santiago 30 23 * * sat", "2027-04-03 12:00:00", []string{"2027-04-04 02:30:00", "2027-04-11 03:30:00"}},
		{"CRON_TZ=Europe/Paris 0 12 * * *", "2040-12-30 12:00:00", []string{"2040-12-31 11:00:00", "2041-01-01 11:00:00"}},
	} {
		assert.Equal(t, c.want, ticks(t, c.spec, c.after, len(c.want)), c.spec)
	}
}

func TestCronIsReadAsCrontabsUsersWriteIt(t *testing.T) {
	for plain, spellings := range map[string][]string{
		"0 3 * * 0":       {"0 3 * * 7", "0 3 * * SUN", "0 3 * * Sunday", "0 3 * * sun-sun", "0 3 * * 7-7", "0 3 * * 0,7", "00 03 ? * 07"},
		"0 3 * * 0,5,6":   {"0 3 * * 5-7", "0 3 * * fri-sun", "0 3 * * Fri-SUN", "0 3 * * 5-0", "0 3 * * friday-sunday", "0 3 * * 5\u20137"},
		"0 3 * * 0,1,2":   {"0 3 * * 7-2", "0 3 * * sun-tues"},
		"0 3 * * 1,3,5":   {"0 3 * * 1/2", "0 3 * * mon-fri/2"},
		"0 3 * * 0,1,3,5": {"0 3 * * 1-7/2"},
		"0 3 1 1,9 *":     {"0 3 1 JAN,sep *", "0 3 1 January,Sept *"},
		"0 3 * * *": {
			"0\t3\t*\t*\t*", "  0   3 * * *  ", "0\u00a03\u00a0*\u202f* *", "0 3 * * *\r\n", "\ufeff0 3 * * *\u200b", "0 3 * * 0-7",
			`"0 3 * * *"`, "'0 3 * * *'\n", "`0 3 * * *`", "\u201c0 3 * * *\u201d", `"'0 3 * * *'"`,
		},
		"0 0 * * *":    {"@daily", "@DAILY", " @midnight\n", `"@daily"`},
		"0 15 * * *":   {"TZ=Asia/Tokyo @daily", "CRON_TZ=Asia/Tokyo\t0 0 * * *", "TZ=\"Asia/Tokyo\"\n0 0 * * *", " cron_tz=Asia/Tokyo 0 0 * * *"},
		"@every 1h30m": {"@every\t90m", "@Every  90m\n"},
	} {
		for _, spelling := range spellings {
			assert.Equal(t, ticks(t, plain, tuesday, 20), ticks(t, spelling, tuesday, 20), "%q", spelling)
		}
	}
}

func TestADayMatchesEitherFieldUnlessOneIsAPlainStar(t *testing.T) {
	for spec, want := range map[string]string{
		"0 0 17 * mon":     "01-17 01-21 01-28",
		"0 0 1-31/2 * mon": "01-17 01-19 01-21",
		"0 0 */2 * mon":    "01-17 01-19 01-21",
		"0 0 */1 * mon":    "01-21 01-28 02-04",
		"0 0 17 * */2":     "01-17 01-19 01-20",
	} {
		got := strings.Join(ticks(t, spec, tuesday, 3), " ")
		assert.Equal(t, want, strings.NewReplacer("2030-", "", " 00:00:00", "").Replace(got), spec)
	}
}

func TestNonsenseIsRefusedWithTheFieldAndTheFix(t *testing.T) {
	for spec, want := range map[string]string{
		"":                             "it is empty; write five fields",
		"* * *":                        "it has 3 of 5 fields; write five",
		"*/5 * * * * /usr/bin/backup":  `"/usr/bin/backup" follows the schedule; remove it`,
		"0 3 * * * root backup --all":  `"root backup --all" follows the schedule; remove it`,
		"0 3 * * mon backup":           `"backup" follows the schedule; remove it`,
		"0 3 * * * # nightly":          `"# nightly" follows the schedule; remove it`,
		"@daily backup":                `"backup" follows the schedule; remove it`,
		"0 0 3 * * ? 2030":             `"2030" follows the schedule; remove it, since there is no field for the year`,
		"0 3 * * * 2030":               "no field for the year",
		"0 0 25 * * *":                 "hour: 25 is not from 0 to 23 (of six fields, the first is the second)",
		"0 0 3 * * mom":                `day of week: "mom" is no number or name`,
		"@reboot":                      "@reboot has no meaning",
		"@sometimes":                   `"@sometimes" is unknown; write @hourly`,
		"@every":                       "@every needs one length of time",
		"@every 1d":                    "a day is 24h",
		"@every 5 m":                   "@every needs one length of time",
		"61 * * * *":                   "minute: 61 is not from 0 to 59",
		"0 24 * * *":                   "hour: 24 is not from 0 to 23",
		"0 0 0 * *":                    "day of month: 0 is not from 1 to 31",
		"0 0 * 13 *":                   "month: 13 is not from 1 to 12",
		"0 0 * * 8":                    "day of week: 8 is not from 0 to 7",
		"0 0 L * *":                    `day of month: "L" is Quartz's`,
		"0 0 15W * *":                  `day of month: "15W" is Quartz's`,
		"0 0 12 ? * FRI#3":             `day of week: "FRI#3" is Quartz's`,
		"0 0 12 ? * 6L":                `day of week: "6L" is Quartz's`,
		"*/0 * * * *":                  `minute: the step in "*/0" must be a number of at least 1`,
		"0 22-2 * * *":                 `hour: "22-2" runs backwards; write 22-23,0-2`,
		"0 0 * * sat-mon":              "write 6-7,0-1",
		"5-* * * * *":                  `minute: "*" is no number`,
		", * * * * *":                  "second: the list is empty",
		"0 0 30 2 *":                   "day of month: February has no day 30",
		"0 0 31 4,6 *":                 "day of month: April or June has no day 31",
		"TZ=":                          "time zone must be followed by a schedule",
		"CRON_TZ=UTC":                  "time zone must be followed by a schedule",
		"TZ=Nowhere/Land @daily":       `time zone: "Nowhere/Land" is unknown; write a name such as Europe/Paris`,
		"0 3 * * * CRON_TZ=Asia/Tokyo": "the time zone goes first",
		strings.Repeat("1,", 1000):     "limit of 1024 bytes",
	} {
		_, err := Parse(spec, time.Now())
		assert.ErrorContains(t, err, want, spec)
	}
}

func TestAMistakeIsRefusedWhenWrittenButStillRunsOnceStored(t *testing.T) {
	for spec, want := range map[string]string{
		"@every -5m":     "remove the minus",
		"*/90 * * * *":   "minute: a step counts within the field, so it can be at most 60 and not 90",
		"0 0,*/36 * * *": "hour: a step counts within the field, so it can be at most 24 and not 36",
		"0 0 */45 * *":   "at most 31 and not 45",
		"0 0 * * */14":   "at most 7 and not 14",
	} {
		require.ErrorContains(t, Check(spec), want, spec)
		_, err := Parse(spec, time.Now())
		require.NoError(t, err, spec)
	}
	for _, spec := range []string{"@every 0s", "*/60 * * * *", "0 */24 * * *", "0 0 1 */12 *", "0 0 * * */7", "@daily"} {
		require.NoError(t, Check(spec), spec)
	}
	assert.ErrorContains(t, Check("0 0 12 ? * MON *"), "no field for the year")
}
