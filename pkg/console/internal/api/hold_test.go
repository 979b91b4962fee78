package api

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHoldReadsWithinItsShareAndGivesAllBack(t *testing.T) {
	holds := newHolds(8 << 20)
	read := func(source io.Reader, length int64) (string, error) {
		held, err := holds.open(holder{account: "a"}, 1, 1<<10)
		require.NoError(t, err)
		defer held.release()
		content, err := held.readAll(source, length)
		return string(content), err
	}
	large := strings.Repeat("x", 2<<20)
	for range 3 {
		content, err := read(strings.NewReader(large), -1)
		require.ErrorIs(t, err, holds.noRoom)
		assert.NotEmpty(t, content)
		_, err = read(iotest.ErrReader(io.ErrClosedPipe), int64(len(large)))
		require.ErrorIs(t, err, io.ErrClosedPipe, "an announced length takes no room")
		_, err = read(strings.NewReader(large), int64(len(large)))
		require.ErrorIs(t, err, holds.noRoom)

		for _, length := range []int64{-1, 0, 500 << 10} {
			content, err = read(iotest.HalfReader(strings.NewReader(large[:500<<10])), length)
			require.NoError(t, err)
			assert.Len(t, content, 500<<10)
		}
	}
}

func TestATenantsRequestsOfAllKindsLeaveRoomForTheNextTenant(t *testing.T) {
	const percent = 1 << 20
	calls, sockets, others := holder{account: "a", calls: true}, holder{account: "a", calls: true, upgrade: true}, holder{account: "a"}
	holds := newHolds(2 * 100 * percent)
	var open []*hold
	// fill returns the percentage that the holder gets.
	fill := func(who holder) (got int) {
		for ; ; got++ {
			held, err := holds.open(who, 1000, percent)
			if err != nil {
				require.ErrorIs(t, err, holds.noRoom)
				return got
			}
			open = append(open, held)
		}
	}
	for _, order := range [][]holder{{calls, sockets, others}, {sockets, calls, others}, {others, sockets, calls}} {
		got := map[holder]int{}
		for _, who := range order {
			got[who] = fill(who)
		}
		assert.Equal(t, 70, got[order[0]], "one kind alone")
		assert.Equal(t, 75, got[calls]+got[sockets]+got[others])
		assert.GreaterOrEqual(t, got[others], 5, "room to mend a function whose calls hang")
		assert.Equal(t, 10, fill(holder{account: "b", calls: true}))
		for _, held := range open {
			held.release()
		}
		open = nil
	}
}

func TestCallersBehindAProxyAreToldApartByWhatItAdds(t *testing.T) {
	for forwarded, want := range map[string]string{
		"":                          "192.0.2.1",
		"made up":                   "192.0.2.1",
		"made up, 198.51.100.7":     "192.0.2.1 for 198.51.100.7",
		"198.51.100.7:4711":         "192.0.2.1 for 198.51.100.7",
		"2001:db8:1:2:3:4:5:6":      "192.0.2.1 for 2001:db8:1:2::",
		"[::ffff:198.51.100.7]:443": "192.0.2.1 for 198.51.100.7",
	} {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.Header.Set("X-Forwarded-For", forwarded)
		assert.Equal(t, want, addressOf(request), forwarded)
	}
}
