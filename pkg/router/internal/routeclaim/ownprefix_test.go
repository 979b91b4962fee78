package routeclaim

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

func TestWhichClaimsReachIntoAnothersOwnPrefix(t *testing.T) {
	for url, served := range map[string]bool{
		"/shop/x": false, "/shop/": false, "/shop*": false, "/sh{x}": false, "h/shop/x": false,
		"/shop": true, "/shopping/x": true, "h/{x}": true,
	} {
		assert.Equal(t, served, newWorld().start("shop", "b").granted("b/t", url), url)
		assert.Equal(t, served, newWorld("shop").start("b").granted("b/t", url), "before it is added: %s", url)
	}
	assert.True(t, newWorld().start("shop", "static").granted("static/t", "/{x}"), "the operator's catch-all")
	assert.True(t, newWorld().start("static1", "static2").granted("static2/t", "/static1/x"))

	r := newWorld().start("shop", "b")
	assert.False(t, r.granted("b/t", "/shop/x"))
	r.owners["b"].Reserve([]string{"/shop"})
	r.settle()
	assert.Equal(t, "b", r.servedBy("/shop/x"), "a reservation outranks a name")

	r = newWorld().start("shop", "b")
	r.owners["b"].Grant([]string{"h"})
	assert.True(t, r.granted("b/t", "h/shop/x"), "on a host that is b's alone")
}

func TestANewTenantCostsNothingToOneThatServesUnderItsPrefix(t *testing.T) {
	r := newWorld().start("b", "c")
	assert.True(t, r.granted("b/users", "/api/users"))
	r.load("api")
	assert.Equal(t, "b", r.servedBy("/api/users"))
	assert.True(t, r.granted("b/orders", "/api/orders") && r.granted("api/own", "/api/own"))
	assert.False(t, r.granted("c/t", "/api/c"))

	r.store("b/users", nil)
	r.store("b/orders", nil)
	assert.False(t, r.granted("b/users", "/api/users"), "once it has left, it is like any other")
}

func TestWhatStockFissionServedUnderAnothersPrefixStays(t *testing.T) {
	w := newWorld()
	w.apply("static/t", "/shop/static")
	w.apply("b/served", "/shop/served")
	w.apply("c/unserved", "/shop/unserved")
	served := w.triggers["b/served"]
	served.Status.Conditions, _ = status.Merge(served, nil, metav1.Condition{Type: fv1.HTTPTriggerConditionRouteAdmitted, Status: metav1.ConditionTrue})
	r := w.start("b", "c", "static", "shop")
	for range 2 {
		for request, tenant := range map[string]string{"/shop/static": "static", "/shop/served": "b", "/shop/unserved": ""} {
			assert.Equal(t, tenant, r.servedBy(request), request)
		}
		r.settle()
	}
}
