package functions

import (
	"testing"
	"testing/synctest"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned/fake"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

// The stock CLI reads a Function, updates its Package and then writes the Function, with no retry.
func TestGoodNewsOfAFunctionInUseWaitsUntilItStopsChanging(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fn := &fv1.Function{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "f", Generation: 2}}
		fn.Status.Conditions = []metav1.Condition{status.Condition(readyCondition, false, "Starting", "")}
		client := fake.NewSimpleClientset(fn)
		written := func(w *statusWriter, r report, p *problem) bool {
			client.ClearActions()
			r.add(readyCondition, p, fv1.FunctionReasonReady, "")
			_, err := writeStatus(t.Context(), w, client.CoreV1().Functions("a"), fn, fn.Status.Conditions, r)
			require.NoError(t, err)
			return len(client.Actions()) > 0
		}
		assert.True(t, written(&statusWriter{}, report{}, nil), "nobody has called it")
		assert.True(t, written(&statusWriter{}, report{inUse: true}, missing("Secret", "s", true)), "bad news")
		assert.False(t, written(&statusWriter{}, report{}, rollingOut()), "another update may be under way")

		var w statusWriter
		assert.False(t, written(&w, report{inUse: true, revision: "1"}, nil))
		time.Sleep(goodNewsDelay)
		assert.False(t, written(&w, report{inUse: true, revision: "2"}, nil), "the Package has just changed")
		time.Sleep(goodNewsDelay)
		assert.True(t, written(&w, report{inUse: true, revision: "2"}, nil))
	})
}
