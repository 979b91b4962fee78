package plan

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
)

func TestShift(t *testing.T) {
	split := func(w *world) { w.shift("f", 1, 10) }
	for name, c := range map[string]struct {
		given         func(*world)
		shift         Shift
		want, refusal string
	}{
		"a rollback":         {shift: Shift{Percent: 100}, want: "1 kept, 2 current, 3 failed, 4 kept"},
		"a second one":       {given: func(w *world) { w.shift("f", 0, 100) }, shift: Shift{Percent: 100}, want: "1 current, 2 kept, 3 failed, 4 kept"},
		"one to a later one": {given: func(w *world) { w.shift("f", 1, 100) }, shift: Shift{Release: 4, Percent: 100}, want: "1 kept, 2 kept, 3 failed, 4 current"},
		"one during a split": {given: split, shift: Shift{Percent: 100}, want: "1 kept, 2 current, 3 failed, 4 kept"},
		"one during a trial": {
			given: func(w *world) { w.deploy("f", traffic(10)) },
			shift: Shift{Percent: 100}, want: "1 kept, 2 kept, 3 failed, 4 current, 5 kept",
		},
		"one past a release that was rolled back": {
			given: steps(func(w *world) { w.shift("f", 0, 100) }, deployed("f")),
			shift: Shift{Percent: 100}, want: "1 kept, 2 current, 3 failed, 4 kept, 5 kept",
		},
		"one during a deploy":  {given: begun("f"), shift: Shift{Percent: 100}, want: "1 kept, 2 current, 3 failed, 4 kept, 5 failed"},
		"one to the current":   {given: steps(split, begun("f")), shift: Shift{Release: 4, Percent: 100}, want: "1 kept, 2 kept, 3 failed, 4 current, 5 failed"},
		"a split":              {given: begun("f"), shift: Shift{Release: 1, Percent: 10}, want: "1 kept 10%, 2 kept, 3 failed, 4 current 90%, 5 pending"},
		"another share":        {given: split, shift: Shift{Release: 1, Percent: 99}, want: "1 kept 99%, 2 kept, 3 failed, 4 current 1%"},
		"another release":      {given: split, shift: Shift{Release: 2, Percent: 5}, want: "1 kept, 2 kept 5%, 3 failed, 4 current 95%"},
		"all the calls":        {given: split, shift: Shift{Release: 1, Percent: 100}, want: "1 current, 2 kept, 3 failed, 4 kept"},
		"the split's end":      {given: split, shift: Shift{Release: 1}, want: "1 kept, 2 kept, 3 failed, 4 current"},
		"none for a third one": {given: split, shift: Shift{Release: 2}, want: "1 kept 10%, 2 kept, 3 failed, 4 current 90%"},

		"none before":      {given: func(w *world) { w.shift("f", 1, 100) }, shift: Shift{Percent: 100}, refusal: "409 the function has no release before"},
		"a missing one":    {shift: Shift{Release: 9, Percent: 100}, refusal: "404 you have no release 9"},
		"a failed one":     {shift: Shift{Release: 3, Percent: 1}, refusal: "409 release 3 is failed"},
		"a pending one":    {given: begun("f"), shift: Shift{Release: 5, Percent: 100}, refusal: "409 release 5 is pending"},
		"the current one":  {shift: Shift{Release: 4, Percent: 50}, refusal: "400 release: 4 is the current one"},
		"a stale ETag":     {shift: Shift{Percent: 100, Precondition: objects.Precondition{Match: []string{`"old"`}}}, refusal: "412"},
		"no such function": {given: func(w *world) { w.Remove(Functions, "f") }, shift: Shift{Percent: 100}, refusal: "404 you have no function"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			steps(deployed("f"), deployed("f"), begun("f"), func(w *world) { w.fail("f") }, deployed("f"))(w)
			if c.given != nil {
				c.given(w)
			}
			c.shift.Function = "f"
			plan, err := w.planShift(c.shift)
			assertRefusal(t, c.refusal, err)
			if err == nil {
				w.apply(plan)
				w.cleanUp()
				w.pass(10 * time.Minute)
				assert.Equal(t, c.want, w.releases("f"))
			}
		})
	}
}

func TestADeploysShareOfTheCalls(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.deploy("f", traffic(10))
	assert.Equal(t, "1 current 90%, 2 kept 10%", w.releases("f"))
	w.deploy("f", traffic(0))
	assert.Equal(t, "1 current 90%, 2 kept 10%, 3 kept", w.releases("f"))
	w.deploy("f", traffic(20))
	assert.Equal(t, "1 current 80%, 2 kept, 3 kept, 4 kept 20%", w.releases("f"))
	w.deploy("f")
	assert.Equal(t, "1 kept, 2 kept, 3 kept, 4 kept, 5 current", w.releases("f"))
}

func TestARollbackBringsBackTheReleaseAndLeavesTheExposure(t *testing.T) {
	w := newWorld(t)
	w.deploy("f", public, timeout(5), variable("A", "1"), memory("256Mi"))
	first := w.running("f").Spec
	w.deploy("f", language("go"), whole)
	w.shift("f", 0, 100)
	assert.Equal(t, first, w.running("f").Spec)
	assert.False(t, objects.ExposureOf(w.Trigger("f")).Public)
}

func TestAReleaseGetsNoCallsBeforeItsProof(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.deploy("f", traffic(10))
	w.Remove(Functions, objects.SplitOf(w.Function("f")).StandIn)
	shift, release := Shift{Function: "f", Release: 2, Percent: 50}, w.History("f")[1]
	_, err := CommitShift(w.Snapshot, shift, release, w.now)
	assertRefusal(t, "409", err)

	// The split still names the stand-in that was deleted.
	w.apply(w.must(PrepareShift(w.Snapshot, release, w.now)))
	assert.Equal(t, "1 current, 2 kept", w.releases("f"))
}

func TestHowLongAStandInStays(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*world)
		want  time.Duration
	}{
		"after a commit":   {steps(begun("f"), func(w *world) { w.apply(w.planCommit("f")) }), standInLinger},
		"after a rollback": {steps(deployed("f"), func(w *world) { w.shift("f", 1, 100) }), standInLinger},
		"after a split, for its calls to end": {
			steps(deployed("f", timeout(600), traffic(10)), func(w *world) { w.shift("f", 2, 0) }), 600*time.Second + standInLinger,
		},
		"after a rollback that was given up": {
			steps(deployed("f"), func(w *world) { w.apply(w.must(PrepareShift(w.Snapshot, w.History("f")[0], w.now))) }), ProofTimeout,
		},
	} {
		w := newWorld(t)
		w.deploy("f")
		c.given(w)
		w.cleanUp()
		assert.Equal(t, c.want, NextCleanup(w.Snapshot, w.now).Sub(w.now), name)
		assert.Empty(t, w.pass(c.want-1), name)
		assert.Len(t, w.standIns(), 1, name)
		w.pass(1)
		assert.Empty(t, w.standIns(), name)
	}
}

func TestOnlyAFewStandInsLinger(t *testing.T) {
	w := newWorld(t)
	for range maxLingering + 2 {
		w.begin("f")
		w.apply(w.planCommit("f"))
		w.cleanUp()
		w.pass(time.Second)
	}
	assert.Len(t, w.standIns(), maxLingering)
	assert.NotNil(t, w.StandInOf(w.running("f")))
}

func TestAnOperatorsFunctionWithALongNameHasReleasesToo(t *testing.T) {
	name := strings.Repeat("long.", 20) + "name"
	w := newWorld(t)
	w.apply(Plan{create(Functions, objects.NewFunction("", name))})
	w.deploy(name, language("python"))
	w.begin(name, traffic(10))
	require.NotNil(t, w.StandInOf(w.next(name)))
	w.finish(name)
	w.pass(time.Hour)
	assert.Equal(t, "1 current 90%, 2 kept 10%", w.releases(name))
}
