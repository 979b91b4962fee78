package api

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

// script is a transport that gives its replies in turn. Each is an error, or a status, a body and headers.
type script struct {
	replies []any
	got     []*http.Request
	bodies  []string
}

type reply struct {
	status int
	body   string
	header http.Header
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	s.got, s.bodies = append(s.got, r), append(s.bodies, string(body))
	switch next := s.replies[min(len(s.got), len(s.replies))-1].(type) {
	case reply:
		return &http.Response{StatusCode: next.status, Header: next.header, Body: io.NopCloser(strings.NewReader(next.body))}, nil
	default:
		return nil, next.(error)
	}
}

func scripted(replies ...any) (*Client, *script) {
	s := &script{replies: replies}
	return &Client{Address: "https://console.example.com", Transport: s, Credentials: StaticToken("token")}, s
}

var (
	success      = reply{status: http.StatusOK, body: "{}"}
	unauthorized = reply{status: http.StatusUnauthorized, body: `{"error": "expired"}`}
	busy         = reply{http.StatusTooManyRequests, `{"error": "busy"}`, http.Header{"Retry-After": {"7"}}}
	errNoDial    = &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
)

func TestARequestIsRepeatedOnlyWhereThatIsSafe(t *testing.T) {
	read := func(c *Client) error { _, err := c.Me(context.Background()); return err }
	// Done twice, it would go back two releases.
	rollBack := func(c *Client) error { _, err := c.RollBack(context.Background(), "f", 0); return err }
	for name, c := range map[string]struct {
		send    func(*Client) error
		first   any
		repeats bool
	}{
		"a read whose connection is lost":   {read, io.ErrUnexpectedEOF, true},
		"a read that a gateway fails":       {read, reply{status: http.StatusBadGateway}, true},
		"a read that is refused":            {read, reply{status: http.StatusForbidden}, false},
		"a read of an unknown host":         {read, &net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}, false},
		"a change that was told to wait":    {rollBack, busy, true},
		"a change that never left":          {rollBack, errNoDial, true},
		"a change whose connection is lost": {rollBack, io.ErrUnexpectedEOF, false},
		"a change that a gateway fails":     {rollBack, reply{status: http.StatusBadGateway}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := scripted(c.first, success)
			assert.Equal(t, c.repeats, c.send(client) == nil, name)
		})
	}
}

func TestRetriesWaitAsToldAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, s := scripted(busy)
		began := time.Now()
		_, err := client.Me(t.Context())
		assert.Equal(t, failure.Unavailable, failure.KindOf(err))
		assert.Len(t, s.got, maxAttempts)
		assert.Equal(t, (maxAttempts-1)*7*time.Second, time.Since(began))
	})
}

// renewing gives a new token for each that is refused.
type renewing struct{}

func (renewing) Token(_ context.Context, refused string) (string, error) { return refused + "t", nil }

func TestARefusedTokenIsRenewedOnceAndTheUploadSentAgain(t *testing.T) {
	client, s := scripted(unauthorized)
	client.Credentials = renewing{}
	code := &Upload{Zip: strings.NewReader("the zip"), Size: 7, Progress: func(int64) {}}
	_, err := client.PutFunction(t.Context(), "f", "", Settings{Project: "p", Env: map[string]string{"A": "b"}}, code)
	assert.Equal(t, failure.Denied, failure.KindOf(err))
	require.Len(t, s.got, 2)
	assert.Equal(t, "tt", s.got[1].Header.Get("X-Auth-Token"))
	assert.Contains(t, s.bodies[1], "the zip")
	assert.Len(t, s.bodies[1], int(s.got[1].ContentLength))
}

func TestAFunctionsOwnRefusalIsItsReplyAndIsNotSentAgain(t *testing.T) {
	for _, status := range []int{http.StatusFound, http.StatusUnauthorized, http.StatusServiceUnavailable} {
		header := http.Header{"Content-Security-Policy": {"sandbox allow-scripts"}, "Retry-After": {"1"}, "Location": {"https://example.com"}}
		client, s := scripted(reply{status: http.StatusOK, body: `{"route": "/f", "methods": ["GET"]}`}, reply{status, `{"error": "mine"}`, header})
		client.Credentials = renewing{}
		got, err := client.Invoke(t.Context(), "f", Call{})
		require.NoError(t, err)
		assert.Equal(t, status, got.Status)
		assert.Len(t, s.got, 2)
	}
}

func TestACallGoesToItsRouteOrElseByName(t *testing.T) {
	const byName = "POST /console/api/functions/f/invoke"
	for _, c := range []struct {
		route, methods string
		call           Call
		want           string
	}{
		{"/f", `"GET", "POST"`, Call{Query: "a=b"}, "GET /fn/f?a=b"},
		{"/f", `"GET", "POST"`, Call{Body: []byte("x")}, "POST /fn/f"},
		{"/f", `"POST"`, Call{}, "POST /fn/f"},
		{"/f", `"GET"`, Call{Body: []byte("x")}, byName},
		{"/f", `"DELETE"`, Call{}, byName},
		{"/f", `"GET"`, Call{Method: "PUT"}, "f takes only GET"},
		{"/café/*", `"GET"`, Call{}, "GET /fn/caf%C3%A9/"},
		{"/files/*", `"GET"`, Call{Path: "/files/a/b"}, "GET /fn/files/a/b"},
		{"/o/{id}", `"GET"`, Call{}, byName},
		{"/o/{id}", `"PUT"`, Call{Method: "PUT", Path: "/o/a%2Fb"}, "PUT /fn/o/a%2Fb"},
		{"/o/{id}", `"GET"`, Call{Path: "/other/7"}, "give a --path that matches"},
		{"/o/{id}", `"GET"`, Call{Path: "/o/7/8"}, "give a --path that matches"},
		{"/o/{id}", `"GET"`, Call{Header: http.Header{"X-Mine": {"a"}}}, "give a --path that matches"},
		{"", "", Call{}, byName},
	} {
		client, s := scripted(reply{status: http.StatusOK, body: fmt.Sprintf(`{"route": %q, "methods": [%s]}`, c.route, c.methods)}, success)
		if _, err := client.Invoke(t.Context(), "f", c.call); err != nil {
			assert.ErrorContains(t, err, c.want)
		} else {
			assert.Equal(t, c.want, s.got[1].Method+" "+s.got[1].URL.RequestURI())
		}
	}
}

func TestAFollowedLogGoesOnAtItsCursor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		page := func(text string) string {
			return fmt.Sprintf(`{"lines": [{"text": %q}], "newer": "after-%[1]s"}`+"\n", text)
		}
		replies := []any{reply{status: http.StatusOK, body: page("a") + page("b") + `{"lines": [{"te`}}
		for range 2 * maxAttempts {
			replies = append(replies, errNoDial)
		}
		client, s := scripted(append(replies, reply{status: http.StatusOK, body: page("c")}, unauthorized)...)
		var shown string
		err := client.FollowLogs(t.Context(), "f", LogFilter{Tail: 5, Search: "x"}, func(line LogLine) error { shown += line.Text; return nil })
		assert.Equal(t, failure.Denied, failure.KindOf(err))
		assert.Equal(t, "abc", shown)
		assert.Equal(t, "cursor=after-b&follow=true&search=x&tail=5", s.got[len(s.got)-2].URL.RawQuery)
	})
}

func TestANameCannotLeadToAnotherRoute(t *testing.T) {
	for name, want := range map[string]string{"../ns": "..%2Fns", "..": "%22..%22", "": "%22%22", "a?b": "a%3Fb"} {
		client, s := scripted(success)
		require.NoError(t, client.DeleteFunction(t.Context(), name))
		assert.Equal(t, "/console/api/functions/"+want, s.got[0].URL.RequestURI())
	}
}

func TestAnAddressHasOneSpelling(t *testing.T) {
	for given, want := range map[string]string{
		"console.example.com": "https://console.example.com", " HTTPS://Console.Example.com:443/console/#/functions\n": "https://console.example.com",
		"http://[::1]:8080/console/api": "http://[::1]:8080", "localhost:8443": "https://localhost:8443",
		"": "", "ftp://example.com": "", "https://user:password@example.com": "",
	} {
		got, err := ParseAddress(given)
		assert.Equal(t, want, got)
		assert.Equal(t, want == "", err != nil, given)
	}
	for origin, want := range map[string]bool{"http://example.com": true, "http://10.0.0.1": true, "https://example.com": false, "http://localhost:1": false, "http://[::1]": false} {
		assert.Equal(t, want, IsUnencrypted(origin), origin)
	}
}
