// Package transfer moves archives over HTTP: from any server, and from and to the storage service. It streams, tries
// again after failures that may pass, and gives up on a transfer that stalls.
package transfer

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Transport makes the requests of one transfer. Its errors that are worth another try have the code
// [agentapi.Unavailable], also those from a response's body.
type Transport struct {
	inner *http.Transport
	stall time.Duration
}

// NewTransport returns a transport that must be closed, so that an idle agent holds no connection.
func NewTransport(timeouts Timeouts) *Transport {
	dialer := &net.Dialer{Timeout: timeouts.Dial}
	return &Transport{stall: timeouts.Stall, inner: &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		MaxResponseHeaderBytes: 256 << 10,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return &stallConn{Conn: conn, timeout: timeouts.Stall}, nil
		},
	}}
}

// Close ends the transport's connections.
func (t *Transport) Close() { t.inner.CloseIdleConnections() }

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, errors.New("only http and https are supported")
	}
	response, err := t.inner.RoundTrip(request)
	if err != nil {
		return nil, t.classify(err)
	}
	response.Body = &classifiedBody{ReadCloser: response.Body, transport: t}
	return response, nil
}

func (t *Transport) classify(err error) error {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)), errors.As(err, new(tls.RecordHeaderError)):
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return failure.New(agentapi.Unavailable, "the server broke off the transfer")
	case errors.Is(err, os.ErrDeadlineExceeded) && !isDial(err):
		return failure.New(agentapi.Unavailable, "the transfer stalled for %s", t.stall)
	default:
		return failure.New(agentapi.Unavailable, "%v", err)
	}
}

func isDial(err error) bool {
	operation, ok := errors.AsType[*net.OpError](err)
	return ok && operation.Op != "read" && operation.Op != "write"
}

type classifiedBody struct {
	io.ReadCloser
	transport *Transport
}

func (b *classifiedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.transport.classify(err)
	}
	return n, err
}

// stallConn fails when no byte has moved in either direction for a time. Each call moves both deadlines, because
// net/http waits to read the response all the while that it writes the request.
type stallConn struct {
	net.Conn
	timeout time.Duration
}

func (c *stallConn) Read(buffer []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Read(buffer)
}

func (c *stallConn) Write(buffer []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(buffer)
}
