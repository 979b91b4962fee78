package routeclaim

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAHostGrantedByNameServesOnlyItsHolders(t *testing.T) {
	r := newWorld().start("a", "b", "c", "all", "static")
	for tenant := range r.owners {
		assert.True(t, r.granted(tenant+"/t", "/"+tenant))
	}
	r.owners["a"].Grant([]string{"Shop.test", "*.a.test"})
	r.owners["c"].Grant([]string{"shop.test"})
	r.owners["all"].Grant([]string{"*"})
	for request, tenant := range map[string]string{
		"shop.test/a": "a", "shop.test/c": "c", "shop.test/all": "all", "shop.test/static": "static",
		"shop.test/b": "", "SHOP.test:443/b": "", "shop.test./b": "", "x.y.a.test/b": "", "x.a.test/c": "", "x.a.test/a": "a",
		"a.test/b": "b", "x.shop.test/b": "b", "other/b": "b",
	} {
		assert.Equal(t, tenant, r.servedBy(request), request)
	}
	assert.True(t, r.granted("a/site", "shop.test/{x}"))
	assert.Equal(t, "a c", r.servedBy("shop.test/b")+" "+r.servedBy("shop.test/c"), "only a holder's older claim stands")

	r.unlabel("a")
	assert.Empty(t, r.servedBy("shop.test/b"), "one holder is left")
	r.owners["c"].Grant(nil)
	assert.Equal(t, "b b", r.servedBy("shop.test/b")+" "+r.servedBy("x.a.test/b"))
}

func TestAClaimWaitsForOneThatWouldOutrankIt(t *testing.T) {
	for _, urls := range [][2]string{{"h/{x}", "/a"}, {"/a", "h/{x}"}} {
		r := newWorld().start("a", "b")
		r.apply("b/t", urls[0])
		r.catchUp()
		write := r.decide("b/t")
		assert.False(t, r.granted("a/t", urls[1]), urls)
		write()
		r.settle()
		assert.True(t, r.claims["a/t"].Serves(area(urls[1]), nil), urls)

		r = newWorld().start("a", "b", "c")
		r.owners["c"].Grant([]string{"h"})
		r.apply("b/t", urls[0])
		r.catchUp()
		r.decide("b/t")
		assert.True(t, r.granted("a/t", urls[1]), "not where the claim for any host gets nothing")
	}
}
