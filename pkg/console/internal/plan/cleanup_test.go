package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
)

func uncommitted(plan Plan) Plan { return plan[:len(plan)-1] }

func TestCleanup(t *testing.T) {
	adopted := []string{"patch httptriggers/f-route", "patch packages/f-pkg", "patch environments/python-env"}
	deleted := []string{"delete httptriggers/f-route", "delete packages/f-pkg", "delete environments/python-env"}
	for name, c := range map[string]struct {
		given func(*world)
		// atOnce is what the cleanup writes now, and later what it writes at the next one, which is due after that time.
		atOnce, later []string
		next          time.Duration
	}{
		"nothing has happened":  {given: func(w *world) { w.create("f", route("/shop")) }},
		"a create is committed": {given: func(w *world) { w.apply(w.planCreate("f")) }, atOnce: adopted},
		"a create is not committed": {
			given: func(w *world) { w.apply(uncommitted(w.planCreate("f", route("/shop")))) },
			next:  pendingTime, later: append(slices.Clone(deleted), "delete lock/shop"),
		},
		"a create has only locked its route": {
			given: func(w *world) { w.apply(w.planCreate("f", route("/shop"))[:1]) }, atOnce: []string{"delete lock/shop"},
		},
		"a deploy is committed": {
			given: func(w *world) {
				w.create("f")
				w.apply(w.planDeploy("f", "next"))
			},
			atOnce: []string{"delete packages/f-pkg", "patch packages/next"},
		},
		"a deploy is not committed": {
			given: func(w *world) {
				w.create("f")
				w.apply(uncommitted(w.planDeploy("f", "next")))
			},
			next: pendingTime, later: []string{"delete packages/next"},
		},
		"a deploy's commit arrives late": {
			given: func(w *world) {
				w.create("f")
				plan := w.planDeploy("f", "next")
				w.apply(uncommitted(plan))
				w.now = w.now.Add(pendingTime - time.Second)
				w.cleanUp()
				w.apply(Plan{plan.Commit()})
			},
			atOnce: []string{"delete packages/f-pkg", "patch packages/next"},
		},
		"two deploys have replaced Packages, one of them an operator's": {
			given: func(w *world) {
				w.create("f")
				w.byOperator("packages/f-pkg")
				w.apply(w.planDeploy("f", "next"))
				w.apply(w.planDeploy("f", "third"))
			},
			atOnce: []string{"delete packages/f-pkg", "delete packages/next", "patch packages/third"},
		},
		"a function has a TTL": {
			given: func(w *world) { w.create("f", route("/shop"), func(d *objects.Draft) { d.TTL = time.Hour }) },
			next:  time.Hour, later: slices.Concat([]string{"patch environments/python-env", "delete functions/f"}, deleted, []string{"delete lock/shop"}),
		},
		"the Function was deleted with kubectl": {
			given: func(w *world) {
				w.create("f")
				w.Remove(Functions, "f")
			},
			atOnce: deleted[:2],
		},
		"an earlier release stored the function": {
			given: func(w *world) {
				w.create("f")
				w.disown()
			},
			atOnce: adopted[:2],
		},
		"a restore has yet to bring the Function": {given: func(w *world) {
			w.create("f", route("/shop"))
			w.schedule("t", "f")
			w.disown()
			w.Remove(Functions, "f")
		}},
		"an operator made the parts": {given: func(w *world) {
			w.create("f")
			w.byOperator("packages/f-pkg", "httptriggers/f-route", "environments/python-env")
		}},
		"an operator gave the function another Package": {given: func(w *world) {
			w.create("f")
			w.Function("f").Spec.Package.PackageRef.Name = "own"
		}},
		"an operator split a route's calls with a function that stays": {
			given: func(w *world) {
				w.create("f")
				w.create("g")
				w.Get(HTTPTriggers, "f-route").(*fv1.HTTPTrigger).Spec.FunctionReference = fv1.FunctionReference{
					Type: fv1.FunctionReferenceTypeFunctionWeights, FunctionWeights: map[string]int{"f": 0, "g": 100},
				}
				w.Remove(Functions, "f")
			},
			atOnce: []string{"patch httptriggers/f-route", "delete packages/f-pkg"},
		},
		"a part has an owner that is no Function": {
			given: func(w *world) {
				w.create("f")
				pkg := w.Get(Packages, "f-pkg")
				pkg.SetOwnerReferences(append(pkg.GetOwnerReferences(), metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: "c"}))
				w.Remove(Functions, "f")
			},
			atOnce: []string{"delete httptriggers/f-route"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.given(w)
			assert.Equal(t, c.atOnce, w.cleanUp())
			next := NextCleanup(w.Snapshot, w.now)
			if c.next == 0 {
				assert.Zero(t, next)
				w.now = w.now.AddDate(1, 0, 0)
			} else {
				assert.Equal(t, c.next, next.Sub(w.now))
				assert.Empty(t, Cleanup(w.Snapshot, next.Add(-time.Nanosecond)))
				w.now = next
			}
			assert.Equal(t, c.later, w.cleanUp())
		})
	}
}

func TestUndo(t *testing.T) {
	for name, c := range map[string]struct {
		// stored is how many of the plan's four writes the API server has stored.
		stored        int
		commitInDoubt bool
		byOperator    bool
		want          []string
	}{
		"nothing was stored":                {},
		"the trigger was refused":           {stored: 2, want: []string{"delete packages/f-pkg", "delete environments/python-env"}},
		"the commit may yet arrive":         {stored: 3, commitInDoubt: true},
		"an operator has taken the name":    {stored: 4, byOperator: true},
		"that, and the commit is in doubt":  {stored: 4, byOperator: true, commitInDoubt: true},
		"only the commit's answer was lost": {stored: 4, commitInDoubt: true, want: []string{"patch httptriggers/f-route", "patch packages/f-pkg", "patch environments/python-env", "delete functions/f"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			// Its commit may yet arrive, and its parts are not this plan's.
			w.apply(uncommitted(w.planCreate("earlier", func(d *objects.Draft) { d.Language = "go" })))
			plan := w.planCreate("f")
			w.apply(plan[:c.stored])
			if c.byOperator {
				w.byOperator("functions/f")
			}
			assert.Equal(t, c.want, writes(Undo(w.Snapshot, plan, c.commitInDoubt)))
		})
	}
}

// Each change, and each cleanup, may stop after any write. Kubernetes' garbage collector runs now and then.
func TestWhereverChangesStopEachFunctionIsWholeAndNothingElseStays(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		w := newWorld(t)
		interrupt := func(plan Plan) Plan {
			if random.IntN(3) == 0 {
				return plan[:random.IntN(len(plan))]
			}
			return plan
		}
		for step := range 40 {
			name := pick("f", "g", "h")
			var plan Plan
			var err error
			switch random.IntN(5) {
			case 0, 1:
				d := draft(name, route(pick("", "/a", "/b")))
				d.Language = pick("python", "go")
				d.TTL = time.Duration(random.IntN(2)) * time.Minute
				plan, err = CreateFunction(w.Snapshot, d, w.now)
			case 2:
				plan, err = Deploy(w.Snapshot, name, fmt.Sprint("pkg-", step), objects.Source{}, Settings{}, w.now)
			case 3:
				plan, err = CreateSchedule(w.Snapshot, pick("s", "t"), ScheduleEdit{Function: name, Cron: "@daily"}, w.now)
			case 4:
				plan, err = DeleteFunction(w.Snapshot, name)
			}
			if err == nil {
				w.apply(interrupt(plan))
			}
			w.now = w.now.Add(time.Duration(random.IntN(15)) * time.Second)
			for _, cleanup := range Cleanup(w.Snapshot, w.now) {
				w.apply(interrupt(cleanup))
			}
			if random.IntN(2) == 0 {
				w.collectGarbage()
			}
			require.Subset(t, w.names(), w.needed(), "seed %d, step %d", seed, step)
		}
		w.now = w.now.Add(pendingTime)
		w.cleanUp()
		require.Equal(t, w.needed(), w.names(), "seed %d", seed)
	}
}

// collectGarbage deletes what has lost all its owners, whether or not it is in use, as Kubernetes does.
func (w *world) collectGarbage() {
	for _, p := range w.parts() {
		p.users = nil
		if len(p.GetOwnerReferences()) > 0 && w.orphaned(p) {
			w.apply(Plan{p.delete()})
		}
	}
}

// needed returns the names of the Functions, and of what they must have.
func (w *world) needed() (names []string) {
	for _, fn := range list[*fv1.Function](w.Snapshot, Functions) {
		names = append(names, "functions/"+fn.Name, "packages/"+objects.PackageOf(fn), "environments/"+fn.Spec.Environment.Name, "httptriggers/"+fn.Name+"-route")
		if trigger, ok := w.Get(HTTPTriggers, fn.Name+"-route").(*fv1.HTTPTrigger); ok && !tenantPrefix.MatchString(trigger.Spec.RelativeURL) {
			names = append(names, "lock"+trigger.Spec.RelativeURL)
		}
	}
	for _, trigger := range list[*fv1.TimeTrigger](w.Snapshot, TimeTriggers) {
		if w.Function(trigger.Spec.Name) != nil {
			names = append(names, "timetriggers/"+trigger.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
