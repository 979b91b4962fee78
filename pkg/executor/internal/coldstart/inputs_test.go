package coldstart

import (
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	fissionfake "github.com/fission/fission/pkg/generated/clientset/versioned/fake"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	fix "github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
)

func TestAStartPastItsTenantsShareOfMemoryIsRefusedForCapacity(t *testing.T) {
	run(t, fv1.ExecutorTypePoolmgr, func(t *testing.T, s *stage) {
		const size = 1000
		code := &fv1.Package{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "code"},
			Spec:       fv1.PackageSpec{Deployment: fv1.Archive{Literal: make([]byte, size)}},
		}
		s.starter.Packages = fissionfake.NewSimpleClientset(code).CoreV1().Packages("team")
		// One tenant may hold most of it, but never all.
		s.starter.Memory = fairshare.New[types.UID](2 * inputCost * size)
		r := s.Snapshot().Revision
		r.Literal = true

		first := s.starter.readInputs(t.Context(), r)
		_, failed := first.wait()
		require.Nil(t, failed)

		second := s.starter.readInputs(t.Context(), r)
		_, failed = second.wait()
		second.release()
		require.NotNil(t, failed)
		assert.True(t, failed.Transient, "it is no news for the function's conditions")
		s.Store.Functions.RecordFailure(fix.FunctionUID, r.ID, failed, time.Now())
		assert.Equal(t, answer{refusal: executorapi.CapacityExceeded, after: 250 * time.Millisecond}, <-s.ensure(t.Context(), fix.FunctionUID))

		first.release()
		third := s.starter.readInputs(t.Context(), r)
		defer third.release()
		_, failed = third.wait()
		assert.Nil(t, failed)
	})
}
