package routeclaim

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

// digestOfA is how version 1 names the namespace "a" with the UID "a".
const digestOfA = "ebe9bf7088"

func messageV1(path string, second int, more string) string {
	return fmt.Sprintf(`{"path":%q,"extent":"exact","since":"2020-01-01T00:00:%02d.000000001Z"%s}`, path, second, more)
}

// writeV1 is the write of a leader of version 1. An empty message takes the claim away.
func (w *world) writeV1(name, message string) {
	trigger := w.triggers[name].DeepCopy()
	condition := metav1.Condition{Type: "RouteClaimed", Status: metav1.ConditionTrue, Reason: "Claimed", Message: message}
	if message == "" {
		condition = status.Condition("RouteClaimed", false, "RouteConflict", "refused")
	}
	trigger.Status.Conditions, _ = status.Merge(trigger, trigger.Status.Conditions, condition)
	w.store(name, trigger)
}

func (w *world) summaryOf(name string) string {
	return meta.FindStatusCondition(w.triggers[name].Status.Conditions, "RouteClaimed").Message
}

func TestMigrationDoesNotChangeWhichOfTwoClaimsWins(t *testing.T) {
	for unseen, row := range map[string]struct{ winner, unloaded string }{
		``:                                {"b", ""},
		`,"unseen":["0123456789"]`:        {"b", ""},
		`,"unseen":["` + digestOfA + `"]`: {"a", "unloaded:a,"},
		`,"unseen":["*"]`:                 {"a", "unloaded:_2A,"},
	} {
		// A is suspended, and has no record, while B's claim is migrated.
		w := newWorld("b")
		w.labelled["a"] = false
		w.apply("a/t", "/x")
		w.apply("b/t", "/x")
		w.writeV1("a/t", messageV1("/x", 1, ""))
		w.writeV1("b/t", messageV1("/x", 2, unseen))
		assert.Equal(t, row.winner, w.start("a", "b").servedBy("/x"), "before: %s", unseen)

		leader, before := w.start("b"), w.version
		leader.settle()
		leader.save()
		assert.Equal(t, before+1, w.version, "it takes one write")
		assert.Equal(t, messageV1("/x", 2, unseen), w.summaryOf("b/t"), "older replicas still read the message")
		assert.Equal(t, "extent:exact,path:_2Fx,"+row.unloaded+"since:1577836802000000001", joinParts(w.triggers["b/t"].Status.Conditions))
		assert.Empty(t, leader.claims["b/t"].stored.UnloadedV1, "the digest decides nothing any more")
		assert.NotContains(t, w.records["b"], "unseen")
		assert.Equal(t, row.winner, w.start("a", "b").servedBy("/x"), "after: %s", unseen)
	}
}

func TestWhatAnOlderLeaderWritesLaterStands(t *testing.T) {
	r := newWorld().start("a")
	require.True(t, r.granted("a/t", "/x"))
	r.apply("a/t", "/y")
	r.writeV1("a/t", messageV1("/y", 1, ""))
	r.catchUp()
	assert.Equal(t, "a", r.servedBy("/y"))
	r.settle()
	assert.Equal(t, "extent:exact,path:_2Fy,since:1577836801000000001", joinParts(r.triggers["a/t"].Status.Conditions))

	r.writeV1("a/t", "")
	r.catchUp()
	assert.Empty(t, r.servedBy("/y"))
}

func TestANewClaimIsAlsoInVersion1OnlyDuringAnUpgrade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newWorld().start("b")
		require.True(t, r.granted("b/before", "/before"))
		assert.NotContains(t, r.summaryOf("b/before"), "{")

		r.apply("b/old", "/old")
		r.writeV1("b/old", messageV1("/old", 1, ""))
		r.join("a")
		require.True(t, r.granted("b/during", "/during"))
		assert.JSONEq(t, `{"path":"/during","extent":"exact","since":"2020-01-01T00:00:01.000000002Z","unseen":["`+digestOfA+`"]}`, r.summaryOf("b/during"))

		time.Sleep(rollingUpgradeTimeout)
		require.True(t, r.granted("b/after", "/after"))
		assert.NotContains(t, r.summaryOf("b/after"), "{")
	})
}

func TestARecordOfVersion1HoldsItsClaimsAndIsMigratedWithItsNextWrite(t *testing.T) {
	w := newWorld("a", "b", "c")
	w.labelled["b"] = false
	w.records["b"] = `{"version":1,"claims":[` + messageV1("/x", 1, `,"unseen":["`+digestOfA+`"]`) + `]}`
	w.apply("b/t", "/x")
	w.writeV1("b/t", messageV1("/x", 1, `,"unseen":["`+digestOfA+`"]`))
	r := w.start("c")
	assert.False(t, r.granted("c/t", "/x"))

	w.resume("b")
	r.save()
	assert.JSONEq(t, `{"version":2,"claims":[`+messageV1("/x", 1, `,"unloaded":["a"]`)+`]}`, w.records["b"])
}

func TestTheUpgradesHourOutlastsTheLeaderThatMigrated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld("a")
		w.apply("a/old", "/old")
		w.writeV1("a/old", `{"path":"/old","extent":"exact","since":"1999-01-01T00:00:00Z"}`)
		w.start("a").settle()

		time.Sleep(rollingUpgradeTimeout - time.Minute)
		require.True(t, w.start("a").granted("a/during", "/during"))
		assert.Contains(t, w.summaryOf("a/during"), "{")

		time.Sleep(2 * time.Minute)
		require.True(t, w.start("a").granted("a/after", "/after"))
		assert.NotContains(t, w.summaryOf("a/after"), "{", "our own messages do not extend the hour")
	})
}

func TestARecordStaysInVersion1UnlessItNamesAnUnloadedTenant(t *testing.T) {
	r := newWorld("a").start("a")
	require.True(t, r.granted("a/t", "/x"))
	r.save()
	assert.Contains(t, r.records["a"], `{"version":1,`)
}
