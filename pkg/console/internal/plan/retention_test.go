package plan

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (w *world) numbers(function string) (numbers []int) {
	for _, release := range w.History(function) {
		numbers = append(numbers, release.Number)
	}
	return numbers
}

func TestTheLastTenReleasesAreKeptAndAnyThatIsNeeded(t *testing.T) {
	lastTen := []int{3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	andTheFirst := append([]int{1}, lastTen...)
	for name, c := range map[string]struct {
		// given follows the tenth release. Two more come, which take no calls.
		given       func(*world)
		want, later []int
	}{
		"as usual":             {func(*world) {}, lastTen, lastTen},
		"the first is current": {func(w *world) { w.shift("f", 1, 100) }, andTheFirst, andTheFirst},
		"it has a share":       {func(w *world) { w.shift("f", 1, 1) }, andTheFirst, andTheFirst},
		"it has had one":       {func(w *world) { w.shift("f", 1, 1); w.shift("f", 1, 0) }, andTheFirst, lastTen},
		"a rollback proves it": {func(w *world) { w.apply(w.must(PrepareShift(w.Snapshot, w.History("f")[0], w.now))) }, andTheFirst, lastTen},
		"an operator runs it":  {steps(deployed("g"), func(w *world) { w.givePackage("g", "f-pkg") }), andTheFirst, andTheFirst},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for range keptReleases {
				w.deploy("f")
			}
			c.given(w)
			w.deploy("f", traffic(0))
			w.deploy("f", traffic(0))
			assert.Equal(t, c.want, w.numbers("f"))
			w.pass(time.Hour)
			assert.Equal(t, c.later, w.numbers("f"))
		})
	}
}

func TestFailedAndPendingReleasesPushOutNoKeptOne(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.deploy("f")
	for range 2 * keptReleases {
		w.submit("f")
	}
	for range keptReleases + 1 {
		w.fail("f")
	}
	w.cleanUp()
	assert.Equal(t, []int{1, 2, 4}, w.numbers("f")[:3])
}

func TestTheLastFailuresStayForADay(t *testing.T) {
	w := newWorld(t)
	w.begin("slow")
	for i := range maxFailed {
		w.pass(time.Minute)
		w.begin(fmt.Sprint("f", i))
		w.fail(fmt.Sprint("f", i))
	}
	w.pass(time.Minute)
	w.fail("slow")
	w.cleanUp()
	assert.Empty(t, w.releases("f0"))
	assert.Len(t, w.names(), maxFailed)

	w.pass(failedLifetime - time.Second)
	assert.Equal(t, []string{"packages/slow-pkg"}, w.names())
	assert.Equal(t, w.now.Add(time.Second), NextCleanup(w.Snapshot, w.now))
	w.pass(time.Second)
	assert.Empty(t, w.names())
}

func TestADeployThatNeverEndsFails(t *testing.T) {
	w := newWorld(t)
	w.begin("f", dependencies)
	w.submit("f")
	assert.Equal(t, w.now.Add(resumeDelay), NextCleanup(w.Snapshot, w.now))
	assert.Empty(t, w.pass(deployTimeout-1))
	w.pass(1)
	assert.Equal(t, "1 failed, 2 pending", w.releases("f"))
	assert.Equal(t, []string{"packages/f-pkg", "packages/f-pkg-2"}, w.names())
}

func TestDeleteRelease(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.deploy("f")
	w.deploy("f", noCode, timeout(5))
	w.deploy("f", traffic(10))
	w.deploy("f", traffic(20))
	w.begin("f")
	for number, c := range map[int]struct {
		freesCode bool
		refusal   string
	}{
		1: {freesCode: true},
		2: {freesCode: false},
		3: {refusal: "409 release 3 has calls"},
		4: {refusal: "409 release 4 may still have calls"},
		5: {refusal: "409 release 5 has calls"},
		6: {freesCode: true},
		7: {refusal: "404 you have no release 7"},
	} {
		plan, err := DeleteRelease(w.Snapshot, "f", number)
		assertRefusal(t, c.refusal, err)
		if err == nil && assert.Len(t, plan, 1) {
			assert.Equal(t, Action{Verb: Delete, Resource: Packages, Object: w.History("f")[number-1].Package, FreesCode: c.freesCode}, plan[0])
		}
	}
}

func TestAnArchiveIsFreedWithTheLastReleaseThatHasIt(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.deploy("f", noCode, timeout(5))
	for range keptReleases - 2 {
		w.deploy("f")
	}
	for _, want := range []bool{false, true} {
		w.begin("f")
		w.apply(w.planCommit("f"))
		drops := w.cleanUpReleases(w.now)
		require.Len(t, drops, 1)
		assert.Equal(t, want, drops[0].FreesCode)
		w.cleanUp()
	}
}
