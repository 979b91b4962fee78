package functions

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned/fake"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

// A failure is cleared by the Package's update, which the stock CLI follows with the Function's.
func TestReadyIsWrittenAtOnceAfterAStartButNotAfterAFailure(t *testing.T) {
	for reason, atOnce := range map[string]bool{reasonStarting: true, "SpecializationFailed": false} {
		fn := &fv1.Function{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "f"}}
		fn.Status.Conditions = []metav1.Condition{status.Condition(readyCondition, false, reason, "")}
		client := fake.NewSimpleClientset(fn)
		var r report
		r.add(readyCondition, nil, fv1.FunctionReasonReady, "")

		wait, err := writeStatus(t.Context(), &statusWriter{}, client.CoreV1().Functions("a"), fn, fn.Status.Conditions, r)
		require.NoError(t, err)
		assert.Equal(t, atOnce, len(client.Actions()) == 1, reason)
		assert.Equal(t, atOnce, wait == 0, reason)
	}
}
