package api

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

const mi, gi = 1 << 20, 1 << 30

// fill stores archives of that size until the tenant is refused, and takes them from the space.
func fill(s *share, size int64) (held total, refused error) {
	for {
		if err := s.check(held, total{}, size); err != nil {
			return held, err
		}
		held.add(store.Archive{Size: size})
		s.space.Free -= size
	}
}

func TestOneTenantsShare(t *testing.T) {
	volume := store.Space{Size: 8 * gi, Free: 8 * gi}
	for name, c := range map[string]struct {
		share      share
		size, want int64
		refusal    string
	}{
		"no limit":             {share{space: volume}, 100 * mi, 20, "limit of 2Gi (a quarter of the volume"},
		"tiny archives":        {share{space: volume}, 0, 16384, "limit of 2Gi"},
		"a larger limit":       {share{space: volume, limit: 5 * gi}, gi, 5, "limit of 5Gi (the profile's storage)"},
		"more than the volume": {share{space: volume, limit: 50 * gi}, gi, 6, "nearly full"},
		"static":               {share{space: volume, static: true}, gi, 6, "nearly full"},
		"a bucket":             {share{}, gi, 99, "limit of 100Gi"},
	} {
		held, refused := fill(&c.share, c.size)
		assert.Equal(t, c.want, held.archives, name)
		assert.ErrorContains(t, refused, c.refusal, name)
	}
}

func TestTenantsThatFillTheVolumeLeaveRoomForASmallOne(t *testing.T) {
	s := share{space: store.Space{Size: 8 * gi, Free: 8 * gi}}
	for range 4 {
		_, refused := fill(&s, 10*mi)
		require.Error(t, refused)
	}
	assert.NoError(t, s.check(total{archives: 10, bytes: 100 * mi}, total{}, 100*mi))
}

func TestTheNumberOfATenantsArchivesIsBounded(t *testing.T) {
	volume := store.Space{Size: 1000 * gi, Free: 1000 * gi}
	for name, c := range map[string]struct {
		share share
		want  int64
	}{
		"a small limit":        {share{limit: mi}, 1000},
		"a limit on a volume":  {share{limit: gi, space: volume}, 8192},
		"static, with a limit": {share{limit: gi, static: true}, 8192},
		"a huge limit":         {share{limit: 1000 * gi}, 50_000},
		"no limit":             {share{}, 50_000},
	} {
		full := total{archives: c.want}
		assert.NoError(t, c.share.check(full, total{archives: 1}, 1), name)
		assert.ErrorContains(t, c.share.check(full, total{}, 1), fmt.Sprintf("limit of %d archives", c.want), name)
	}
}
