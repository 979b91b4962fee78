package plan

import (
	"fmt"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
)

func TestADeploysSecretsMustExistAndFit(t *testing.T) {
	given := func(w *world) { w.putSecret("KEY", strings.Repeat("x", maxVariableBytes-10)) }
	runCases(t, map[string]planCase{
		"they just fit":         {given: given, options: with(secrets("KEY"), variable("A", "123456")), want: []string{"create packages/f-pkg"}},
		"a byte too many":       {given: given, options: with(secrets("KEY"), variable("A", "1234567")), refusal: "413 the sum"},
		"one differs by case":   {given: given, options: with(secrets("key")), refusal: "400 secrets: you have no secret key;"},
		"one is a variable too": {given: given, options: with(secrets("KEY"), variable("KEY", "")), refusal: "400 secrets: KEY is in env too"},
	}, submitF)
}

func TestASecretsValueIsInItsOwnObjectAlone(t *testing.T) {
	w := newWorld(t)
	w.putSecret("KEY", "first")
	w.deploy("f")
	kubectl(w, "functions/f", func(fn *fv1.Function) { fn.Annotations[fnspec.EnvFromAnnotation] = "configmap/own" })
	w.deploy("f", secrets("KEY"))
	name := objects.SecretObjectName("KEY")
	assert.Equal(t, "configmap/own secret/"+name, w.Function("f").Annotations[fnspec.EnvFromAnnotation])

	rotation := w.must(PutSecret(w.Snapshot, "KEY", "second"))
	assert.Equal(t, []string{"patch secrets/KEY"}, writes(rotation))
	w.apply(rotation)
	assert.Equal(t, map[string][]byte{"KEY": []byte("second")}, w.Get(Secrets, name).(*corev1.Secret).Data)
	assert.Equal(t, []objects.Secret{{Name: "KEY", Size: 6}}, w.Secrets())

	_, err := PutSecret(w.Snapshot, "KEY", strings.Repeat("x", maxVariableBytes))
	assertRefusal(t, "413 .* of the function f", err)
	w.deploy("f", secrets())
	assert.Equal(t, "configmap/own", w.Function("f").Annotations[fnspec.EnvFromAnnotation])
}

func TestAtTheLimitOfSecretsOneCanStillBeChanged(t *testing.T) {
	w := newWorld(t)
	for i := range maxSecrets {
		w.putSecret(fmt.Sprint("KEY", i), "value")
	}
	w.putSecret("KEY0", "new")
	_, err := PutSecret(w.Snapshot, "MORE", "value")
	assertRefusal(t, "403 the quota of secrets", err)
}

func TestDeleteSecret(t *testing.T) {
	set, key := func(w *world) { w.putSecret("KEY", "value") }, secrets("KEY")
	deleted := []string{"delete secrets/KEY"}
	runCases(t, map[string]planCase{
		"there is none":           {refusal: `404 you have no secret "KEY"`},
		"nothing needs it":        {given: set, want: deleted},
		"a kept release had it":   {given: steps(set, deployed("f", key), deployed("f", secrets())), want: deleted},
		"a failed one had":        {given: steps(set, begun("f", key), func(w *world) { w.fail("f") }), want: deleted},
		"two functions need it":   {given: steps(set, deployed("g", key), deployed("f", key), begun("f")), refusal: "409 .* of f, g$"},
		"a deploy under way does": {given: steps(set, begun("f", key)), refusal: "409 .* of f$"},
		"a split does":            {given: steps(set, deployed("f"), deployed("f", key, traffic(1))), refusal: "409 .* of f$"},
	}, func(w *world, _ ...option) (Plan, error) { return DeleteSecret(w.Snapshot, "KEY") })
}

func TestAReleaseWhoseSecretHasBeenDeletedGetsNoCalls(t *testing.T) {
	w := newWorld(t)
	w.putSecret("KEY", "value")
	w.deploy("f", secrets("KEY"))
	w.deploy("f", secrets())
	first := w.History("f")[0]
	w.apply(w.must(PrepareShift(w.Snapshot, first, w.now)))
	w.apply(w.must(DeleteSecret(w.Snapshot, "KEY")))

	const refusal = "409 release 1 cannot run any more: .* no secret KEY"
	_, err := CommitShift(w.Snapshot, Shift{Function: "f", Percent: 100}, first, w.now)
	assertRefusal(t, refusal, err)
	_, err = PrepareShift(w.Snapshot, first, w.now)
	assertRefusal(t, refusal, err)
}
