package views

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAFunctionsState(t *testing.T) {
	notReady := func(reason string, generation int64) []metav1.Condition {
		return []metav1.Condition{{
			Type: fv1.FunctionConditionReady, Status: metav1.ConditionFalse, Reason: reason, ObservedGeneration: generation,
			Message: "SyntaxError",
		}}
	}
	for name, c := range map[string]struct {
		// build is empty for code that needs none.
		build        fv1.BuildStatus
		conditions   []metav1.Condition
		state, cause string
	}{
		"never called":              {state: "ready"},
		"being built":               {build: fv1.BuildStatusRunning, state: "building"},
		"built":                     {build: fv1.BuildStatusSucceeded, state: "ready"},
		"failed to build":           {build: fv1.BuildStatusFailed, state: "failed", cause: "the log"},
		"starting":                  {conditions: notReady("Starting", 2), state: "ready"},
		"failed to load":            {conditions: notReady("SpecializationFailed", 2), state: "failed", cause: "SyntaxError"},
		"older code failed to load": {conditions: notReady("SpecializationFailed", 1), state: "ready"},
	} {
		fn := &fv1.Function{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Status: fv1.FunctionStatus{Conditions: c.conditions}}
		pkg := &fv1.Package{Status: fv1.PackageStatus{BuildStatus: c.build, BuildLog: "the log"}}
		if c.build != "" {
			pkg.Spec.Source.Literal = []byte("code")
		}
		state, cause := stateOf(fn, pkg)
		assert.Equal(t, c.state, state, name)
		assert.Equal(t, c.cause, cause, name)
	}
}
