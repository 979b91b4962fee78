package routeclaim

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFollowerStoresWhatAKilledLeaderDidNot(t *testing.T) {
	w := newWorld("a", "b")
	leader, follower := w.start("a", "b"), w.start("a", "b")
	assert.True(t, leader.granted("a/t", "/x"))
	follower.catchUp()
	w.suspend("a")
	follower.save()
	assert.False(t, w.start("b").granted("b/t", "/x"))
}

func TestASuspendedTenantsWholeHostServesNoYoungerClaim(t *testing.T) {
	r := newWorld("a", "b").start("a", "b")
	assert.True(t, r.granted("b/old", "/old") && r.granted("a/site", "h/{x}") && r.granted("b/new", "/new"))
	r.save()
	r.suspend("a")
	for _, r := range []*replica{r, r.start("b")} {
		for request, tenant := range map[string]string{"h/old": "b", "h/new": "", "i/new": "b"} {
			assert.Equal(t, tenant, r.servedBy(request), request)
		}
	}
}

func TestAStaleRecordTakesNoRouteAway(t *testing.T) {
	r := newWorld("a", "b").start("a", "b")
	assert.True(t, r.granted("a/t", "/x"))
	r.save()
	r.store("a/t", nil)
	// With so many not loaded, the next claim cannot say that the leader saw the first one go.
	for i := range maxUnloaded + 1 {
		r.join(fmt.Sprint("loading", i))
	}
	assert.True(t, r.granted("b/t", "/x"))
	r.suspend("a")
	assert.Equal(t, "b", r.servedBy("/x"))
}

func TestAReservationBeatsAHeldClaim(t *testing.T) {
	r := newWorld("a", "b").start("a", "b")
	assert.True(t, r.granted("a/t", "/x"))
	r.suspend("a")
	r.owners["b"].Reserve([]string{"/x"})
	assert.True(t, r.granted("b/t", "/x"))
}

func TestFreeingHoldsWhenItIsSeenBeforeTheSuspension(t *testing.T) {
	r := newWorld("a", "b").start("a", "b")
	assert.True(t, r.granted("a/t", "/x"))
	r.save()
	r.free("a")
	r.catchUp()
	r.suspend("a")
	r.save()
	assert.Empty(t, r.records["a"])
	assert.True(t, r.granted("b/t", "/x"))
}

func TestNothingIsLeftOfADeletedNamespace(t *testing.T) {
	r := newWorld("a").start("a")
	assert.True(t, r.granted("a/t", "/x"))
	r.owners["a"].Reserve([]string{"/kept"})
	r.save()
	r.suspend("a")
	l := r.ledger
	l.SetNamespace("a", nil)
	assert.Empty(t, l.owners)
	assert.Empty(t, l.changed)
	for _, x := range []*index{l.conflicts.reserved, l.conflicts.ownPrefixes, l.conflicts.stored} {
		assert.Zero(t, x.tree.Load().Len())
	}
}

func TestANamespaceMadeAgainDoesNotWaitForItsPredecessorsClaims(t *testing.T) {
	r := newWorld("a").start("a")
	assert.True(t, r.granted("a/t", "/x"))
	r.suspend("a")
	r.store("a/t", nil)
	r.owners["a"], r.behind["a"] = r.ledger.Join("a", "successor", false), nil
	r.owners["a"].SetLoaded(true)
	assert.True(t, r.granted("a/t", "/x"))
}

// This text is in clusters, so every later release must read it.
func TestTheStoredFormOfARecord(t *testing.T) {
	const text = `{"version":2,"claims":[
{"path":"/hook","extent":"exact","since":"2026-01-02T03:04:05.000000006Z"},
{"host":"shop.test","path":"/","extent":"beginning","since":"2026-01-02T03:04:06Z","unloaded":["*"]}
]}
`
	record, err := DecodeRecord(text)
	require.NoError(t, err)
	again, omitted := record.Encode()
	assert.JSONEq(t, text, again)
	assert.Zero(t, omitted)

	for text, problem := range map[string]string{`{"version":3}`: "version 3", `{}`: "version 0", `{`: "decoding", `{"version":1,"claims":[{}]}`: "claim 1"} {
		_, err := DecodeRecord(text)
		assert.ErrorContains(t, err, problem)
	}
}

func TestARecordThatIsTooLargeKeepsTheOldestClaims(t *testing.T) {
	record := NewRecord()
	for i := range int64(1000) {
		record.add(claim{Area: area(fmt.Sprintf("/%d/%s", i, strings.Repeat("x", 2000))), Since: time.Unix(i, 0)})
	}
	text, omitted := record.Encode()
	assert.Less(t, len(text), 1<<20)
	assert.Contains(t, text, `"/0/`)
	decoded, err := DecodeRecord(text)
	require.NoError(t, err)
	assert.Len(t, decoded.claims, 1000-omitted)
}
