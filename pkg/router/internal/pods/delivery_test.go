package pods

import (
	"net"
	"net/http/httptrace"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNothingIsWrittenToAConnectionThatThePodHasClosed(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	address, _ := listener.Addr().(*net.TCPAddr)
	dialled, err := net.DialTCP("tcp", nil, address)
	require.NoError(t, err)
	conn := &connection{TCPConn: dialled}
	pod, err := listener.Accept()
	require.NoError(t, err)
	assert.False(t, conn.hungUp())

	require.NoError(t, pod.Close())
	require.Eventually(t, conn.hungUp, 30*time.Second, time.Millisecond)
	var d delivery
	d.use(httptrace.GotConnInfo{Conn: conn, Reused: true})
	_, err = conn.Write([]byte("GET"))
	require.Error(t, err)
	d.settle()
	assert.Zero(t, d.sends)
}
