package executorapi

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// deafen makes the server's end of a connection drop every packet, as the address of a pod that is gone does.
func deafen(t *testing.T, conn net.Conn) {
	socket, err := conn.(*net.TCPConn).SyscallConn()
	assert.NoError(t, err)
	dropAll := &unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	assert.NoError(t, socket.Control(func(fd uintptr) {
		assert.NoError(t, unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, dropAll))
	}))
}

func TestALeaderThatFallsSilentIsGivenUp(t *testing.T) {
	for name, betweenCalls := range map[string]bool{"during a call": false, "between calls": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var dead atomic.Bool
			client := NewClient(replica(t, func(w http.ResponseWriter, _ *http.Request) {
				if dead.Swap(true) {
					_ = json.NewEncoder(w).Encode(PodResponse{})
					return
				}
				conn, _, err := http.NewResponseController(w).Hijack()
				assert.NoError(t, err)
				t.Cleanup(func() { _ = conn.Close() })
				deafen(t, conn)
				if betweenCalls {
					_, err = conn.Write([]byte("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"))
					assert.NoError(t, err)
				}
			}), master())
			defer client.Close()
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()

			if betweenCalls {
				require.NoError(t, client.Report(ctx, Activity{}))
			}
			_, err := client.Ensure(ctx, PodRequest{})
			assert.NoError(t, err)
		})
	}
}
