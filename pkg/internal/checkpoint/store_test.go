package checkpoint

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
)

func TestALongListIsNeitherWrittenNorDecoded(t *testing.T) {
	data, err := encode(make([]int, maxValues+1))
	require.ErrorIs(t, err, ErrTooLarge)
	var list []int
	require.ErrorIs(t, decode(data, &list), ErrTooLarge)
	assert.Empty(t, list)
}

func TestTheLeaseIsLabelled(t *testing.T) {
	leases := fake.NewSimpleClientset().CoordinationV1().Leases("a")
	s := newStore(leases, "timer")
	_, err := s.read(t.Context())
	require.NoError(t, err)
	require.NoError(t, s.write(t.Context(), "data"))
	lease, err := leases.Get(t.Context(), "fission-mt-timer-checkpoint", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"fission.io/checkpoint-of": "timer"}, lease.Labels)
}
