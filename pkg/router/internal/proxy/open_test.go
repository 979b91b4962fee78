package proxy

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
)

func TestAResponsesHeadersAreBounded(t *testing.T) {
	const refused = "500 function/function_error: a response's headers are limited to 64 KiB and 500 lines"
	for name, c := range map[string]struct {
		lines, length int
		memory        int64
		fits          bool
	}{
		"large, and within the limits": {lines: 400, length: 100, memory: 1 << 30, fits: true},
		"too long":                     {lines: 1, length: 70 << 10, memory: 1 << 30},
		"too many lines":               {lines: 501, memory: 1 << 30},
		"more than the share":          {lines: 400, length: 100, memory: 128 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			s.options.Memory = c.memory
			s.warm(func(w http.ResponseWriter, _ *http.Request) {
				for i := range c.lines {
					w.Header().Set(fmt.Sprint("H", i), strings.Repeat("x", c.length))
				}
			}).start()
			if got := s.get(); c.fits {
				assert.Equal(t, http.StatusOK, got.StatusCode)
			} else {
				assert.Contains(t, got.failure(), refused)
			}
		})
	}
}

func TestATenantWithManyWebSocketsIsStillCalledBesideAFlood(t *testing.T) {
	const memory, sockets = 32 << 20, 250
	s := newFixture(t)
	s.options.Memory, s.spec.RequestsPerPod = memory, 1000
	s.warm(func(w http.ResponseWriter, r *http.Request) {
		if r.Header["Upgrade"] == nil {
			return
		}
		conn, _, err := http.NewResponseController(w).Hijack()
		if assert.NoError(t, err) {
			t.Cleanup(func() { _ = conn.Close() })
			_, _ = fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: chat\r\n\r\n")
		}
	}).start()
	for range sockets {
		status, err := bufio.NewReader(s.raw("GET / HTTP/1.1", "Host: a", "Connection: Upgrade", "Upgrade: chat", "", "")).ReadString('\n')
		require.NoError(t, err)
		require.Contains(t, status, "101")
	}
	var err error
	for flooded := (holder{account: &Account{}}); err == nil; {
		err = s.proxy.memory.Acquire(flooded, 64<<10, 1000)
	}
	require.ErrorIs(t, err, fairshare.ErrShare)
	assert.Equal(t, http.StatusOK, s.get().StatusCode)
}
