package netprobe

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const id = "this-probe"

func listen(t *testing.T) (net.Listener, netip.AddrPort) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, netip.MustParseAddrPort(listener.Addr().String())
}

func startServer(t *testing.T, id string) netip.AddrPort {
	listener, address := listen(t)
	go func() { _ = serve(t.Context(), listener, id) }()
	return address
}

// startStranger hands each connection to answer, and then closes it.
func startStranger(t *testing.T, answer func(net.Conn)) netip.AddrPort {
	listener, address := listen(t)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			answer(conn)
			_ = conn.Close()
		}
	}()
	return address
}

// loopbackClient has a real server on both ports, and time enough for a loaded machine.
func loopbackClient(t *testing.T) *client {
	c := newClient(Config{ID: id, Timeout: time.Minute})
	c.control = startServer(t, id)
	c.closed = startServer(t, id)
	return c
}

// drop plays a CNI that drops some of the calls of one port, which are counted from 1.
func drop(c *client, port netip.AddrPort, drops func(call int) bool) {
	dial := c.dial
	var calls int
	c.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == port.String() {
			calls++
			if drops(calls) {
				return nil, os.ErrDeadlineExceeded
			}
		}
		return dial(ctx, network, address)
	}
}

func always(int) bool { return true }

func TestVerdicts(t *testing.T) {
	for name, row := range map[string]struct {
		arrange func(*testing.T, *client)
		want    Verdict
		cause   string
	}{
		"both ports answer":       {func(*testing.T, *client) {}, NotEnforced, ""},
		"the closed port is dead": {func(_ *testing.T, c *client) { drop(c, c.closed, always) }, Enforced, ""},
		"the policy comes late": {func(_ *testing.T, c *client) {
			c.Settle = time.Hour
			drop(c, c.closed, func(call int) bool { return call > roundsToAgree+1 })
		}, Enforced, ""},
		"a few packets are lost": {func(_ *testing.T, c *client) {
			drop(c, c.closed, func(call int) bool { return call < roundsToAgree })
		}, NotEnforced, ""},
		"a new pod is refused at first": {func(_ *testing.T, c *client) {
			drop(c, c.control, func(call int) bool { return call <= roundsToAgree+1 })
		}, NotEnforced, ""},
		"the server dies after each first call": {func(_ *testing.T, c *client) {
			drop(c, c.closed, always)
			drop(c, c.control, func(call int) bool { return call%2 == 0 })
		}, Inconclusive, "the control port"},
		"nothing answers": {func(_ *testing.T, c *client) {
			drop(c, c.closed, always)
			drop(c, c.control, always)
		}, Inconclusive, "the control port: no connection"},
		"every other call is lost": {func(_ *testing.T, c *client) {
			drop(c, c.closed, func(call int) bool { return call%2 == 0 })
		}, Inconclusive, "only at times"},
		"the time ends before the policy has settled": {func(_ *testing.T, c *client) { c.Settle = time.Hour }, Inconclusive, "settled"},
		"another probe's server has the address": {func(t *testing.T, c *client) {
			c.control = startServer(t, "another-probe")
		}, Inconclusive, "something else"},
		"a sidecar takes the call and hangs up": {func(t *testing.T, c *client) {
			c.closed = startStranger(t, func(net.Conn) {})
		}, Inconclusive, "the closed port: something else"},
		"a proxy passes the call on": {func(t *testing.T, c *client) {
			server := c.closed.String()
			c.closed = startStranger(t, func(caller net.Conn) {
				if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server); err == nil {
					_, _ = io.Copy(caller, conn)
					_ = conn.Close()
				}
			})
		}, Inconclusive, "the closed port: something else"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := loopbackClient(t)
			if row.want == Inconclusive {
				c.Timeout = (roundsToAgree + 1) * roundDelay
			}
			row.arrange(t, c)
			result := c.run(t.Context())
			assert.Equal(t, row.want, result.Verdict, result.Cause)
			assert.Contains(t, result.Cause, row.cause)

			message, err := json.Marshal(result)
			require.NoError(t, err)
			assert.Equal(t, result, ParseResult(string(message)))
		})
	}
}

func TestARefusedConnectionCountsAsBlocked(t *testing.T) {
	c := loopbackClient(t)
	listener, address := listen(t)
	// The connection keeps the port ours once nothing listens there.
	holder, err := c.dial(t.Context(), "tcp", address.String())
	require.NoError(t, err)
	defer holder.Close()
	accepted, err := listener.Accept()
	require.NoError(t, err)
	defer accepted.Close()
	require.NoError(t, listener.Close())

	c.closed = address
	assert.Equal(t, Result{Verdict: Enforced}, c.run(t.Context()))
}

func TestAStoppedClientHasNoVerdict(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Equal(t, Inconclusive, loopbackClient(t).run(ctx).Verdict)
}

func TestAMessageThatIsNoResultIsInconclusive(t *testing.T) {
	for _, message := range []string{"", "null", "{}", `{"verdict": "Inconclusive"}`, `{"verdict": "enforced"}`, `{"verdict": "NotEnforced"`, "exec format error"} {
		result := ParseResult(message)
		assert.Equal(t, Inconclusive, result.Verdict, message)
		assert.Contains(t, result.Cause, "no result", message)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	assert.ErrorContains(t, Main(nil), "one argument")
	assert.ErrorContains(t, Main([]string{"{"}), "reading the settings")
	assert.ErrorContains(t, Main([]string{`{"server": "not-an-address"}`}), "not-an-address")
}
