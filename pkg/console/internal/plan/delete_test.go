package plan

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
)

func TestDeleteFunction(t *testing.T) {
	for name, c := range map[string]struct {
		given           func(*world)
		want, remaining []string
	}{
		"it is the last of its language": {given: func(*world) {}, want: []string{"delete functions/f"}},
		"it has releases, a split and a deploy under way": {
			given: steps(deployed("f", language("go"), traffic(10)), begun("f", dependencies, memory("256Mi"), at("/next"))),
			want:  []string{"delete functions/f"},
		},
		"its Environment is shared, so it is one write": {
			given:     func(w *world) { w.deploy("g") },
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
				kubectl(w, "functions/f", func(fn *fv1.Function) { fn.Spec.Environment.Name = "own" })
				w.byOperator("functions/f", "packages/f-pkg", "httptriggers/f-route", "timetriggers/t")
			},
			want:      []string{"patch httptriggers/f-route", "patch timetriggers/t", "patch packages/f-pkg", "delete functions/f"},
			remaining: []string{"environments/own"},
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
			w.deploy("f", at("/shop"))
			w.schedule("t", "f")
			c.given(w)
			plan := w.planDelete("f")
			assert.Equal(t, c.want, writes(plan))
			w.apply(plan)
			w.cleanUp()
			assert.Equal(t, c.remaining, w.names())
		})
	}
}

// Kubernetes' garbage collector goes by the owners alone, and may act before the console's next cleanup.
func TestDeletingAFunctionTakesNothingThatIsNotItsAlone(t *testing.T) {
	split := func(w *world) { w.splitRoute("missing") }
	move := func(w *world, to string) {
		kubectl(w, "timetriggers/t", func(trigger *fv1.TimeTrigger) { trigger.Spec.Name = to })
	}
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
			w.apply(uncommitted(w.planDelete("f")))
			w.cleanUp()
			move(w, "g")
		}},
		"an Environment that an older console has given to another function": {kubectl: true, stays: "environments/python-env", given: func(w *world) {
			kubectl(w, "functions/g", func(fn *fv1.Function) { fn.Spec.Environment.Name = "python-env" })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.deploy("f")
			w.deploy("g", language("go"))
			w.schedule("t", "f")
			c.given(w)
			if c.kubectl {
				w.Remove(Functions, "f")
			} else {
				w.apply(w.planDelete("f"))
			}
			w.collectGarbage()
			w.cleanUp()
			assert.Contains(t, w.names(), c.stays)
			assert.NotContains(t, w.names(), "packages/f-pkg")
		})
	}
}

func TestDeleteOfAFunctionThatIsNotThere(t *testing.T) {
	w := newWorld(t)
	_, err := DeleteFunction(w.Snapshot, "f", objects.Precondition{})
	assertRefusal(t, `404 you have no function "f"`, err)

	w.begin("f", at("/shop"), dependencies)
	w.submit("f")
	_, err = DeleteFunction(w.Snapshot, w.StandInOf(w.next("f")).Name, objects.Precondition{})
	assertRefusal(t, "404", err)
	_, err = DeleteFunction(w.Snapshot, "f", objects.Precondition{Match: []string{"*"}})
	assertRefusal(t, "412", err)
	w.apply(w.planDelete("f"))
	w.cleanUp()
	assert.Empty(t, w.names())
}
