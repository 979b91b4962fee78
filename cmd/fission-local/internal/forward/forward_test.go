package forward

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listen(t *testing.T, address string) *net.TCPListener {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func addressOf(listener net.Listener) netip.AddrPort {
	return netip.MustParseAddrPort(listener.Addr().String())
}

func backend(t *testing.T, address string, handle func(*net.TCPConn)) *net.TCPListener {
	listener := listen(t, address)
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() { handle(conn); _ = conn.Close() }()
		}
	}()
	return listener
}

func forwarder(t *testing.T, dial Dialer) netip.AddrPort {
	listener := listen(t, "127.0.0.1:0")
	var served sync.WaitGroup
	served.Go(func() { Serve(t.Context(), listener, dial) })
	t.Cleanup(served.Wait)
	return addressOf(listener)
}

func forwarded(t *testing.T, handle func(*net.TCPConn)) netip.AddrPort {
	target := addressOf(backend(t, "127.0.0.1:0", handle))
	return forwarder(t, To(Fixed(target.Addr()), target.Port()))
}

func connect(address netip.AddrPort) (*net.TCPConn, error) {
	return net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(address))
}

func readAll(address netip.AddrPort) (string, error) {
	conn, err := connect(address)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	content, err := io.ReadAll(conn)
	return string(content), err
}

func TestManyClientsAreAnsweredAfterTheyStopSending(t *testing.T) {
	address := forwarded(t, func(conn *net.TCPConn) {
		request, _ := io.ReadAll(conn)
		_, _ = conn.Write(request)
	})
	var clients sync.WaitGroup
	for i := range 100 {
		conn, err := connect(address)
		require.NoError(t, err)
		clients.Go(func() {
			request := bytes.Repeat([]byte{byte(i)}, 200_000)
			_, _ = conn.Write(request)
			_ = conn.CloseWrite()
			answer, err := io.ReadAll(conn)
			assert.NoError(t, err)
			assert.True(t, bytes.Equal(request, answer), "client %d got %d bytes", i, len(answer))
			_ = conn.Close()
		})
	}
	clients.Wait()
}

func TestBothSidesTalkInTurnOnOneConnection(t *testing.T) {
	conn, err := connect(forwarded(t, func(conn *net.TCPConn) { _, _ = io.Copy(conn, conn) }))
	require.NoError(t, err)
	for _, message := range []string{"ping", "pong"} {
		_, err := io.WriteString(conn, message)
		require.NoError(t, err)
		echo := make([]byte, len(message))
		_, err = io.ReadFull(conn, echo)
		require.NoError(t, err)
		assert.Equal(t, message, string(echo))
	}
}

func TestAClientMaySendAfterTheServerHasFinished(t *testing.T) {
	received := make(chan []byte, 1)
	conn, err := connect(forwarded(t, func(conn *net.TCPConn) {
		_ = conn.CloseWrite()
		content, _ := io.ReadAll(conn)
		received <- content
	}))
	require.NoError(t, err)
	_, err = io.ReadAll(conn)
	require.NoError(t, err)
	_, err = io.WriteString(conn, "late")
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	assert.Equal(t, "late", string(<-received))
}

func TestABrokenStreamDoesNotLookComplete(t *testing.T) {
	conn, err := connect(forwarded(t, func(conn *net.TCPConn) {
		_, _ = conn.Read(make([]byte, 1))
		reset(conn)
	}))
	require.NoError(t, err)
	_, err = io.WriteString(conn, "x")
	require.NoError(t, err)
	_, err = io.ReadAll(conn)
	require.ErrorIs(t, err, syscall.ECONNRESET)
}

func TestATargetIsFollowedToItsNewAddress(t *testing.T) {
	say := func(word string) func(*net.TCPConn) {
		return func(conn *net.TCPConn) { _, _ = io.WriteString(conn, word) }
	}
	old := backend(t, "127.0.0.2:0", say("old"))
	port := addressOf(old).Port()
	var current atomic.Pointer[netip.Addr]
	current.Store(new(addressOf(old).Addr()))
	address := forwarder(t, To(func(context.Context) (netip.Addr, error) { return *current.Load(), nil }, port))

	answer, err := readAll(address)
	require.NoError(t, err)
	assert.Equal(t, "old", answer)

	require.NoError(t, old.Close())
	_, err = readAll(address)
	require.ErrorIs(t, err, syscall.ECONNRESET, "an outage must show")

	current.Store(new(addressOf(backend(t, "127.0.0.3:"+strconv.Itoa(int(port)), say("new"))).Addr()))
	answer, err = readAll(address)
	require.NoError(t, err)
	assert.Equal(t, "new", answer)
}
