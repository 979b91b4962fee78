package plan

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

func TestUpgrade(t *testing.T) {
	environment := func(w *world) *fv1.Environment { return w.Get(Environments, "python-env").(*fv1.Environment) }
	firstFormat := func(concurrency int) func(*world) {
		return func(w *world) {
			kubectl(w, "functions/f", func(fn *fv1.Function) {
				delete(fn.Annotations, objects.FormatAnnotation)
				fn.Spec.Concurrency = concurrency
			})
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
			w.deploy("f", at("/shop"))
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

// storeWithoutReleases stores a function as the console did before there were releases or owners.
func (w *world) storeWithoutReleases(pkg string) {
	meta := func(name string, annotations map[string]string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: w.Tenant.Name, Name: name, Labels: wellknown.ConsoleLabels(), Annotations: annotations}
	}
	env := fv1.EnvironmentReference{Namespace: w.Tenant.Name, Name: "python-env"}
	w.apply(Plan{
		create(RouteLocks, &metav1.PartialObjectMetadata{ObjectMeta: meta(
			fmt.Sprintf("fission-console-route-%.16x", sha256.Sum256([]byte("/shop"))), map[string]string{"fission-console/route": "/shop"})}),
		create(Environments, w.Languages.Environment(w.Tenant.Name, env.Name)),
		create(Packages, &fv1.Package{ObjectMeta: meta(pkg, nil), Spec: fv1.PackageSpec{
			Environment: env, Deployment: fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: []byte("old code")},
		}}),
		create(HTTPTriggers, &fv1.HTTPTrigger{
			ObjectMeta: meta("f-route", map[string]string{annotation.Visibility: "private"}),
			Spec:       fv1.HTTPTriggerSpec{RelativeURL: "/shop", Methods: []string{"POST"}, FunctionReference: objects.Reference("f")},
		}),
		create(Functions, &fv1.Function{ObjectMeta: meta("f", map[string]string{wellknown.NewestOnlyAnnotation: "true"}), Spec: fv1.FunctionSpec{
			Environment:     env,
			Package:         fv1.FunctionPackageRef{PackageRef: fv1.PackageRef{Namespace: w.Tenant.Name, Name: pkg}, FunctionName: "main.main"},
			InvokeStrategy:  objects.NewFunction("", "").Spec.InvokeStrategy,
			FunctionTimeout: 30, Concurrency: 10,
		}}),
	})
}

func TestAFunctionFromBeforeReleasesBecomesReleaseOneAndIsNotChanged(t *testing.T) {
	for _, pkg := range []string{"f-pkg", "f-pkg-x7k2mq"} {
		w := newWorld(t)
		w.storeWithoutReleases(pkg)
		fn, trigger, stored, names := w.Function("f"), w.Trigger("f"), w.Get(Packages, pkg).(*fv1.Package).Spec, w.names()
		assert.Equal(t, "1 current", w.releases("f"), "before any write")
		w.cleanUp()

		assert.Equal(t, names, w.names())
		assert.Same(t, fn, w.Function("f"))
		assert.Equal(t, trigger.Spec, w.Trigger("f").Spec)
		assert.Equal(t, trigger.Annotations, w.Trigger("f").Annotations)
		assert.Equal(t, stored, w.Get(Packages, pkg).(*fv1.Package).Spec)
		record, recorded := objects.ReleaseOf(w.Get(Packages, pkg))
		require.True(t, recorded)
		assert.Equal(t, 1, record.Number)
		assert.Empty(t, w.must(w.planSubmit("f", code("old code"))), "the same code makes no release")

		w.deploy("f", timeout(5))
		w.shift("f", 0, 100)
		assert.Equal(t, "1 current, 2 kept", w.releases("f"))
		assert.Equal(t, fn.Spec, w.Function("f").Spec)
		assert.False(t, w.isPublic("f"))
		w.deploy("f", noCode, public)
		assert.Equal(t, objects.Exposure{Route: "/shop", Methods: []string{"POST"}, Public: true}, objects.ExposureOf(w.Trigger("f")))
	}
}

// That console makes a Package without a record, patches the Function, and deletes the Package that this replaces.
func TestADeployByAConsoleFromBeforeReleasesBecomesTheNextRelease(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.deploy("f")
	w.apply(Plan{create(Packages, &fv1.Package{ObjectMeta: metav1.ObjectMeta{Name: "f-pkg-x7k2mq", Labels: wellknown.ConsoleLabels()}})})
	w.givePackage("f", "f-pkg-x7k2mq")
	w.Remove(Packages, "f-pkg-2")
	w.cleanUp()
	w.deploy("f")
	assert.Equal(t, "1 kept, 3 kept, 4 current", w.releases("f"))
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
		w.deploy("f")
		w.deploy("gone", language("go"))
		w.schedule("t", "gone")
		w.apply(Plan{create(Packages, &fv1.Package{ObjectMeta: metav1.ObjectMeta{Name: "next", Labels: wellknown.ConsoleLabels()}})})
		w.addEnvironment("own")
		w.disown()
		w.Remove(Functions, "gone")

		plan, due := ParseReminder(note).Replay(w.Snapshot, newWorld(t).now)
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
