package plan

import (
	"fmt"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

func (w *world) isPublic(function string) bool { return objects.ExposureOf(w.Trigger(function)).Public }

func TestATriggerShowsItsFunctionsExposure(t *testing.T) {
	for want, options := range map[string][]option{
		"private /0123456789ab/f [GET]":        {},
		"private /a/{id} [PUT POST]":           {at("/a/{id}"), methods("PUT", "POST")},
		"private /0123456789ab/* [GET]":        {at("/*")},
		"private /a [GET] cors":                {at("/a"), withCORS},
		"public /0123456789ab/f [GET]":         {public},
		"public /0123456789ab/a/* [GET]":       {at("/a/*"), public},
		"public /0123456789ab/{id} [GET] cors": {at("/{id}"), public, withCORS},
	} {
		w := newWorld(t)
		w.deploy("f", at("/before/*"), public, withCORS, methods("DELETE"))
		options = append(options, noCode, whole)
		w.deploy("f", options...)
		trigger := w.Trigger("f")
		got := fmt.Sprint(trigger.Annotations[annotation.Visibility], " ", objects.PathOf(trigger), " ", trigger.Spec.Methods)
		if trigger.Spec.CorsConfig != nil {
			got += " cors"
		}
		assert.Equal(t, want, got)
		assert.Equal(t, w.isPublic("f"), trigger.Annotations[wellknown.ConfinedAnnotation] == "true", want)
		assert.Empty(t, w.must(w.planSubmit("f", options...)), "%s: the same again changes nothing", want)
	}
}

func TestATriggerIsPrivateBeforeItsCommitAndPublicOnlyAfterIt(t *testing.T) {
	deleteTrigger := func(w *world) { w.Remove(HTTPTriggers, "f-route") }
	for name, c := range map[string]struct {
		given                 func(*world)
		access                option
		ifCommitted, ifFailed bool
	}{
		"to private":                             {given: deployed("f", public), access: private, ifFailed: true},
		"to public":                              {given: deployed("f"), access: public, ifCommitted: true},
		"to private, with an operator's trigger": {given: steps(deployed("f"), func(w *world) { w.byOperator("httptriggers/f-route") }), access: private},
		"to public, with a new trigger":          {given: steps(deployed("f"), deleteTrigger), access: public, ifCommitted: true},
		"to private, with a new trigger":         {given: steps(deployed("f", public), deleteTrigger), access: private},
	} {
		for _, committed := range []bool{true, false} {
			w := newWorld(t)
			c.given(w)
			w.begin("f", c.access)
			plan := w.planCommit("f")
			w.apply(uncommitted(plan))
			w.cleanUp()
			assert.False(t, w.isPublic("f"), "%s: while the commit may arrive", name)
			if committed {
				w.apply(Plan{plan.Commit()})
			} else {
				w.fail("f")
			}
			w.cleanUp()
			assert.Equal(t, committed && c.ifCommitted || !committed && c.ifFailed, w.isPublic("f"), "%s: committed is %t", name, committed)
		}
	}
}

func TestAnEditBuildsOnACommitThatTheTriggerHasYetToFollow(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.submit("f", noCode, public, at("/shop"))
	w.submit("f", noCode, private)
	w.submit("f", noCode, methods("PUT"))
	w.cleanUp()
	assert.Equal(t, objects.Exposure{Route: "/shop", Methods: []string{"PUT"}}, objects.ExposureOf(w.Trigger("f")))
}

func TestANewFunctionInheritsNothingFromTheTriggerOfAnUnfinishedCommit(t *testing.T) {
	w := newWorld(t)
	w.begin("f", public, at("/first"), methods("PUT"))
	w.begin("f", at("/second"))
	w.apply(uncommitted(w.planCommit("f")))
	w.fail("f")
	w.pass(pendingTime - time.Second)

	w.start("f")
	plan := w.planCommit("f")
	w.apply(uncommitted(plan))
	w.pass(pendingTime - time.Second)
	w.apply(Plan{plan.Commit()})
	assert.Equal(t, objects.Exposure{Route: "/second", Methods: []string{"GET"}}, objects.ExposureOf(w.Trigger("f")))
}

func TestADeployLeavesAnOperatorsTriggerAsItIs(t *testing.T) {
	add := func(visibility string) func(*world) {
		return func(w *world) {
			w.apply(Plan{create(HTTPTriggers, &fv1.HTTPTrigger{
				ObjectMeta: metav1.ObjectMeta{Name: "own", Annotations: map[string]string{annotation.Visibility: visibility}},
				Spec:       fv1.HTTPTriggerSpec{RelativeURL: "/own", FunctionReference: objects.Reference("f")},
			})})
		}
	}
	deleteOurs := func(w *world) { w.Remove(HTTPTriggers, "f-route") }
	for name, given := range map[string]func(*world){
		"it waits for a new function":        add("public"),
		"it is beside the console's":         steps(deployed("f"), add("public")),
		"it has taken that one's place":      steps(deployed("f"), deleteOurs, add("public")),
		"it is private, unlike the last one": steps(deployed("f", public), deleteOurs, add("private")),
	} {
		w := newWorld(t)
		given(w)
		trigger := w.Get(HTTPTriggers, "own")
		w.deploy("f")
		assert.Same(t, trigger, w.Get(HTTPTriggers, "own"), name)
	}
}

func TestAnOperatorsEditOfTheTriggerStaysUntilTheUserChangesThatSetting(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	kubectl(w, "httptriggers/f-route", func(trigger *fv1.HTTPTrigger) {
		trigger.Spec.Methods = []string{"PUT"}
		trigger.Annotations[annotation.Visibility] = "public"
	})
	w.deploy("f")
	assert.True(t, w.isPublic("f"))
	w.deploy("f", noCode, private)
	assert.Equal(t, objects.Exposure{Route: "/0123456789ab/f", Methods: []string{"PUT"}}, objects.ExposureOf(w.Trigger("f")))
}

func TestAFunctionWithoutATriggerGetsOneOnlyIfTheEditNeedsIt(t *testing.T) {
	given := steps(deployed("f"), func(w *world) { w.Remove(HTTPTriggers, "f-route") })
	runCases(t, map[string]planCase{
		"a TTL":    {given: given, options: with(noCode, ttl(time.Hour)), want: []string{"patch functions/f"}},
		"a method": {given: given, options: with(noCode, methods("PUT")), want: []string{"create httptriggers/f-route", "patch functions/f"}},
		"no room": {
			given: steps(given, func(w *world) { w.limit(HTTPTriggers, 0) }), options: with(noCode, public), refusal: "403 the quota of httptriggers",
		},
	}, submitF)
}
