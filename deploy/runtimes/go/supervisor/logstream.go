package main

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxRecorded has room for a panic's trace.
const maxRecorded = 16 << 10

// stream carries a worker's standard output or error to ours. The lock of [logs] guards it.
type stream struct {
	// workerEnd stays open here too, so the stream never ends, and serves each worker that a load starts.
	workerEnd *os.File
	ourEnd    *os.File
	fd        int
	// credentials has room for the sender of a message. It is nil for a pipe.
	credentials []byte
	buffer      []byte
	to          io.Writer

	index int
	// incomplete is the start of a frame.
	incomplete []byte
	unsent     []byte
	// recorded, unless nil, is the latest of what was sent.
	recorded []byte
}

// newPipe returns a stream that can also be opened as /dev/stdout, which a socket cannot.
func newPipe(to io.Writer) (*stream, error) {
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC); err != nil {
		return nil, err
	}
	return newStream(ends, to)
}

// newSocket returns a stream on which the kernel names the process that wrote each part.
func newSocket(to io.Writer) (*stream, error) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	s, err := newStream(ends, to)
	s.credentials = make([]byte, syscall.CmsgSpace(syscall.SizeofUcred))
	return s, errors.Join(err, syscall.SetsockoptInt(s.fd, syscall.SOL_SOCKET, syscall.SO_PASSCRED, 1))
}

func newStream(ends [2]int, to io.Writer) (*stream, error) {
	// Before NewFile, which then has Go's poller watch it.
	err := syscall.SetNonblock(ends[0], true)
	return &stream{
		workerEnd: os.NewFile(uintptr(ends[1]), "log"), ourEnd: os.NewFile(uintptr(ends[0]), "log"), fd: ends[0],
		buffer: make([]byte, 16<<10), to: to,
	}, err
}

// whenReadable calls read whenever there is something new, and again until that finds nothing. It never returns.
func (s *stream) whenReadable(read func() (found bool)) {
	poller, _ := s.ourEnd.SyscallConn() // Fails only for a nil file.
	_ = poller.Read(func(uintptr) (done bool) {
		for more := true; more; {
			more = read()
		}
		return false
	})
}

// readWaiting reads what has been written until now, and no more: a worker that never stops printing must not hold a call up.
// The process is 0 if it is not known.
func (s *stream) readWaiting(take func(process int, data []byte)) (found bool) {
	waiting, _ := unix.IoctlGetInt(s.fd, unix.TIOCINQ)
	for waiting > 0 {
		process, n, err := s.read(s.buffer[:min(waiting, len(s.buffer))])
		if err != nil || n == 0 {
			break
		}
		take(process, s.buffer[:n])
		waiting -= n
		found = true
	}
	return found
}

func (s *stream) read(into []byte) (process, n int, err error) {
	if s.credentials == nil {
		n, err = syscall.Read(s.fd, into)
		return 0, n, err
	}
	// The kernel never joins what different processes wrote.
	n, length, _, _, err := syscall.Recvmsg(s.fd, into, s.credentials, 0)
	if messages, _ := syscall.ParseSocketControlMessage(s.credentials[:length]); len(messages) > 0 {
		if sender, err := syscall.ParseUnixCredentials(&messages[0]); err == nil {
			process = int(sender.Pid)
		}
	}
	return process, n, err
}

func (s *stream) send() {
	if len(s.unsent) == 0 {
		return
	}
	if s.recorded != nil {
		s.recorded = append(s.recorded, s.unsent...)
		s.recorded = s.recorded[max(len(s.recorded)-maxRecorded, 0):]
	}
	_, _ = s.to.Write(s.unsent) // There is nowhere else to say that the log is broken.
	s.unsent = s.unsent[:0]
}

// followPipes returns the streams for a worker's standard output and error.
func (l *logs) followPipes() (stdout, stderr *stream, err error) {
	stdout, outErr := newPipe(os.Stdout)
	stderr, errErr := newPipe(os.Stderr)
	if err := errors.Join(outErr, errErr); err != nil {
		return nil, nil, err
	}
	l.follow(stdout, stderr)
	return stdout, stderr, nil
}
