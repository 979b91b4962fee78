package plan

import (
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
)

func TestUpgrade(t *testing.T) {
	environment := func(w *world) *fv1.Environment { return w.Get(Environments, "python-env").(*fv1.Environment) }
	firstFormat := func(concurrency int) func(*world) {
		return func(w *world) {
			delete(w.Function("f").Annotations, objects.FormatAnnotation)
			w.Function("f").Spec.Concurrency = concurrency
		}
	}
	for name, c := range map[string]struct {
		given       func(*world)
		want        []string
		concurrency int
		image       string
	}{
		"all is current":                  {given: func(*world) {}, image: "python"},
		"a Function of the first format":  {given: firstFormat(10), want: []string{"patch functions/f"}, image: "python"},
		"one with an operator's bound":    {given: firstFormat(3), want: []string{"patch functions/f"}, concurrency: 3, image: "python"},
		"an operator's bound of ten pods": {given: func(w *world) { w.Function("f").Spec.Concurrency = 10 }, concurrency: 10, image: "python"},
		"an operator's image":             {given: func(w *world) { environment(w).Spec.Runtime.Image = "own" }, image: "own"},
		"a new image": {
			given: func(w *world) { w.Languages["python"] = objects.Language{Image: "next"} }, want: []string{"update environments/python-env"}, image: "next",
		},
		"a new image, and an Environment that the console did not write": {
			given: func(w *world) {
				w.Languages["python"] = objects.Language{Image: "next"}
				environment(w).Annotations = nil
			},
			image: "python",
		},
		"a route without its lock": {
			given: func(w *world) { w.Remove(RouteLocks, objects.RouteLockName("/shop")) }, want: []string{"create lock/shop"}, image: "python",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.create("f", route("/shop"))
			c.given(w)
			plan, postponed := Upgrade(w.Snapshot, nil)
			assert.False(t, postponed)
			assert.Equal(t, c.want, writes(plan))
			w.apply(plan)
			assert.Equal(t, c.concurrency, w.Function("f").Spec.Concurrency)
			assert.Equal(t, c.image, environment(w).Spec.Runtime.Image)
			plan, _ = Upgrade(w.Snapshot, nil)
			assert.Empty(t, plan)
		})
	}
}

// The notes are as earlier releases wrote them.
func TestAnEarlierReleasesJournalIsReplayed(t *testing.T) {
	const gone = `{"function":"gone","package":"gone-pkg","environment":"go-env"}`
	for note, c := range map[string]struct {
		want     []string
		tooEarly bool
	}{
		`{"leftovers":[` + gone + `],"spareUntil":"2030-01-01T00:00:00Z"}`: {
			want: []string{"delete httptriggers/gone-route", "delete timetriggers/t", "delete packages/gone-pkg", "delete environments/go-env"},
		},
		`{"leftovers":[` + gone + `],"spareUntil":"2030-01-01T00:00:01Z"}`:                     {tooEarly: true},
		`{"leftovers":[{"function":"f","package":"next"},{"function":"f","package":"f-pkg"}]}`: {want: []string{"delete packages/next"}},
		`{"leftovers":[{"function":"f","package":"f-pkg","environment":"python-env"}]}`:        {},
		`{"leftovers":[{"function":"other","environment":"own"}]}`:                             {},
		`{"untidy":true,"failures":1}`:                                                         {},
		`not JSON`:                                                                             {},
	} {
		w := newWorld(t)
		w.create("f")
		w.create("gone", func(d *objects.Draft) { d.Language = "go" })
		w.schedule("t", "gone")
		w.apply(uncommitted(w.planDeploy("f", "next")))
		delete(w.Get(Packages, "next").GetLabels(), pendingLabel)
		w.addEnvironment("own")
		w.disown()
		w.Remove(Functions, "gone")

		plan, due := ParseReminder(note).Replay(w.Snapshot, w.now)
		assert.Equal(t, c.want, writes(plan), note)
		assert.Equal(t, c.tooEarly, !due, note)
	}
}

func TestAReminderBringsTheLeaderWhenThereIsWork(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	in := now.Add
	for name, c := range map[string]struct {
		before  Reminder
		outcome Outcome
		want    time.Time
	}{
		"nothing to do":            {before: Reminder{Due: now}},
		"a TTL":                    {outcome: Outcome{NextCleanup: in(time.Hour)}, want: in(time.Hour)},
		"a new tenant":             {outcome: Outcome{NewTenant: true, NextCleanup: in(time.Hour)}, want: in(15 * time.Minute)},
		"an earlier reminder":      {before: Reminder{Due: in(time.Minute)}, outcome: Outcome{NextCleanup: in(time.Hour)}, want: in(time.Minute)},
		"a write that may arrive":  {outcome: Outcome{WriteFailed: true}, want: in(10 * time.Second)},
		"a postponed upgrade":      {before: Reminder{Due: now, Postponed: true}, want: in(time.Minute)},
		"a journal":                {before: Reminder{Journal: Journal{Entries: []JournalEntry{{}}}}, want: in(10 * time.Second)},
		"the third failed cleanup": {before: Reminder{Failures: 2}, outcome: Outcome{CleanupFailed: true}, want: in(40 * time.Second)},
		"the hundredth":            {before: Reminder{Failures: 99}, outcome: Outcome{CleanupFailed: true}, want: in(320 * time.Second)},
	} {
		after := ParseReminder(c.before.After(c.outcome, now).String())
		assert.Equal(t, c.want, after.DueFor("", now), name)
		if c.outcome.CleanupFailed {
			assert.Equal(t, c.want, after.DueFor("new settings", now), name)
		} else {
			assert.Equal(t, now, after.DueFor("new settings", now), name)
		}
	}
}
