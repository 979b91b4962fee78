package pods

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"
)

// ErrStale means that a kept-alive connection broke before any of the request was written to it.
var ErrStale = errors.New("the pod had closed the connection")

// RoundTrip sends the request to the slot's pod, whatever host it names. Its error is a [*DialError] or
// [ErrStale] only if no byte of the request has left. The request's context must end after the response is used.
//
// It stands in for [http.Transport], which does not tell whether a pod may have seen a request, repeats one on
// every connection that it keeps, and hands each to two more goroutines.
func (s Slot) RoundTrip(r *http.Request, memory Memory) (*http.Response, error) {
	d := s.newDelivery(memory)
	response, err := d.try(r)
	switch {
	case err == nil, !d.reused, r.Context().Err() != nil:
		return response, err
	case !d.sent:
		return nil, fmt.Errorf("%w: %w", ErrStale, err)
	case d.head.bytes > 0 || !isHarmless(r):
		return nil, err
	}
	// The request may have crossed the runtime's closing of an idle connection.
	if response, err = s.newDelivery(memory).try(r); err != nil {
		return nil, errors.New("the pod took the request twice without an answer, or once and then no connection: " + err.Error())
	}
	return response, nil
}

func (s Slot) newDelivery(memory Memory) *delivery {
	return &delivery{
		balancer: s.endpoint.connections, owner: s.balancer, endpoint: s.endpoint, timeoutsBefore: s.endpoint.timeouts.Load(), head: head{memory: memory},
	}
}

func isHarmless(r *http.Request) bool {
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return r.Body == nil
	default:
		return r.Body == nil && (r.Header["Idempotency-Key"] != nil || r.Header["X-Idempotency-Key"] != nil)
	}
}

// The values of a delivery's progress.
const (
	awaitingHead = iota
	readingBody
	// responded also covers an upgraded connection, whose end says nothing about the pod.
	responded
)

// delivery is one request on one connection. It is also the response's body.
type delivery struct {
	balancer *connections
	conn     *connection
	reused   bool
	// keep undoes the connection's tie to the request's context, unless that has ended.
	keep func() bool
	// unfinished counts the request and the response, until each has wholly passed.
	unfinished atomic.Int32

	// These are for the recovery check, which follows if the context ends before the response does.
	owner          *Balancer
	endpoint       *endpoint
	timeoutsBefore int32
	progress       atomic.Int32
	check          atomic.Pointer[recoveryCheck]

	// These are the writer's. If it runs apart, sent may be read once it has closed begun.
	tried, sent, refused bool
	begun                chan struct{}

	// These are the reader's.
	head           head
	answered, last bool
	body           io.Reader
	ended          error
}

func (d *delivery) try(r *http.Request) (*http.Response, error) {
	c, err := d.balancer.get(r.Context())
	if err != nil {
		return nil, err
	}
	d.conn, d.reused, c.carrying = c, !c.idleSince.IsZero(), d
	d.unfinished.Store(2)
	d.keep = context.AfterFunc(r.Context(), func() { d.abandon(timedOut(r.Context())) })
	trace := httptrace.ContextClientTrace(r.Context())
	if trace != nil && trace.GotConn != nil {
		trace.GotConn(httptrace.GotConnInfo{Conn: c.tcp, Reused: d.reused})
	}
	if d.balancer.options.DisableKeepAlive && r.Header["Upgrade"] == nil {
		r = r.WithContext(r.Context())
		r.Close, d.last = true, true
	}

	if r.Body == nil {
		err = d.write(r)
	} else {
		// A function may answer before it has read it all.
		d.begun = make(chan struct{})
		go func() { _ = d.write(r) }()
		<-d.begun
	}
	var response *http.Response
	if err == nil {
		response, err = d.read(r, trace)
	}
	if err != nil {
		c.close()
		d.check.Load().awaitSignOfLife()
	}
	return response, err
}

func (d *delivery) write(r *http.Request) error {
	err := r.Write(d.conn.writer)
	if err == nil {
		err = d.conn.writer.Flush()
	}
	d.noteWrite(false)
	switch {
	case err == nil:
		d.finishOne()
	case !d.refused:
		// The client's body broke off. A pod that takes no more may still have answered.
		d.conn.close()
	}
	return err
}

func (d *delivery) noteWrite(sent bool) {
	if d.tried {
		return
	}
	if d.tried, d.sent = true, sent; d.begun != nil {
		close(d.begun)
	}
}

func (d *delivery) read(r *http.Request, trace *httptrace.ClientTrace) (*http.Response, error) {
	response, err := http.ReadResponse(d.conn.reader, r)
	for err == nil && response.StatusCode < http.StatusOK && response.StatusCode != http.StatusSwitchingProtocols {
		if response.StatusCode < http.StatusContinue {
			return nil, fmt.Errorf("the status %d does not exist", response.StatusCode)
		}
		if trace != nil && trace.Got1xxResponse != nil {
			err = trace.Got1xxResponse(response.StatusCode, textproto.MIMEHeader(response.Header))
		}
		if err == nil {
			response, err = http.ReadResponse(d.conn.reader, r)
		}
	}
	if err == nil {
		err = d.head.complete(response.Header)
	}
	if err != nil {
		return nil, err
	}
	d.answered, d.last, d.body = true, d.last || response.Close, response.Body
	d.progress.Store(readingBody)
	if d.timeoutsBefore > 0 {
		d.endpoint.timeouts.Store(0)
	}
	switch {
	case response.StatusCode != http.StatusSwitchingProtocols && response.Body == http.NoBody:
		d.finishResponse()
	case response.StatusCode != http.StatusSwitchingProtocols:
		response.Body = d
	case response.Header.Get("Upgrade") == "" || !httpguts.HeaderValuesContainsToken(response.Header["Connection"], "Upgrade"):
		return nil, errors.New("the pod switches to no protocol")
	default:
		d.progress.Store(responded)
		response.Body = tunnel{Reader: d.conn.reader, halfCloser: d.conn.tcp}
	}
	return response, nil
}

func (d *delivery) Read(p []byte) (n int, err error) {
	if d.ended != nil {
		return 0, d.ended
	}
	if n, err = d.body.Read(p); errors.Is(err, io.EOF) {
		d.finishResponse()
	}
	return n, err
}

func (d *delivery) Close() error {
	if d.ended == nil {
		d.ended = http.ErrBodyReadAfterClose
		d.conn.close()
	}
	return nil
}

func (d *delivery) finishResponse() {
	d.ended = io.EOF
	d.progress.Store(responded)
	if d.last || d.conn.reader.Buffered() > 0 {
		d.conn.close()
		return
	}
	d.finishOne()
}

func (d *delivery) finishOne() {
	if d.unfinished.Add(-1) == 0 && d.keep() {
		d.balancer.put(d.conn)
	}
}

// tunnel is an upgraded connection, of which the reader may hold the first bytes.
type tunnel struct {
	io.Reader
	halfCloser
}

type halfCloser interface {
	io.WriteCloser
	CloseWrite() error
}
