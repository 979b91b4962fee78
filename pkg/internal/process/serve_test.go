package process

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/test/bufconn"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/fission-mt/fission-mt/pkg/role"
)

// serveAPIServer returns a way to open connections, and one to stop the server. The clock must be fake.
func serveAPIServer(t *testing.T) (dial func() net.Conn, stop func()) {
	ctx, stop := context.WithCancel(t.Context())
	listener := bufconn.Listen(1 << 10)
	var serving sync.WaitGroup
	serving.Go(func() {
		assert.NoError(t, NewServer(role.Config{Log: logr.Discard()}).ServeAPIServer(ctx, listener, nil, http.NotFoundHandler()))
	})
	// A shutdown polls, and the fake clock stops when the test and its clean-ups have returned.
	t.Cleanup(serving.Wait)
	return func() net.Conn {
		connection, err := listener.DialContext(t.Context())
		require.NoError(t, err)
		t.Cleanup(func() { _ = connection.Close() })
		return connection
	}, stop
}

// ask requires an answer, and reports whether that tells the client to close the connection.
func ask(t *testing.T, connection net.Conn) bool {
	t.Helper()
	_, err := io.WriteString(connection, "HEAD / HTTP/1.1\r\nHost: webhook\r\n\r\n")
	require.NoError(t, err)
	reply, err := http.ReadResponse(bufio.NewReader(connection), &http.Request{Method: http.MethodHead})
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	require.Equal(t, http.StatusNotFound, reply.StatusCode)
	return reply.Close
}

func TestTheAPIServerIsFirstToCloseASpareConnection(t *testing.T) {
	keptFor := utilnet.SetOldTransportDefaults(&http.Transport{}).IdleConnTimeout
	require.Positive(t, keptFor)
	synctest.Test(t, func(t *testing.T) {
		dial, _ := serveAPIServer(t)
		spare := dial()
		for _, state := range []string{"never used", "used before"} {
			time.Sleep(keptFor + time.Second)
			assert.False(t, ask(t, spare), state)
		}
	})
}

func TestAWebhookThatStopsClosesNoConnectionUnderABusyAPIServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dial, stop := serveAPIServer(t)
		kept := dial()
		require.False(t, ask(t, kept))
		stop()
		time.Sleep(time.Second)
		assert.True(t, ask(t, kept), "the API server is told to close it")
		assert.True(t, ask(t, dial()), "kube-proxy may lag behind")
	})
}
