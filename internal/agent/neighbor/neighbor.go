// Package neighbor talks to the container beside the agent, which is a runtime or a builder.
package neighbor

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Where the stock protocol has them listen.
const (
	RuntimeAddress = "127.0.0.1:8888"
	BuilderAddress = "127.0.0.1:8001"
)

const (
	// The pause between two tries to connect is a fiftieth of the time waited so far, within these bounds. So it adds
	// little to a cold start, and a container that never starts costs little.
	minPause = 5 * time.Millisecond
	maxPause = 250 * time.Millisecond

	// A server that hangs up maxHangUps times in a row, hangUpPause apart, will never answer the question.
	maxHangUps  = 4
	hangUpPause = 50 * time.Millisecond

	defaultAnswerTimeout = 5 * time.Second
)

// Client talks to one container.
type Client struct {
	Address string
	// AnswerTimeout, if set, replaces the time after which a question is asked again.
	AnswerTimeout time.Duration
}

// Wait returns once the container listens.
func (c Client) Wait(ctx context.Context) error {
	conn, _, err := c.connect(ctx)
	if err != nil {
		return err
	}
	return conn.Close()
}

// Features waits for a runtime, and returns what it can do beyond the stock protocol.
func (c Client) Features(ctx context.Context) ([]string, error) {
	_, header, err := c.ask(ctx, agentapi.HelloMethod, agentapi.HelloPath, http.Header{agentapi.ChallengeHeader: {rand.Text()}})
	list := strings.Join(header.Values(agentapi.FeaturesHeader), ",")
	return strings.Fields(strings.ReplaceAll(list, ",", " ")), err
}

// RefusesStrangers waits for a builder, and reports whether it refuses a request that is not signed. No builder does
// anything for a GET.
func (c Client) RefusesStrangers(ctx context.Context) (bool, error) {
	status, _, err := c.ask(ctx, http.MethodGet, "/", http.Header{})
	return status == http.StatusUnauthorized, err
}

// ask sends a request until it is answered. The status is zero if the server keeps hanging up. Silence is never taken
// for an answer: a runtime that is only slow would be left without a credential.
func (c Client) ask(ctx context.Context, method, path string, header http.Header) (int, http.Header, error) {
	timeout := c.AnswerTimeout
	if timeout == 0 {
		timeout = defaultAnswerTimeout
	}
	for hangUps := 0; hangUps < maxHangUps; {
		conn, waited, err := c.connect(ctx)
		if err != nil {
			return 0, nil, err
		}
		if waited {
			// The server was away meanwhile, so it may have hung up only because it was exiting.
			hangUps = 0
		}
		attempt, cancel := context.WithTimeout(ctx, timeout)
		response, err := c.send(attempt, conn, method, path, header, nil)
		timedOut := attempt.Err() != nil
		if err == nil {
			_ = response.Body.Close()
		}
		cancel()
		switch {
		case err == nil:
			return response.StatusCode, response.Header, nil
		case timedOut:
			hangUps = 0
		default:
			hangUps++
		}
		if err := sleep(ctx, hangUpPause); err != nil {
			return 0, nil, err
		}
	}
	return 0, nil, nil
}

// connect tries until the container listens, and says whether it had to wait.
func (c Client) connect(ctx context.Context) (conn net.Conn, waited bool, err error) {
	start := time.Now()
	for {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.Address)
		if err == nil {
			return conn, waited, nil
		}
		waited = true
		if err := sleep(ctx, min(max(time.Since(start)/50, minPause), maxPause)); err != nil {
			return nil, waited, err
		}
	}
}

// send makes one request on the connection, which ends with it. No proxy is used, and no redirect followed.
func (c Client) send(ctx context.Context, conn net.Conn, method, path string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.Address+path, bytes.NewReader(body))
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	request.Header = header
	transport := &http.Transport{
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: 64 << 10,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		_ = conn.Close()
	}
	return response, err
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
