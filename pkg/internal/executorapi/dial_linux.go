package executorapi

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// limitRetransmission covers a request that is never acknowledged, during which TCP sends no probes.
func limitRetransmission(_, _ string, socket syscall.RawConn) error {
	var refused error
	err := socket.Control(func(fd uintptr) {
		refused = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(maxSilence.Milliseconds()))
	})
	return errors.Join(err, refused)
}
