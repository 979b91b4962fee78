package dial

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/fission-mt/fission-mt/internal/backoff"
)

// replyTimeout is how long the other end may go on sending once it has received all that this end has written.
const replyTimeout = time.Second

// The kernel gives no notice of an empty send queue, so it is asked again after these delays.
var pollBackoff = backoff.Exponential{Initial: 10 * time.Millisecond, Max: time.Second}

// CloseWrite is how a reverse proxy passes on that a WebSocket's client has hung up. Saying so in TCP would make this end
// the first to close. So it waits until the other end has all that was written, which the reset would otherwise
// discard, and then limits how long the proxy waits for a reply.
func (c conn) CloseWrite() error {
	for polls := 1; c.sending(); polls++ {
		time.Sleep(pollBackoff.Delay(polls))
	}
	return c.SetReadDeadline(time.Now().Add(replyTimeout))
}

// sending reports whether the connection is open, and holds bytes that the other end has not acknowledged.
func (c conn) sending() (sending bool) {
	socket, err := c.SyscallConn()
	if err != nil {
		return false
	}
	_ = socket.Control(func(fd uintptr) {
		info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
		sending = err == nil && info.State != unix.BPF_TCP_CLOSE && (info.Unacked > 0 || info.Notsent_bytes > 0)
	})
	return sending
}
