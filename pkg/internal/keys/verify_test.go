package keys_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

const mebibyte = 1 << 20

// post sends a body of unknown length with a timely but wrong signature, and returns "status message".
func post(handler http.Handler, body io.Reader) string {
	r, w := httptest.NewRequest(http.MethodPost, "/", io.MultiReader(body)), httptest.NewRecorder() //nolint:noctx // Never sent.
	r.Header.Set(hmac.HeaderTimestamp, fmt.Sprint(time.Now().Unix()))
	r.Header.Set(hmac.HeaderSignature, "wrong")
	handler.ServeHTTP(w, r)
	return fmt.Sprint(w.Code, " ", w.Body)
}

func filler(size int) io.Reader { return strings.NewReader(strings.Repeat("x", size)) }

func TestAChunkedBodyOverTheLimitIsToldTheLimit(t *testing.T) {
	handler := keys.Verify(master("new", ""), mebibyte, http.NotFoundHandler())
	assert.Equal(t, "413 the body of a signed call is limited to 1 MiB\n", post(handler, filler(mebibyte+1)))
}

func TestUnverifiedBodiesShareABudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := keys.Verify(master("new", ""), mebibyte, http.NotFoundHandler())
		stall, end := io.Pipe()
		for range 2 {
			go post(handler, io.MultiReader(filler(mebibyte), stall))
		}
		synctest.Wait()
		assert.Contains(t, post(handler, filler(mebibyte)), "503 the bodies that are not yet verified are limited to 2 MiB")
		assert.Contains(t, post(handler, filler(mebibyte/4)), "401", "a small body is still examined")

		require.NoError(t, end.Close())
		synctest.Wait()
		for range 5 {
			assert.Contains(t, post(handler, filler(mebibyte)), "401", "the room is given back")
		}
	})
}

// pipes is a listener that works on a fake clock.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

func TestOnlyTheBodyHasADeadline(t *testing.T) {
	for body, want := range map[string]int{"bo": http.StatusRequestTimeout, "body": http.StatusOK} {
		synctest.Test(t, func(t *testing.T) {
			pair, listener := master("new", ""), make(pipes)
			server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: keys.Verify(pair, mebibyte, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				time.Sleep(time.Hour)
				assert.NoError(t, r.Context().Err())
			}))}
			go func() { _ = server.Serve(listener) }()
			defer func() { _ = server.Close() }()
			client, accepted := net.Pipe()
			defer func() { _ = client.Close() }()
			listener <- accepted

			now := time.Now().Unix()
			_, err := fmt.Fprintf(client, "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 4\r\n%s: %d\r\n%s: %s\r\n\r\n%s",
				hmac.HeaderTimestamp, now, hmac.HeaderSignature, hmac.Sign(pair.Current, http.MethodPost, "/", []byte("body"), now), body)
			require.NoError(t, err)
			require.NoError(t, client.SetReadDeadline(time.Now().Add(2*time.Hour)))
			response, err := http.ReadResponse(bufio.NewReader(client), nil)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			assert.Equal(t, want, response.StatusCode)
		})
	}
}
