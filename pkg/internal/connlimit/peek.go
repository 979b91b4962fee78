package connlimit

import (
	"errors"
	"syscall"
)

// ReadState says what a read from a socket would find.
type ReadState int

const (
	// NoData means that the socket is open, and a read would wait.
	NoData ReadState = iota
	// HasData means that the peer has sent bytes which nobody has read.
	HasData
	// Closed means that nothing more will come: the peer has closed its half, or the socket is broken or closed.
	Closed
)

// Peek looks into the kernel's buffer for the socket. It neither waits nor takes anything out, so it may run
// while another goroutine reads.
func Peek(socket syscall.RawConn) ReadState {
	state := Closed
	// It fails only for a socket that is closed.
	_ = socket.Control(func(fd uintptr) {
		var next [1]byte
		n, _, err := syscall.Recvfrom(int(fd), next[:], syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
		if n > 0 {
			state = HasData
		} else if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR) {
			state = NoData
		}
	})
	return state
}
