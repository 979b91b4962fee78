package limits

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReservationReadsWithinItsShareAndGivesAllBack(t *testing.T) {
	limiter := New(8<<20, 1)
	read := func(source io.Reader, length int64) (string, error) {
		held, err := limiter.Reserve(Holder{Account: "a"}, 1, 1<<10)
		require.NoError(t, err)
		defer held.Release()
		content, err := held.ReadAll(source, length)
		return string(content), err
	}
	large := strings.Repeat("x", 2<<20)
	for range 3 {
		content, err := read(strings.NewReader(large), -1)
		require.ErrorIs(t, err, limiter.errNoMemory)
		assert.NotEmpty(t, content)
		_, err = read(iotest.ErrReader(io.ErrClosedPipe), int64(len(large)))
		require.ErrorIs(t, err, io.ErrClosedPipe, "an announced length takes no room")
		_, err = read(strings.NewReader(large), int64(len(large)))
		require.ErrorIs(t, err, limiter.errNoMemory)

		for _, length := range []int64{-1, 0, 500 << 10} {
			content, err = read(iotest.HalfReader(strings.NewReader(large[:500<<10])), length)
			require.NoError(t, err)
			assert.Len(t, content, 500<<10)
		}
	}
}

func TestATenantsRequestsOfAllKindsLeaveRoomForTheNextTenant(t *testing.T) {
	const percent = 1 << 20
	calls, sockets, others := Holder{Account: "a", Calls: true}, Holder{Account: "a", Calls: true, Upgrade: true}, Holder{Account: "a"}
	limiter := New(2*100*percent, 1)
	var open []*Reservation
	// fill returns the percentage that the holder gets.
	fill := func(who Holder) (got int) {
		for ; ; got++ {
			held, err := limiter.Reserve(who, 1000, percent)
			if err != nil {
				require.ErrorIs(t, err, limiter.errNoMemory)
				return got
			}
			open = append(open, held)
		}
	}
	for _, order := range [][]Holder{{calls, sockets, others}, {sockets, calls, others}, {others, sockets, calls}} {
		got := map[Holder]int{}
		for _, who := range order {
			got[who] = fill(who)
		}
		assert.Equal(t, 70, got[order[0]], "one kind alone")
		assert.Equal(t, 75, got[calls]+got[sockets]+got[others])
		assert.GreaterOrEqual(t, got[others], 5, "room to fix a function whose calls hang")
		assert.Equal(t, 10, fill(Holder{Account: "b", Calls: true}))
		for _, held := range open {
			held.Release()
		}
		open = nil
	}
}
