package test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheFetcherSpecializesAndOnlyOnce(t *testing.T) {
	t.Parallel()
	r := start(t, "php")
	assert.Equal(t, http.StatusServiceUnavailable, r.get("/healthz").status)
	for _, body := range []string{"", "{", "[]", "{}", `{"filepath":1}`} {
		assert.Equal(t, http.StatusBadRequest, r.post("/v2/specialize", body).status, body)
	}
	for _, path := range []string{"/specialize", "/v2/specialize"} {
		answer, _, err := exchange("127.0.0.6", r.request(http.MethodPost, path, nil))
		require.NoError(t, err)
		assert.Equal(t, http.StatusForbidden, answer.status)
	}
	shared := r.post("/v2/specialize", `{"filepath": "/userfunc/abc", "FunctionMetadata": {"uid": "abc"}}`)
	assert.Equal(t, http.StatusBadRequest, shared.status)
	assert.Contains(t, shared.body, "allowedFunctionsPerContainer")

	require.NoError(t, os.WriteFile(r.dir+"/user", []byte("first"), 0o600))
	assert.Equal(t, http.StatusAccepted, r.post("/specialize", "").status)
	assert.Equal(t, http.StatusBadRequest, r.specialize(lone("second").write(t), "").status)
	assert.Equal(t, reply{http.StatusOK, "first"}, r.get("/specialize"))
	assert.Equal(t, reply{http.StatusOK, "first"}, r.post("/%73pecialize", ""))
}

func TestARequestPastALimitIsRefused(t *testing.T) {
	t.Parallel()
	r := serve(t, "php", lone("hello").write(t), "")
	unsent, _ := io.Pipe()
	defer func() { _ = unsent.Close() }()
	huge := r.request(http.MethodPost, "/", unsent)
	huge.ContentLength = 1 << 30
	answer, _ := r.send(huge)
	assert.Equal(t, http.StatusRequestEntityTooLarge, answer.status)

	long := r.request(http.MethodGet, "/", nil)
	long.Header.Set("A", strings.Repeat("a", 40<<10))
	long.Header.Set("B", strings.Repeat("b", 40<<10))
	answer, _ = r.send(long)
	assert.Equal(t, reply{http.StatusOK, "hello"}, answer)
	long.Header.Set("A", strings.Repeat("a", 64<<10))
	answer, _ = r.send(long)
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, answer.status)
}

// checkCalls holds a language to what all runtimes do. By path, the function:
//
//	/fail  logs "failing" and throws "secret"
//	/cut   sends some output and throws
//	/hold  logs "holding", and answers "held" once $TEST_DIR/release exists
//	else   answers 201 with two cookies, and the method, query parameter q, X-Forwarded-For and body
func checkCalls(r *runtime, atOnce int) {
	large := strings.Repeat("é\x00\xff\r\n", 200_000)
	for _, body := range []string{"", "small", large} {
		// Hiding the reader's type makes the request chunked.
		request := r.request(http.MethodPatch, "/healthz?q=%C3%A9|{", struct{ io.Reader }{strings.NewReader(body)})
		request.Header.Set("X-Forwarded-For", "192.0.2.1")
		request.Header.Set("X_Forwarded_For", "other")
		answer, header := r.send(request)
		assert.Equal(r, http.StatusCreated, answer.status)
		if want := "PATCH é|{ 192.0.2.1 " + body; answer.body != want {
			r.Errorf("got %d bytes, %.60q; want %d, %.60q", len(answer.body), answer.body, len(want), want)
		}
		assert.Equal(r, []string{"a=1", "b=2"}, header.Values("Set-Cookie"))
	}
	head, _ := r.send(r.request(http.MethodHead, "/", nil))
	assert.Equal(r, reply{http.StatusCreated, ""}, head)

	assert.Equal(r, reply{http.StatusInternalServerError, "the function failed; see its log\n"}, r.get("/fail"))
	r.logged("secret")
	assert.Equal(r, 1, strings.Count(r.log(), "failing"))
	cut, _, err := exchange("127.0.0.1", r.request(http.MethodGet, "/cut", nil))
	assert.ErrorIs(r, err, io.ErrUnexpectedEOF)
	assert.Equal(r, http.StatusOK, cut.status)

	// The router closes its half of the connection after a timeout, and takes silence for a worker that is still busy.
	givenUp, err := net.Dial("tcp", r.address)
	require.NoError(r, err)
	defer func() { _ = givenUp.Close() }()
	_, err = io.WriteString(givenUp, "GET /hold HTTP/1.1\r\nHost: pod\r\n\r\n")
	require.NoError(r, err)
	r.logged("holding")
	require.NoError(r, givenUp.(*net.TCPConn).CloseWrite())
	require.NoError(r, givenUp.SetReadDeadline(time.Now().Add(500*time.Millisecond)))
	_, err = givenUp.Read(make([]byte, 1))
	require.ErrorIs(r, err, os.ErrDeadlineExceeded)

	answers := make(chan reply, atOnce)
	for range atOnce - 1 {
		go func() { answers <- r.get("/hold") }()
	}
	r.logged(fmt.Sprintf("(?s)(holding.*?){%d}", atOnce))
	r.terminate()
	require.NoError(r, os.WriteFile(r.dir+"/release", nil, 0o600))
	for range atOnce - 1 {
		assert.Equal(r, reply{http.StatusOK, "held"}, <-answers)
	}
	require.NoError(r, givenUp.SetReadDeadline(time.Now().Add(time.Minute)))
	late, err := io.ReadAll(givenUp)
	require.NoError(r, err)
	assert.Contains(r, string(late), "held")
	assert.NoError(r, r.process.Wait())
}
