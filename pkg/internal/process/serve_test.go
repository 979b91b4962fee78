package process

import (
	"bufio"
	"io"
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
)

func TestTheAPIServerIsFirstToCloseASpareConnection(t *testing.T) {
	keptFor := utilnet.SetOldTransportDefaults(&http.Transport{}).IdleConnTimeout
	require.Positive(t, keptFor)
	synctest.Test(t, func(t *testing.T) {
		listener := bufconn.Listen(1 << 10)
		var serving sync.WaitGroup
		serving.Go(func() {
			assert.NoError(t, NewServer(logr.Discard(), NewMemory(0)).ServeAPIServer(t.Context(), listener, nil, http.NotFoundHandler()))
		})
		// A shutdown polls, and the fake clock stops when the test and its clean-ups have returned.
		t.Cleanup(serving.Wait)
		spare, err := listener.DialContext(t.Context())
		require.NoError(t, err)
		defer func() { _ = spare.Close() }()

		for _, state := range []string{"never used", "used before"} {
			time.Sleep(keptFor + time.Second)
			_, err = io.WriteString(spare, "HEAD / HTTP/1.1\r\nHost: webhook\r\n\r\n")
			require.NoError(t, err, state)
			reply, err := http.ReadResponse(bufio.NewReader(spare), &http.Request{Method: http.MethodHead})
			require.NoError(t, err, state)
			require.NoError(t, reply.Body.Close())
			assert.Equal(t, http.StatusNotFound, reply.StatusCode)
		}
	})
}
