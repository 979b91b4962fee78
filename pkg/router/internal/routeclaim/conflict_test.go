package routeclaim

import (
	"fmt"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

// granted reports whether the leader, given time, lets the trigger have the URL.
func (r *replica) granted(name, url string) bool {
	r.apply(name, url)
	r.settle()
	return r.claims[name].Serves(area(url), nil)
}

func TestWhichClaimsConflict(t *testing.T) {
	for pair, conflict := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a", "/a/"}: false, {"/a", "/a/b"}: false,
		{"/a*", "/a"}: true, {"/a*", "/a/b"}: true, {"/a*", "/ab*"}: false, {"/a*", "/a/*"}: true, {"/a/*", "/a"}: false,
		{"/a/{x}/c", "/a/b/d"}: true, {"/a{x}", "/ab*"}: true, {"/a/{x}", "/c/{x}"}: false,
		{"/a", "h/a"}: true, {"/a*", "h/a/b"}: true, {"h/a", "h/a"}: true, {"h/a", "i/a"}: false,
		{"h/{x}", "h/a"}: true, {"h/{x}", "i/{x}"}: false, {"h/{x}", "/a"}: false, {"/{x}", "h/a"}: true,
	} {
		for first := range 2 {
			r := newWorld().start("z", "b", "static1", "static2")
			assert.True(t, r.granted("z/older", pair[first]))
			assert.Equal(t, !conflict, r.granted("b/younger", pair[1-first]), pair)
			assert.True(t, r.granted("z/own", pair[first]), "a tenant is not its own rival")

			r.unlabel("z")
			r.unlabel("b")
			assert.True(t, r.granted("static1/t", pair[first]) && r.granted("static2/t", pair[1-first]), "static namespaces share")
		}
	}
}

func TestAWholeHostLeavesOlderClaimsTheirRequests(t *testing.T) {
	r := newWorld().start("a", "b", "c")
	r.owners["c"].Reserve([]string{"/kept"})
	assert.True(t, r.granted("b/old", "/old") && r.granted("a/site", "h/{x}") && r.granted("b/new", "/new"))
	for request, tenant := range map[string]string{"h/old": "b", "h/new": "a", "h/x": "a", "i/new": "b", "h/kept/x": ""} {
		assert.Equal(t, tenant, r.servedBy(request), request)
	}
}

func TestAReservationBeatsAge(t *testing.T) {
	r := newWorld().start("a", "b", "c")
	assert.True(t, r.granted("b/t", "/shop/pay"))
	assert.False(t, r.granted("a/t", "/shop/pay"))
	r.owners["a"].Reserve([]string{"/shop"})
	assert.Empty(t, r.servedBy("/shop/pay"), "at once, with no leader")
	r.settle()
	assert.Equal(t, "a", r.servedBy("/shop/pay"))
	assert.False(t, r.granted("b/around", "/sh{x}"))
	assert.True(t, r.granted("b/beside", "/shopping"))

	r.owners["c"].Reserve([]string{"/shop/c"})
	assert.True(t, r.granted("c/t", "/shop/c/x"), "the inner reservation is its tenant's")
	assert.False(t, r.granted("a/inner", "/shop/c/y"))
	r.owners["a"].Reserve(nil)
	r.settle()
	assert.Equal(t, "a", r.servedBy("/shop/pay"), "the loser's age is gone")
}

func TestADormantTriggerComesBackAsTheYounger(t *testing.T) {
	t.Run("nothing was held while its namespace was no tenant", func(t *testing.T) {
		r := newWorld().start("a", "b")
		assert.True(t, r.granted("b/t", "/x"))
		r.unlabel("b")
		assert.True(t, r.granted("a/t", "/x"))
		r.load("b")
		assert.Equal(t, "a", r.servedBy("/x"))
		assert.Equal(t, "a", r.start("b", "a").servedBy("/x"))
	})
	t.Run("a third tenant was in its way", func(t *testing.T) {
		r := newWorld().start("a", "b", "c")
		assert.True(t, r.granted("c/t", "/x/c"))
		assert.False(t, r.granted("b/t", "/x*"))
		assert.True(t, r.granted("a/t", "/x/a"))
		r.unlabel("c")
		r.settle()
		assert.Equal(t, "a", r.servedBy("/x/a"))
		r.store("a/t", nil)
		r.settle()
		assert.Equal(t, "b", r.servedBy("/x/a"))
	})
}

func TestATenantThatTheLeaderCannotReadKeepsItsClaims(t *testing.T) {
	w := newWorld()
	follower := w.start("a", "b")
	assert.True(t, follower.granted("a/t", "/x"))
	leader := w.start("b")
	leader.join("a").Reserve([]string{"/kept"})
	assert.False(t, leader.granted("b/kept", "/kept"))
	leader.granted("b/t", "/x")
	follower.catchUp()
	assert.Equal(t, "a", follower.servedBy("/x"))

	leader.load("a")
	leader.settle()
	assert.Equal(t, "a", leader.servedBy("/x"))
	assert.Nil(t, leader.claims["b/t"].stored)
}

func TestTriggersOfStockFissionAreServedBeforeTheirClaimsAreStored(t *testing.T) {
	w := newWorld()
	w.apply("a/edited", "/y")
	w.apply("a/edited", "/x")
	w.apply("b/unedited", "/x")
	w.apply("a/unedited", "/y")
	w.apply("b/served", "/x")
	w.apply("b/served", "/y")
	served := w.triggers["b/served"]
	served.Status.Conditions, _ = status.Merge(served, nil, metav1.Condition{Type: fv1.HTTPTriggerConditionRouteAdmitted, Status: metav1.ConditionTrue})

	r := w.start("a")
	r.join("b")
	assert.Empty(t, r.servedBy("/x"), "not while a tenant is not loaded")
	r.load("b")
	assert.Equal(t, "b b", r.servedBy("/x")+" "+r.servedBy("/y"))
	w.apply("a/new", "/z")
	r.catchUp()
	assert.Empty(t, r.servedBy("/z"), "a new one waits for the leader")
	r.settle()
	assert.Equal(t, "b b a", r.servedBy("/x")+" "+r.servedBy("/y")+" "+r.servedBy("/z"))
}

func crowded(tenants int) *replica {
	r := newWorld().start("a")
	for i := range tenants {
		tenant := fmt.Sprint("team-", i)
		r.join(tenant).SetLoaded(true)
		r.behind[tenant] = nil
		r.granted(tenant+"/own", "/"+tenant+"*")
		r.granted(tenant+"/hosted", tenant+".test/api")
		delete(r.behind, tenant)
	}
	return r
}

func TestAChangeConcernsOnlyThoseThatItOverlaps(t *testing.T) {
	r := crowded(50)
	r.apply("a/t", "a.test/api")
	r.apply("a/u", "/team-*")
	r.catchUp()
	r.decide("a/t")()
	r.decide("a/u")()
	r.catchUp()
	assert.Equal(t, map[string]bool{"a/t": true, "a/u": true}, r.due)
	assert.Zero(t, testing.AllocsPerRun(100, func() { r.ledger.SoleOwner("a.test", "/api") }))
}

func BenchmarkChange(b *testing.B) {
	for _, tenants := range []int{10, 10_000} {
		b.Run(fmt.Sprint(tenants), func(b *testing.B) {
			r, round := crowded(tenants), 0
			for b.Loop() {
				round++
				r.granted("a/t", fmt.Sprint("/a/", round))
			}
		})
	}
}
