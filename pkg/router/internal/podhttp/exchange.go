package podhttp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"
)

// The phases of an exchange's response.
const (
	awaitingHead = iota
	readingBody
	// complete also covers an upgraded connection, whose end says nothing about the pod.
	complete
)

// exchange is one request and its response on one connection. It is also the response's body.
//
// Up to three goroutines use it. The caller's reads the response. A request with a body is written by a second one,
// because a function may answer before it has read the body. A third runs abandon if the request's context ends
// first. Whichever of the first two finishes last returns the connection to the idle ones, unless the third has begun.
type exchange struct {
	client *Client
	conn   *conn
	reused bool
	// stopAbandon keeps abandon from running. It reports false if it is too late for that.
	stopAbandon func() bool
	// unfinished counts the request until it is written to its end, and the response until it is read to its end.
	unfinished atomic.Int32

	// These are shared with abandon.
	caller         sender
	writer         sync.WaitGroup
	began          time.Time
	timeoutsBefore int32
	phase          atomic.Int32
	check          atomic.Pointer[recoveryCheck]

	// These are the writer's. If it is a goroutine of its own, others may read sent once it has closed firstWrite, and
	// written, which says that the whole request has left, once it is done.
	attempted, sent, written, writeFailed bool
	firstWrite                            chan struct{}

	// These are the reader's.
	head       headMeter
	hasHead    bool
	closeAfter bool
	body       io.Reader
	// bodyErr is what Read returns once the body has ended or is closed.
	bodyErr error
}

func (c *Client) newExchange(caller sender) *exchange {
	return &exchange{client: c, caller: caller, began: time.Now(), timeoutsBefore: c.timeouts.Load(), head: headMeter{caller: caller}}
}

// attach gives the exchange its connection, which is abandoned if ctx ends. One call of write must follow.
func (x *exchange) attach(ctx context.Context, c *conn) {
	c.exchange = x
	x.conn = c
	x.reused = !c.idleSince.IsZero()
	x.unfinished.Store(2)
	x.writer.Add(1)
	x.stopAbandon = context.AfterFunc(ctx, func() { x.abandon(errors.Is(context.Cause(ctx), ErrTimedOut)) })
}

// run sends the request, and returns once the response's head has been read.
func (x *exchange) run(r *http.Request, c *conn) (response *http.Response, err error) {
	ctx := r.Context()
	x.attach(ctx, c)
	trace := httptrace.ContextClientTrace(ctx)
	if trace != nil && trace.GotConn != nil {
		trace.GotConn(httptrace.GotConnInfo{Conn: c.socket, Reused: x.reused})
	}
	if x.client.options.DisableKeepAlive && r.Header["Upgrade"] == nil {
		r = r.WithContext(ctx)
		r.Close = true
		x.closeAfter = true
	}

	if r.Body == nil {
		err = x.write(r)
	} else {
		x.writeInBackground(r)
	}
	if err == nil {
		response, err = x.read(r, trace)
	}
	if err != nil {
		c.close()
		x.awaitCheck()
	}
	return response, err
}

// awaitCheck gives the recovery check, if abandon has begun one, a moment to find the pod alive.
func (x *exchange) awaitCheck() {
	if check := x.check.Load(); check != nil {
		check.awaitSignOfLife()
	}
}

// writeInBackground returns once it is known whether any byte has left.
func (x *exchange) writeInBackground(r *http.Request) {
	x.firstWrite = make(chan struct{})
	go func() { _ = x.write(r) }()
	<-x.firstWrite
}

func (x *exchange) write(r *http.Request) error {
	defer x.writer.Done()
	err := r.Write(x.conn.writer)
	if err == nil {
		err = x.conn.writer.Flush()
	}
	x.noteFirstWrite(false)
	switch {
	case err == nil:
		x.written = true
		x.finishOne()
	case !x.writeFailed:
		// The client's body broke off, so the pod would wait for the rest for ever. In the other case the pod takes
		// no more, and the connection stays open since it may still have answered.
		x.conn.close()
	}
	return err
}

// podHasRequest ends the writing of the request, and reports whether all of it has left.
//
// A pod can be at work on a request before its writer has returned from the last write, so this waits for the writer.
// That takes no time: the deadline ends a write that the pod does not take, and nothing is left to read from the client.
func (x *exchange) podHasRequest() bool {
	// This comes first, so that the end of an upload cannot slip out after the question below.
	_ = x.conn.socket.SetWriteDeadline(time.Now())
	if x.caller.IsUploading() {
		return false
	}
	x.writer.Wait()
	return x.written
}

// noteFirstWrite records whether the first write to the socket sent anything. Later calls do nothing.
func (x *exchange) noteFirstWrite(sent bool) {
	if x.attempted {
		return
	}
	x.attempted = true
	x.sent = sent
	if x.firstWrite != nil {
		close(x.firstWrite)
	}
}

// read reads the response's head, and gives the response a body that knows when the connection can be reused.
func (x *exchange) read(r *http.Request, trace *httptrace.ClientTrace) (*http.Response, error) {
	response, err := x.readFinalHead(r, trace)
	if err != nil {
		return nil, err
	}
	x.hasHead = true
	x.closeAfter = x.closeAfter || response.Close
	x.body = response.Body
	x.phase.Store(readingBody)
	if x.timeoutsBefore > 0 {
		x.client.timeouts.Store(0)
	}
	switch {
	case response.StatusCode == http.StatusSwitchingProtocols:
		if response.Header.Get("Upgrade") == "" || !httpguts.HeaderValuesContainsToken(response.Header["Connection"], "Upgrade") {
			return nil, errors.New("the pod switches to no protocol")
		}
		x.phase.Store(complete)
		response.Body = tunnel{Reader: x.conn.reader, halfCloser: x.conn.socket}
	case response.Body == http.NoBody:
		x.finishResponse()
	default:
		response.Body = x
	}
	return response, nil
}

// readFinalHead passes informational responses, such as 103 Early Hints, to the trace, and returns the one after them.
func (x *exchange) readFinalHead(r *http.Request, trace *httptrace.ClientTrace) (*http.Response, error) {
	for {
		response, err := http.ReadResponse(x.conn.reader, r)
		if err != nil {
			return nil, err
		}
		conceal(response.Header)
		switch {
		case response.StatusCode < http.StatusContinue:
			return nil, fmt.Errorf("the status %d does not exist", response.StatusCode)
		case response.StatusCode >= http.StatusOK, response.StatusCode == http.StatusSwitchingProtocols:
			return response, x.head.checkParsed(response)
		case trace != nil && trace.Got1xxResponse != nil:
			if err := trace.Got1xxResponse(response.StatusCode, textproto.MIMEHeader(response.Header)); err != nil {
				return nil, err
			}
		}
	}
}

// Read reads the response's body.
func (x *exchange) Read(p []byte) (int, error) {
	if x.bodyErr != nil {
		return 0, x.bodyErr
	}
	n, err := x.body.Read(p)
	if errors.Is(err, io.EOF) {
		x.finishResponse()
	}
	return n, err
}

// Close closes the connection too, unless the body has been read to its end.
func (x *exchange) Close() error {
	if x.bodyErr == nil {
		x.bodyErr = http.ErrBodyReadAfterClose
		x.conn.close()
	}
	return nil
}

func (x *exchange) finishResponse() {
	x.bodyErr = io.EOF
	x.phase.Store(complete)
	// Bytes after the end of a response would be taken for the start of the next.
	if x.closeAfter || x.conn.reader.Buffered() > 0 {
		x.conn.close()
		return
	}
	x.finishOne()
}

// finishOne counts the request or the response as finished, and makes the connection idle once both are.
func (x *exchange) finishOne() {
	left := x.unfinished.Add(-1)
	if left == 0 && x.stopAbandon() {
		x.client.idle.push(x.conn, x.client.options.IdleConnections)
	}
}

// tunnel is an upgraded connection. It reads through the buffer, which may hold the first bytes of the new protocol.
type tunnel struct {
	io.Reader
	halfCloser
}

type halfCloser interface {
	io.WriteCloser
	CloseWrite() error
}
