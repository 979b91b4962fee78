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
)

func TestCleanup(t *testing.T) {
	commit := func(w *world) { w.apply(w.planCommit("f")) }
	deleted := []string{"delete httptriggers/f-route", "delete packages/f-pkg", "delete environments/python-env"}
	for name, c := range map[string]struct {
		given func(*world)
		// atOnce is what the cleanup writes now, and later what it writes at the next one, which is due after that time.
		atOnce, later []string
		next          time.Duration
	}{
		"nothing has happened": {given: deployed("f", at("/shop"))},
		"a create is committed": {
			given:  steps(begun("f"), commit),
			atOnce: []string{"patch packages/f-pkg", "patch httptriggers/f-route", "patch packages/f-pkg", "patch functions/f-r1"},
			next:   standInLinger, later: []string{"delete functions/f-r1"},
		},
		"a create is not committed, and then cancelled": {
			given: func(w *world) {
				w.begin("f", at("/shop"))
				w.apply(uncommitted(w.planCommit("f")))
				w.apply(w.planDelete("f"))
			},
			atOnce: []string{"delete functions/f-r1", "delete environments/python-env"},
			next:   pendingTime, later: []string{"delete httptriggers/f-route", "delete lock/shop"},
		},
		"a create has only locked its route and made its builder": {
			given:  func(w *world) { w.apply(uncommitted(w.must(w.planSubmit("f", at("/shop"), dependencies)))) },
			atOnce: []string{"delete lock/shop"}, next: pendingTime, later: []string{"delete environments/python-build"},
		},
		"a deploy is committed": {
			given:  steps(deployed("f"), begun("f", dependencies), commit),
			atOnce: []string{"patch packages/f-pkg", "patch packages/f-pkg-2", "delete environments/python-build", "patch functions/f-r2"},
			next:   standInLinger, later: []string{"delete functions/f-r2"},
		},
		"a deploy is under way": {given: steps(deployed("f"), begun("f", dependencies, at("/shop"), memory("256Mi"))), next: resumeDelay},
		"a function has a TTL": {
			given: deployed("f", at("/shop"), ttl(time.Hour+standInLinger)),
			next:  time.Hour, later: slices.Concat([]string{"delete functions/f"}, deleted, []string{"delete lock/shop"}),
		},
		"the Function was deleted with kubectl": {given: steps(deployed("f"), func(w *world) { w.Remove(Functions, "f") }), atOnce: deleted},
		"the function has been restored": {
			given:  steps(deployed("f"), (*world).disown),
			atOnce: []string{"patch httptriggers/f-route", "patch packages/f-pkg", "patch environments/python-env"},
		},
		"a restore has yet to bring the Function": {given: func(w *world) {
			w.deploy("f", at("/shop"))
			w.schedule("t", "f")
			w.disown()
			w.Remove(Functions, "f")
		}},
		"an operator made the parts": {given: func(w *world) {
			w.deploy("f")
			w.byOperator("packages/f-pkg", "httptriggers/f-route", "environments/python-env")
		}},
		"an operator gave the function another Package": {
			given: steps(deployed("f"), func(w *world) { w.givePackage("f", "own") }), atOnce: []string{"patch packages/f-pkg"},
		},
		"an operator split a route's calls with a function that stays": {
			given: steps(deployed("f"), deployed("g"), func(w *world) {
				w.splitRoute("g")
				w.Remove(Functions, "f")
			}),
			atOnce: []string{"patch httptriggers/f-route", "delete packages/f-pkg"},
		},
		"a part has an owner that is no Function": {
			given: steps(deployed("f"), func(w *world) {
				kubectl(w, "packages/f-pkg", func(pkg *fv1.Package) {
					pkg.OwnerReferences = append(pkg.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: "c"})
				})
				w.Remove(Functions, "f")
			}),
			atOnce: []string{"delete httptriggers/f-route", "delete environments/python-env"},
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

func TestFunctionsThatExpireTogetherTakeTheirEnvironmentAlong(t *testing.T) {
	w := newWorld(t)
	w.addEnvironment("python-env")
	w.deploy("f", ttl(time.Hour))
	w.deploy("g", ttl(time.Hour))
	w.pass(time.Hour)
	assert.Empty(t, w.names())
}

func TestARestoreInAnyOrderLosesNothing(t *testing.T) {
	original := newWorld(t)
	original.deploy("f", public, at("/shop"))
	original.deploy("f")
	original.deploy("f", memory("256Mi"), traffic(10))
	original.schedule("t", "f")
	for seed := range uint64(40) {
		backup := original.backUp()
		creations := slices.Concat(backup[Functions], backup[Environments], backup[Packages], backup[HTTPTriggers], backup[TimeTriggers])
		w := newWorld(t)
		w.serial = original.serial
		for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(creations)) {
			w.apply(creations[i : i+1])
			w.pass(time.Hour)
		}
		require.Equal(t, original.names(), w.names(), "seed %d", seed)
		require.Equal(t, "1 kept, 2 current 90%, 3 kept 10%", w.releases("f"), "seed %d", seed)

		w.apply(w.planDelete("f"))
		w.cleanUp()
		require.Empty(t, w.names(), "seed %d", seed)
	}
}

func TestUndo(t *testing.T) {
	for name, c := range map[string]struct {
		// stored is how many of the commit's two writes the API server has stored.
		stored        int
		commitInDoubt bool
		want          []string
	}{
		"nothing was stored":                {},
		"the Function was refused":          {stored: 1, want: []string{"delete httptriggers/f-route"}},
		"the commit may yet arrive":         {stored: 1, commitInDoubt: true},
		"someone else has taken the name":   {stored: 2},
		"only the commit's answer was lost": {stored: 2, commitInDoubt: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			// Its commit may yet arrive, and its parts are not this plan's.
			w.begin("earlier")
			w.apply(uncommitted(w.planCommit("earlier")))
			w.begin("f")
			plan := w.planCommit("f")
			w.apply(plan[:c.stored])
			assert.Equal(t, c.want, writes(Undo(w.Snapshot, plan, c.commitInDoubt)))
		})
	}
}

// Allocations stand for the work, since a clock would also measure the machine's load.
func TestTheWorkOfAChangeGrowsOnlyAsFastAsTheTenant(t *testing.T) {
	allocations := func(functions int) float64 {
		w := largeTenant(t, functions)
		return testing.AllocsPerRun(1, func() {
			assert.Empty(t, Cleanup(w.Snapshot, w.now))
			assert.Len(t, Cleanup(w.Snapshot, NextCleanup(w.Snapshot, w.now).Add(time.Hour)), functions)
			assert.Empty(t, w.SecretUsers())
			w.must(w.planSubmit("new"))
		})
	}
	assert.Less(t, allocations(40), 4.4*allocations(10))
}

// largeTenant has functions that expire, each with all its releases and a split.
func largeTenant(t require.TestingT, functions int) *world {
	w := newWorld(t)
	for i := range functions {
		name := fmt.Sprint("f", i)
		for release := range keptReleases {
			if release < keptReleases-1 {
				w.submit(name, ttl(time.Hour))
			} else {
				w.submit(name, traffic(10))
			}
			w.start(name)
			w.apply(w.planCommit(name))
			w.apply(FollowCommit(w.Snapshot, name))
		}
	}
	w.cleanUp()
	w.pass(standInLinger)
	return w
}

func BenchmarkCleanup(b *testing.B) {
	w := largeTenant(b, 200)
	for b.Loop() {
		Cleanup(w.Snapshot, w.now)
	}
}
