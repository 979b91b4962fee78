package connlimit

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const timeout = 30 * time.Second

// site is a server on loopback. /accepted and /anonymous answer once the client has sent the body that it announced,
// and /busy once the test lets it proceed.
type site struct {
	*Limiter
	address string
	entered chan struct{}
	proceed chan struct{}
}

func newSite(t *testing.T, pending, idle int64, options Options) *site {
	s := &site{Limiter: New(pending, idle), entered: make(chan struct{}, 100), proceed: make(chan struct{})}
	server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/accepted" {
			Accept(r.Context())
		}
		if r.URL.Path != "/" {
			s.entered <- struct{}{}
		}
		if r.URL.Path == "/busy" {
			<-s.proceed
		}
		_, _ = io.Copy(io.Discard, r.Body)
	})}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s.address = listener.Addr().String()
	guard := s.Guard(server, listener, options)
	go func() { _ = server.Serve(guard) }()
	t.Cleanup(func() { _ = server.Close() })
	return s
}

type client struct {
	net.Conn
	replies *bufio.Reader
}

// open connects from a loopback address, and sends the text.
func (s *site) open(t *testing.T, from, text string) client {
	t.Helper()
	c, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}).DialContext(t.Context(), "tcp", s.address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	require.NoError(t, c.SetDeadline(time.Now().Add(timeout)))
	// The server may stop listening part of the way.
	_, _ = io.WriteString(c, text)
	return client{c, bufio.NewReader(c)}
}

func (c client) reply(t *testing.T, rest string) (status int, body string) {
	t.Helper()
	if rest != "" {
		_, err := io.WriteString(c, rest)
		require.NoError(t, err)
	}
	response, err := http.ReadResponse(c.replies, nil)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(content)
}

func (c client) assertOK(t *testing.T, rest string) {
	t.Helper()
	status, body := c.reply(t, rest)
	assert.Equal(t, http.StatusOK, status, body)
}

func (c client) assertClosed(t *testing.T) {
	t.Helper()
	_, err := c.replies.ReadByte()
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "timeout")
}

// awaitHeld waits until so many connections are in the budget, and the server waits for each of their clients.
func (s *site) awaitHeld(t *testing.T, b *budget, count int) {
	t.Helper()
	require.Eventually(t, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		held := 0
		for _, p := range b.peers {
			for element := p.conns.Front(); element != nil; element = element.Next() {
				if c, _ := element.Value.(*conn); c.waitsForUsLocked() {
					return false
				}
				held++
			}
		}
		return held == count && (count > 0 || b.used == 0)
	}, timeout, time.Millisecond)
}

const (
	begun = "GET / HTTP/1.1\r\nHost: a\r\n"
	whole = begun + "\r\n"
)

func TestAHeaderPastALimitIsRefusedByName(t *testing.T) {
	s := newSite(t, 1<<30, 1<<30, Options{})
	long := func(size int) string { return begun + "A: " + strings.Repeat("x", size) }
	many := func(lines int) string { return begun + strings.Repeat("A: b\r\n", lines) }
	for name, request := range map[string]string{
		"900 KiB, never ended":   long(900 << 10),
		"just too long":          long(MaxHeaderBytes) + "\r\n\r\n",
		"a long path":            "GET /" + strings.Repeat("x", 100<<10),
		"many lines, not ended":  many(10_000),
		"just too many":          many(MaxHeaderLines+1) + "\r\n",
		"after an ordinary call": whole + long(900<<10),
	} {
		t.Run(name, func(t *testing.T) {
			c := s.open(t, "127.0.0.1", request)
			if strings.HasPrefix(request, whole) {
				c.assertOK(t, "")
			}
			status, body := c.reply(t, "")
			assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, status)
			assert.Equal(t, "a request's line and headers are limited to 64 KiB and 500 lines\n", body)
			c.assertClosed(t)
		})
	}

	c := s.open(t, "127.0.0.1", "")
	for range 3 {
		c.assertOK(t, long(60<<10)+"\r\n\r\n")
		c.assertOK(t, many(MaxHeaderLines)+"\r\n")
		c.assertOK(t, begun+"Content-Length: 100000\r\n\r\n"+strings.Repeat("\n", 100_000))
	}
}

func TestTheOldestUnfinishedRequestMakesRoom(t *testing.T) {
	s := newSite(t, 3*connectionCost+connectionCost/2, 1<<30, Options{})
	var clients []client
	for i := range 3 {
		clients = append(clients, s.open(t, "127.0.0.1", ""))
		s.awaitHeld(t, &s.pending, i+1)
	}
	s.open(t, "127.0.0.1", whole).assertOK(t, "")

	status, body := clients[0].reply(t, "")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, body, "limit of connections")
	clients[1].assertOK(t, whole)
	clients[2].assertOK(t, whole)
}

// The test accepts for itself and reads nothing, like a server that is too busy to get to its connections.
func TestARequestThatWaitsForTheServerOutlastsYoungerOnesThatStall(t *testing.T) {
	inner, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = inner.Close() })
	s := &site{Limiter: New(6*connectionCost, 1<<30), address: inner.Addr().String()}
	guard := s.Guard(&http.Server{ReadHeaderTimeout: timeout}, inner, Options{})
	connect := func(text string) (client, net.Conn) {
		c := s.open(t, "127.0.0.1", text)
		accepted, err := guard.Accept()
		require.NoError(t, err)
		t.Cleanup(func() { _ = accepted.Close() })
		return c, accepted
	}

	_, unread := connect(whole)
	stalled, _ := connect("")
	for range 20 {
		connect("")
	}
	status, _ := stalled.reply(t, "")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	request, err := http.ReadRequest(bufio.NewReader(unread))
	require.NoError(t, err)
	assert.Equal(t, "a", request.Host)
}

func TestARequestThatAHandlerWorksOnOutlastsYoungerOnesThatStall(t *testing.T) {
	s := newSite(t, 6*connectionCost, 1<<30, Options{})
	busy := s.open(t, "127.0.0.1", "GET /busy HTTP/1.1\r\nHost: a\r\n\r\n")
	<-s.entered
	stalled := s.open(t, "127.0.0.1", "")
	for range 20 {
		s.open(t, "127.0.0.1", "")
	}
	status, _ := stalled.reply(t, "")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	close(s.proceed)
	busy.assertOK(t, "")
}

func TestAFloodFromOneAddressCostsNoOtherItsConnection(t *testing.T) {
	s := newSite(t, 10*connectionCost, 1<<30, Options{})
	slow := s.open(t, "127.0.0.2", begun)
	first := s.open(t, "127.0.0.3", "")
	for range 100 {
		s.open(t, "127.0.0.3", "")
	}
	status, _ := first.reply(t, "")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	slow.assertOK(t, "\r\n")
}

func TestOnlyAnAcceptedRequestOutlastsAFlood(t *testing.T) {
	s := newSite(t, 5*connectionCost, 1<<30, Options{})
	upload := func(path string) client {
		c := s.open(t, "127.0.0.1", "POST "+path+" HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\n")
		<-s.entered
		return c
	}
	accepted, anonymous := upload("/accepted"), upload("/anonymous")
	s.awaitHeld(t, &s.pending, 1)
	for range 5 {
		s.open(t, "127.0.0.1", "")
	}
	anonymous.assertClosed(t)
	accepted.assertOK(t, "x")
}

func TestWhatAClientHasSentCounts(t *testing.T) {
	for name, request := range map[string]string{
		"header": begun + "A: " + strings.Repeat("x", 60<<10),
		"body":   "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000\r\n\r\n" + strings.Repeat("x", 120<<10),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 100<<10, 1<<30, Options{BufferedBody: 256 << 10})
			_, err := io.Copy(io.Discard, s.open(t, "127.0.0.1", request))
			if err != nil {
				assert.NotContains(t, err.Error(), "timeout")
			}
			s.awaitHeld(t, &s.pending, 0)
		})
	}
}

func TestARelaysLargestRequestMakesRoomAndNotItsSpareConnection(t *testing.T) {
	s := newSite(t, 100<<10, 1<<30, Options{BufferedBody: 256 << 10, LargestFirst: true})
	spare := s.open(t, "127.0.0.1", "")
	s.open(t, "127.0.0.1", "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000\r\n\r\n"+strings.Repeat("x", 120<<10)).assertClosed(t)
	spare.assertOK(t, whole)
}

func TestTheLongestIdleConnectionMakesRoomAndAllIsGivenBack(t *testing.T) {
	s := newSite(t, 1<<30, 2*connectionCost, Options{})
	var clients []client
	for i := range 3 {
		clients = append(clients, s.open(t, "127.0.0.1", whole))
		clients[i].assertOK(t, "")
		s.awaitHeld(t, &s.pending, 0)
		s.awaitHeld(t, &s.idle, min(i+1, 2))
	}
	clients[0].assertClosed(t)
	for _, c := range clients[1:] {
		c.assertOK(t, whole)
		require.NoError(t, c.Close())
	}
	s.awaitHeld(t, &s.pending, 0)
	s.awaitHeld(t, &s.idle, 0)
}
