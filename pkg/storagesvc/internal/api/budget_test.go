package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBudgetBoundsAFloodAndSparesOthers(t *testing.T) {
	b := newBudget(assuredBytes)
	largest := make([]byte, assuredBytes)
	var shares []*share
	stage := func(address string, content []byte) error {
		s, err := b.open(address)
		if err != nil {
			return err
		}
		shares = append(shares, s)
		_, err = s.Write(content)
		return err
	}

	for _, address := range []string{"a", "a", "b", "b"} {
		require.NoError(t, stage(address, largest))
	}
	require.ErrorContains(t, stage("a", []byte{1}), "from one address")
	require.NoError(t, stage("c", largest))
	require.ErrorContains(t, stage("c", []byte{1}), "all uploads")
	for range uploadsPerAddress {
		require.NoError(t, stage("d", nil))
	}
	require.ErrorContains(t, stage("d", nil), "32 uploads")

	for _, s := range shares {
		s.close()
	}
	assert.Zero(t, b.total)
	assert.Empty(t, b.byAddress)
}
