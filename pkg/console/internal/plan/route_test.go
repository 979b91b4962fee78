package plan

import (
	"slices"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
)

func TestWhichRoutesAFunctionMayHave(t *testing.T) {
	free := []string{"create packages/f-pkg"}
	const own = "409 another of your functions has the route"
	runCases(t, map[string]planCase{
		"a public one needs no lock":           {options: with(at("/shop"), public), want: free},
		"nor one that begins with a variable":  {options: with(at("/{id}")), want: free},
		"nor every path":                       {options: with(at("/*")), want: free},
		"a literal beside a variable":          {given: deployed("g", at("/a/{id}"), public), options: with(at("/a/new"), public), want: free},
		"a path beside its subpaths":           {given: deployed("g", at("/a/*"), public), options: with(at("/a"), public), want: free},
		"two private ones with their own URLs": {given: deployed("g", at("/shop")), options: with(at("/0123456789ab/shop")), want: free},

		"another function's":         {given: deployed("g", at("/shop")), options: with(at("/shop")), refusal: own + " /shop, namely g;"},
		"that, made public":          {given: deployed("g", at("/shop")), options: with(at("/shop"), public), refusal: own},
		"its shape":                  {given: deployed("g", at("/a/{id}")), options: with(at("/a/{name}")), refusal: own + " /a/{id}, namely g;"},
		"its public URL":             {given: deployed("g", at("/f"), public), refusal: own + " /f, namely g;"},
		"the URL of its preflights":  {given: deployed("g"), options: with(at("/g"), withCORS), refusal: own},
		"that of a deploy under way": {given: begun("g", at("/shop")), options: with(at("/shop")), refusal: own},
		"one that a trigger has yet to get": {
			given: steps(deployed("g"), func(w *world) { w.submit("g", noCode, at("/shop")) }), options: with(at("/shop")), refusal: own,
		},
		"another tenant's prefix": {options: with(at("/ffffffffffff/f")), refusal: "409 the route /ffffffffffff/f is taken"},
		"that, but public":        {options: with(at("/ffffffffffff/f"), public), refusal: "409 the route /ffffffffffff/f is taken"},
		"the prefix itself":       {options: with(at("/0123456789ab"), public), refusal: "400 route: it needs a part"},

		"its own, which an operator's trigger has for other methods": {
			given: steps(deployed("f", at("/shop")), deployed("g"), func(w *world) {
				kubectl(w, "httptriggers/g-route", func(trigger *fv1.HTTPTrigger) { trigger.Spec.RelativeURL = "/shop" })
			}),
			options: with(noCode, methods("PUT")), want: []string{"patch functions/f"},
		},
	}, submitF)
}

func TestARouteIsLockedWhileItIsPrivateOrAboutToBe(t *testing.T) {
	w := newWorld(t)
	locks := func() []string {
		return slices.DeleteFunc(w.names(), func(name string) bool { return !strings.HasPrefix(name, "lock") })
	}
	assertRefusal(t, "409 the route /a is taken", w.must(w.planSubmit("f", at("/a")))[0].IfLocked)
	w.deploy("f", at("/a"))
	w.begin("f", at("/b"))
	assert.Equal(t, []string{"lock/a", "lock/b"}, locks())
	w.finish("f")
	assert.Equal(t, []string{"lock/b"}, locks())
	w.deploy("f", noCode, public)
	assert.Empty(t, locks())
	w.deploy("f", noCode, private)
	assert.Equal(t, []string{"lock/b"}, locks())
}
