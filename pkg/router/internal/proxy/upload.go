package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

const (
	maxReadAhead   = 64 << 10
	readAheadPiece = 4 << 10
)

// upload is the request's body, which outlives an attempt that sent nothing.
type upload struct {
	source io.Reader
	// unread is how many bytes the client has yet to send, or negative if it has not said.
	unread int64
	// trailerIn gets its values when the body ends. trailerOut names those that are passed on.
	trailerIn, trailerOut http.Header
	// pending is set until the client has sent it all.
	pending atomic.Bool
	// broken is set if reading from the client has failed.
	broken atomic.Bool
	// started is set once a pod has begun to read, or none will.
	started atomic.Bool
	// ahead is nil unless the request has had to wait.
	ahead *readAheadBuffer
}

// readAheadBuffer is what has been read of a body for a pod that is yet to come.
type readAheadBuffer struct {
	mu      sync.Mutex
	changed sync.Cond
	data    bytes.Buffer
	err     error
	filling bool
}

// ReadAhead takes in a small body while its request waits, since net/http notices that a client has left only
// once the body is read. It works in the background, so a sender that is slow, or waits for the response, is not
// held up.
func (c *call) ReadAhead() {
	u := &c.upload
	if u.source == nil || u.ahead != nil || c.request.ContentLength > maxReadAhead || c.request.Header.Get("Expect") != "" {
		return
	}
	size := c.request.ContentLength
	if size < 0 {
		size = maxReadAhead
	}
	// A buffer that grows can be twice its content.
	if !c.memory.Hold(2 * (size + readAheadPiece)) {
		return
	}
	u.ahead = &readAheadBuffer{filling: true}
	u.ahead.changed.L = &u.ahead.mu
	go func() {
		piece := make([]byte, readAheadPiece)
		for more := true; more; {
			n, err := u.receive(piece)
			more = u.ahead.add(piece[:n], err, !u.started.Load())
		}
		if u.broken.Load() && !u.started.Load() {
			c.cancel(badBody())
		}
	}()
}

func (b *readAheadBuffer) add(piece []byte, err error, wanted bool) (more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data.Write(piece)
	b.err = err
	b.filling = wanted && err == nil && b.data.Len() <= maxReadAhead
	b.changed.Broadcast()
	return b.filling
}

// take returns neither bytes nor an error once the rest is to be read from the client.
func (b *readAheadBuffer) take(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.filling && b.data.Len() == 0 {
		b.changed.Wait()
	}
	if b.data.Len() > 0 {
		return b.data.Read(p)
	}
	return 0, b.err
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.next(p)
	if errors.Is(err, io.EOF) {
		for name := range u.trailerOut {
			u.trailerOut[name] = u.trailerIn[name]
		}
	}
	return n, err
}

func (u *upload) next(p []byte) (int, error) {
	u.started.Store(true)
	if u.ahead != nil {
		if n, err := u.ahead.take(p); n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
	}
	return u.receive(p)
}

func (u *upload) receive(p []byte) (int, error) {
	n, err := u.source.Read(p)
	u.unread -= int64(n)
	// A signed call's body is in memory, and would tell of its end only after its last bytes had gone to the pod.
	if u.unread == 0 && err == nil {
		err = io.EOF
	}
	if errors.Is(err, io.EOF) {
		u.pending.Store(false)
	} else if err != nil {
		u.broken.Store(true)
	}
	return n, err
}

func (*upload) Close() error { return nil }
