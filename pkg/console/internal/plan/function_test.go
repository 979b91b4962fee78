package plan

import (
	"fmt"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// planCase wants either the writes, or a refusal that matches "<status> <message>".
type planCase struct {
	given   func(*world)
	draft   objects.Draft
	want    []string
	refusal string
}

func runCases(t *testing.T, cases map[string]planCase, planner func(*world, objects.Draft) (Plan, error)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if c.given != nil {
				c.given(w)
			}
			before := w.names()
			plan, err := planner(w, c.draft)
			assert.Equal(t, before, w.names(), "planning changes nothing")
			assert.Equal(t, c.want, writes(plan))
			if c.refusal == "" {
				require.NoError(t, err)
				return
			}
			require.Error(t, err)
			assert.Regexp(t, c.refusal, fmt.Sprint(problem.Of(err).Status, " ", err))
		})
	}
}

func TestCreateFunction(t *testing.T) {
	parts := []string{"create packages/f-pkg", "create httptriggers/f-route", "create functions/f"}
	after := func(first ...string) []string { return append(first, parts...) }
	another := func(w *world) { w.create("g") }
	full := func(r Resource) func(*world) {
		return func(w *world) {
			w.create("g")
			w.limit(r, 1)
		}
	}
	runCases(t, map[string]planCase{
		"the first of its language": {draft: draft("f"), want: after("create environments/python-env")},
		"the second":                {given: another, draft: draft("f"), want: parts},
		"a chosen route":            {given: another, draft: draft("f", route("/shop")), want: after("create lock/shop")},
		"a route below its prefix":  {given: another, draft: draft("f", route("/0123456789ab/shop")), want: parts},
		"an operator's environment": {
			given: func(w *world) { w.addEnvironment("own") }, draft: objects.Draft{Name: "f", Environment: "own"}, want: parts,
		},
		"unused objects hold its names and all of the quota": {
			given: func(w *world) {
				w.create("f", route("/shop"))
				w.disown()
				w.Remove(Functions, "f")
				w.limit(Packages, 1)
			},
			draft: draft("f", route("/shop")), want: after("delete httptriggers/f-route", "delete packages/f-pkg"),
		},
		"Kubernetes has yet to collect a predecessor's parts": {
			given: func(w *world) {
				w.create("f")
				w.schedule("t", "f")
				w.apply(w.must(DeleteFunction(w.Snapshot, "f")))
			},
			draft: draft("f"),
			want: after("delete httptriggers/f-route", "delete timetriggers/t", "delete packages/f-pkg",
				"delete environments/python-env", "create environments/python-env"),
		},

		"the name is taken": {given: another, draft: draft("g"), refusal: `409 the name "g" is taken`},
		"its own route is taken": {
			given: func(w *world) { w.create("g", route("/shop")) }, draft: draft("f", route("/shop")), refusal: "409 another of your functions",
		},
		"another tenant's prefix":     {draft: draft("f", route("/ffffffffffff/f")), refusal: "409 the route /ffffffffffff/f is taken"},
		"no language":                 {draft: objects.Draft{Name: "f"}, refusal: "400 language: name one of go, python$"},
		"a language without an image": {draft: objects.Draft{Name: "f", Language: "php"}, refusal: "400 language"},
		"an unknown environment":      {draft: objects.Draft{Name: "f", Environment: "own"}, refusal: `400 environment: you have none named "own"`},
		"another language's":          {draft: objects.Draft{Name: "f", Language: "go", Environment: "python-env"}, refusal: "400 .*not for the language go"},
		"no room for a Function":      {given: full(Functions), draft: draft("f"), refusal: "403 the quota of functions is used up: the limit is 1;"},
		"no room for a Package":       {given: full(Packages), draft: draft("f"), refusal: "403 the quota of packages"},
		"no room for a trigger":       {given: full(HTTPTriggers), draft: draft("f"), refusal: "403 the quota of httptriggers"},
		"no room in the profile":      {given: func(w *world) { w.Limits.Profile.Routes = 0 }, draft: draft("f"), refusal: "403 .*by the field routes"},
	}, func(w *world, d objects.Draft) (Plan, error) { return CreateFunction(w.Snapshot, d, w.now) })
}

func TestANewFunctionsObjectsHoldWhatWasAskedFor(t *testing.T) {
	w := newWorld(t)
	w.create("script", func(d *objects.Draft) { d.TTL = 1500 * time.Millisecond })
	w.create("built", func(d *objects.Draft) { d.Language = "go" })

	assert.Equal(t, w.now.Add(2*time.Second), objects.Expiry(w.Function("script")), "rounded up")
	assert.Zero(t, objects.Expiry(w.Function("built")))
	assert.Equal(t, "main.main", w.Function("script").Spec.Package.FunctionName)
	assert.Equal(t, "/0123456789ab/script", w.Get(HTTPTriggers, "script-route").(*fv1.HTTPTrigger).Spec.RelativeURL)
	assert.Equal(t, "code", string(w.Get(Packages, "script-pkg").(*fv1.Package).Spec.Deployment.Literal))
	assert.Equal(t, "code", string(w.Get(Packages, "built-pkg").(*fv1.Package).Spec.Source.Literal))
}

func TestDeploy(t *testing.T) {
	runCases(t, map[string]planCase{
		"as usual": {given: func(w *world) { w.create("f") }, want: []string{"create packages/next", "patch functions/f"}},
		"its Environment is missing": {
			given: func(w *world) {
				w.create("f")
				w.Remove(Environments, "python-env")
			},
			want: []string{"create environments/python-env", "create packages/next", "patch functions/f"},
		},
		"no such function": {refusal: `404 you have no function "f"`},
		"no room for a second Package": {
			given: func(w *world) {
				w.create("f")
				w.limit(Packages, 1)
			},
			refusal: "403 the quota of packages",
		},
	}, func(w *world, _ objects.Draft) (Plan, error) {
		return Deploy(w.Snapshot, "f", "next", objects.Source{}, Settings{}, w.now)
	})
}

func TestAChangeOfAFunctionSetsOnlyWhatIsGiven(t *testing.T) {
	w := newWorld(t)
	w.create("f", func(d *objects.Draft) { d.Source.ArchiveName = "first.zip" })
	shown := func() string {
		fn := w.Function("f")
		return fmt.Sprint(objects.PackageOf(fn), " ", fn.Spec.Package.FunctionName, " ", fn.Spec.FunctionTimeout, " ", fn.Annotations[objects.ArchiveAnnotation])
	}
	w.apply(Plan{UpdateSettings(w.Function("f"), Settings{Timeout: 5}, w.now)})
	assert.Equal(t, "f-pkg main.main 5 first.zip", shown())
	w.apply(w.must(Deploy(w.Snapshot, "f", "next", objects.Source{}, Settings{Entrypoint: "app.run"}, w.now)))
	assert.Equal(t, "next app.run 5 ", shown())
}

func TestDeleteFunction(t *testing.T) {
	for name, c := range map[string]struct {
		given           func(*world)
		want, remaining []string
	}{
		"it is the last of its language": {given: func(*world) {}, want: []string{"patch environments/python-env", "delete functions/f"}},
		"its Environment is shared, so it is one write": {
			given:     func(w *world) { w.create("g") },
			want:      []string{"delete functions/f"},
			remaining: []string{"environments/python-env", "functions/g", "httptriggers/g-route", "packages/g-pkg"},
		},
		"its parts have no owner yet": {
			given: (*world).disown,
			want:  []string{"patch httptriggers/f-route", "patch timetriggers/t", "patch packages/f-pkg", "patch environments/python-env", "delete functions/f"},
		},
		"an operator made its parts": {
			given: func(w *world) {
				w.addEnvironment("own")
				w.Function("f").Spec.Environment.Name = "own"
				w.byOperator("functions/f", "packages/f-pkg", "httptriggers/f-route", "timetriggers/t")
			},
			want:      []string{"patch httptriggers/f-route", "patch timetriggers/t", "patch packages/f-pkg", "delete functions/f"},
			remaining: []string{"environments/own", "environments/python-env"},
		},
		"an operator's Function has just come to use its Package and its Environment": {
			given: func(w *world) {
				other := w.Function("f").DeepCopy()
				other.Name = "other"
				w.apply(Plan{create(Functions, other)})
			},
			want:      []string{"patch packages/f-pkg", "delete functions/f"},
			remaining: []string{"environments/python-env", "functions/other", "packages/f-pkg"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.create("f", route("/shop"))
			w.schedule("t", "f")
			c.given(w)
			plan := w.must(DeleteFunction(w.Snapshot, "f"))
			assert.Equal(t, c.want, writes(plan))
			w.apply(plan)
			w.cleanUp()
			assert.Equal(t, c.remaining, w.names())
		})
	}
}

// Kubernetes' garbage collector goes by the owners alone, and may act before the console's next cleanup.
func TestDeletingAFunctionTakesNothingThatIsNotItsAlone(t *testing.T) {
	split := func(w *world) {
		w.Get(HTTPTriggers, "f-route").(*fv1.HTTPTrigger).Spec.FunctionReference = fv1.FunctionReference{
			Type: fv1.FunctionReferenceTypeFunctionWeights, FunctionWeights: map[string]int{"f": 50, "missing": 50},
		}
	}
	move := func(w *world, to string) { w.Get(TimeTriggers, "t").(*fv1.TimeTrigger).Spec.Name = to }
	for name, c := range map[string]struct {
		given   func(*world)
		kubectl bool
		stays   string
	}{
		"a trigger that was moved with kubectl":    {given: func(w *world) { move(w, "g") }, stays: "timetriggers/t"},
		"one that was moved to a missing function": {given: func(w *world) { move(w, "missing") }, stays: "timetriggers/t"},
		"a route that is split with a missing one": {given: split, stays: "httptriggers/f-route"},
		"an operator's route that is": {stays: "httptriggers/f-route", given: func(w *world) {
			w.byOperator("httptriggers/f-route")
			split(w)
		}},
		"an operator's trigger that the user has edited": {kubectl: true, stays: "timetriggers/t", given: func(w *world) {
			w.byOperator("timetriggers/t")
			w.apply(w.must(UpdateSchedule(w.Snapshot, "t", ScheduleEdit{Cron: "@hourly"}, w.now)))
			move(w, "g")
		}},
		"an operator's trigger after a delete that failed": {kubectl: true, stays: "timetriggers/t", given: func(w *world) {
			w.byOperator("timetriggers/t")
			w.apply(uncommitted(w.must(DeleteFunction(w.Snapshot, "f"))))
			w.cleanUp()
			move(w, "g")
		}},
		"an Environment that an older console has given to another function": {kubectl: true, stays: "environments/python-env", given: func(w *world) {
			w.Function("g").Spec.Environment.Name = "python-env"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.create("f")
			w.create("g", func(d *objects.Draft) { d.Language = "go" })
			w.schedule("t", "f")
			c.given(w)
			if c.kubectl {
				w.Remove(Functions, "f")
			} else {
				w.apply(w.must(DeleteFunction(w.Snapshot, "f")))
			}
			w.collectGarbage()
			w.cleanUp()
			assert.Contains(t, w.names(), c.stays)
			assert.NotContains(t, w.names(), "packages/f-pkg")
		})
	}
}

func TestAnOperatorsPackageThatWasSharedAtADeployIsNeverDeletedForIt(t *testing.T) {
	w := newWorld(t)
	w.create("f")
	w.create("g")
	w.byOperator("packages/f-pkg")
	w.Function("g").Spec.Package.PackageRef.Name = "f-pkg"
	w.apply(w.planDeploy("f", "next"))
	w.cleanUp()
	w.Function("g").Spec.Package.PackageRef.Name = "g-pkg"
	w.cleanUp()
	assert.Contains(t, w.names(), "packages/f-pkg")
}

func TestSchedules(t *testing.T) {
	w := newWorld(t)
	w.create("f")
	w.create("g")
	w.schedule("t", "f")
	assert.Equal(t, []string{"f"}, w.owners(TimeTriggers, "t"))

	w.apply(w.must(UpdateSchedule(w.Snapshot, "t", ScheduleEdit{Function: "g", Method: "put"}, w.now)))
	assert.Equal(t, []string{"g"}, w.owners(TimeTriggers, "t"))
	assert.Equal(t, fv1.TimeTriggerSpec{FunctionReference: objects.Reference("g"), Cron: "@daily", Method: "PUT", Subpath: "/"},
		w.Get(TimeTriggers, "t").(*fv1.TimeTrigger).Spec)

	w.limit(TimeTriggers, 1)
	for refusal, c := range map[string]struct {
		planner func(*Snapshot, string, ScheduleEdit, time.Time) (Plan, error)
		name    string
		edit    ScheduleEdit
	}{
		`the name "t" is taken`:     {CreateSchedule, "t", ScheduleEdit{Function: "f", Cron: "@daily"}},
		"the quota of timetriggers": {CreateSchedule, "u", ScheduleEdit{Function: "f", Cron: "@daily"}},
		`no function "none"`:        {CreateSchedule, "u", ScheduleEdit{Function: "none", Cron: "@daily"}},
		`no time trigger "u"`:       {UpdateSchedule, "u", ScheduleEdit{}},
		"cron: ":                    {UpdateSchedule, "t", ScheduleEdit{Cron: "often"}},
		"method":                    {UpdateSchedule, "t", ScheduleEdit{Method: "FETCH"}},
		"subpath":                   {UpdateSchedule, "t", ScheduleEdit{Subpath: "/../other"}},
	} {
		_, err := c.planner(w.Snapshot, c.name, c.edit, w.now)
		assert.ErrorContains(t, err, refusal)
	}
}
