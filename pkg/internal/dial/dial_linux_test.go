package dial_test

import (
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/dial"
)

func connect(t *testing.T) (client, server net.Conn) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	client, err = dial.Resetting(&net.Dialer{})(t.Context(), "tcp", listener.Addr().String())
	require.NoError(t, err)
	server, err = listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return client, server
}

func TestAClosedConnectionIsReset(t *testing.T) {
	client, server := connect(t)
	require.NoError(t, client.Close())
	_, err := io.ReadAll(server)
	assert.ErrorIs(t, err, syscall.ECONNRESET)
}

func TestAHalfClosedConnectionCarriesTheLastWordsAndIsThenReset(t *testing.T) {
	client, server := connect(t)
	_, err := io.WriteString(client, "goodbye")
	require.NoError(t, err)
	_, err = io.WriteString(server, "farewell")
	require.NoError(t, err)
	require.NoError(t, client.(interface{ CloseWrite() error }).CloseWrite())

	heard, err := io.ReadAll(client)
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.Equal(t, "farewell", string(heard))

	require.NoError(t, client.Close())
	heard, err = io.ReadAll(server)
	require.ErrorIs(t, err, syscall.ECONNRESET)
	assert.Equal(t, "goodbye", string(heard))
}

// backlog writes until the buffers of both ends are full.
func backlog(t *testing.T, client net.Conn) (written int) {
	require.NoError(t, client.SetWriteDeadline(time.Now().Add(500*time.Millisecond)))
	written, err := client.Write(make([]byte, 64<<20))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	return written
}

func TestAHalfClosedConnectionLosesNoneOfItsBacklog(t *testing.T) {
	client, server := connect(t)
	written := backlog(t, client)
	go func() {
		assert.NoError(t, client.(interface{ CloseWrite() error }).CloseWrite())
		assert.NoError(t, client.Close())
	}()
	heard, err := io.Copy(io.Discard, server)
	require.ErrorIs(t, err, syscall.ECONNRESET)
	assert.EqualValues(t, written, heard)
}

func TestABacklogIsGivenUpWhenTheOtherEndIsGone(t *testing.T) {
	client, server := connect(t)
	backlog(t, client)
	require.NoError(t, server.Close())
	assert.NoError(t, client.(interface{ CloseWrite() error }).CloseWrite())
}
