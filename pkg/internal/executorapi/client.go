package executorapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/internal/dial"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

const (
	// leaderTimeout covers a leader that dies without giving up its Lease.
	leaderTimeout = 30 * time.Second
	// longAttempt is more than any failure takes, so an attempt that lasts longer was with a leader.
	longAttempt = 10 * time.Second
	// keyChangeTimeout is more than the executor takes to hear of a new master key.
	keyChangeTimeout = 2 * time.Second

	keysDiffer = "the executor refused this replica's signature: their master keys differ, or their clocks do by over a minute"
)

var retries = backoff.Exponential{Initial: 5 * time.Millisecond, Max: 500 * time.Millisecond}

// ErrKeysDiffer is the executor's 401.
var ErrKeysDiffer = &Error{Reason: Unavailable, Message: keysDiffer, Hint: keysDiffer}

// Client calls the executor's leader, to which the other replicas redirect it. Its errors are an [*Error]
// or that of the context.
type Client struct {
	url       string
	http      *http.Client
	transport *http.Transport
}

// NewClient returns a client of the executor's Service at url.
func NewClient(url string, master keys.Source) *Client {
	transport := &http.Transport{
		DialContext:         dial.Resetting(newDialer()),
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
	}
	return &Client{
		url:       strings.TrimSuffix(url, "/"),
		http:      &http.Client{Transport: keys.Signer{Keys: keys.ForService(master, hmac.ServiceExecutor), Next: transport}},
		transport: transport,
	}
}

// Close drops the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Ensure has pods started until request.Pods exist, within the function's concurrency; equal requests share
// them. It returns as soon as a pod serves that is in neither Have nor Failed, or at once if enough do.
// While the function's newest version cannot start, the pods may be of an older generation.
func (c *Client) Ensure(ctx context.Context, request PodRequest) ([]podstatus.Endpoint, error) {
	var response PodResponse
	body, err := c.postToLeader(ctx, EnsurePath, request, &response)
	if err != nil {
		return nil, err
	}
	drainAndClose(body)
	return response.Endpoints, nil
}

// Reserve holds room for one request on a pod, until release is called or ctx ends. The reservation is the open
// connection, so a router that dies leaves none behind.
func (c *Client) Reserve(ctx context.Context, request PodRequest) (endpoint podstatus.Endpoint, release func(), err error) {
	body, err := c.postToLeader(ctx, ReservePath, request, &endpoint)
	if err != nil {
		return endpoint, nil, err
	}
	return endpoint, func() { _ = body.Close() }, nil
}

// Report makes one attempt to tell the executor which pods are in use.
func (c *Client) Report(ctx context.Context, activity Activity) error {
	body, err := c.post(ctx, ActivityPath, activity, &struct{}{})
	if err == nil {
		drainAndClose(body)
	}
	return err
}

// Usage makes one attempt to learn, by namespace, what those tenants use.
func (c *Client) Usage(ctx context.Context, namespaces []string) (usage map[string]profile.Usage, err error) {
	body, err := c.post(ctx, UsagePath, namespaces, &usage)
	if err == nil {
		drainAndClose(body)
	}
	return usage, err
}

// postToLeader repeats a request while there is no leader, for up to leaderTimeout. A cold start can rightly take minutes,
// and its leader can die in the middle, so the timeout begins anew after each attempt that reached a leader.
func (c *Client) postToLeader(ctx context.Context, path string, request, reply any) (body io.ReadCloser, err error) {
	var failingSince time.Time
	for range retries.Attempts(ctx) {
		began := time.Now()
		body, err = c.post(ctx, path, request, reply)
		if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Reason != Unavailable {
			return body, err
		}
		if failingSince.IsZero() || time.Since(began) > longAttempt {
			failingSince = time.Now()
		}
		timeout := leaderTimeout
		if errors.Is(err, ErrKeysDiffer) {
			timeout = keyChangeTimeout
		}
		if time.Since(failingSince) > timeout {
			return nil, err
		}
	}
	return nil, errors.Join(err, ctx.Err())
}

func (c *Client) post(ctx context.Context, path string, request, reply any) (io.ReadCloser, error) {
	failure := func(err error) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return &Error{Reason: Unavailable, Message: err.Error()}
	}
	content, err := json.Marshal(request)
	if err != nil {
		return nil, failure(err)
	}
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, bytes.NewReader(content))
	if err != nil {
		return nil, failure(err)
	}
	response, err := c.http.Do(call)
	if err != nil {
		return nil, failure(err)
	}
	if response.StatusCode != http.StatusOK {
		defer drainAndClose(response.Body)
		if response.StatusCode == http.StatusUnauthorized {
			return nil, ErrKeysDiffer
		}
		var refusal Error
		if json.NewDecoder(response.Body).Decode(&refusal) != nil || refusal.Reason == "" {
			return nil, failure(fmt.Errorf("the executor answered %s", response.Status))
		}
		return nil, &refusal
	}
	if err := json.NewDecoder(response.Body).Decode(reply); err != nil {
		_ = response.Body.Close()
		return nil, failure(err)
	}
	return response.Body, nil
}

// drainAndClose reads a body to its end, so that the connection can be used again.
func drainAndClose(body io.ReadCloser) {
	_, _ = io.Copy(io.Discard, body)
	_ = body.Close()
}
