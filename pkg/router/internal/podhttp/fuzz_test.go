package podhttp

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
)

const (
	// maxFuzzedReply is well past the limit on a head, and fits into a socket's buffer.
	maxFuzzedReply = 100 << 10
	// readAhead is the size of the client's buffer.
	readAhead = 4 << 10
)

// FuzzReply has a pod answer a request with any bytes. They arrive in pieces of the given size, unless that is 0. The
// request is a HEAD or a GET, and its caller either reads the whole body or closes it unread. Whatever the bytes are:
//
//   - The client neither panics nor hangs.
//   - It reads a bounded amount for the head, and what it accepts is within the limits and charged to the caller.
//   - What it accepts, [http.Transport] reads in the same way, and it refuses no small reply that net/http can parse.
//   - The next request gets its own response. It uses the same connection exactly if the reply allowed that, was
//     read to its end, and had no byte after it.
//   - The connection is closed in the end.
func FuzzReply(f *testing.F) {
	const ok, chunked = "HTTP/1.1 200 OK\r\n", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n"
	for _, reply := range []string{
		"", "nonsense\r\n\r\n", ok, hello, hello[:len(hello)-1], hello + "x", hello + hello,
		ok + "\r\nuntil the end", ok + "Connection: close\r\nContent-Length: 0\r\n\r\n",
		ok + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", ok + "Content-Length: -1\r\n\r\n",
		"HTTP/1.1 200 OK\nA: b\n c\nContent-Length: 1\n\nx",
		"HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\nx", "HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 1\r\n\r\nx",
		"HTTP/1.1 204 No Content\r\n\r\n", "HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n\r\nhello", "HTTP/1.1 099 Early\r\n\r\n",
		"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + hello,
		"HTTP/1.1 101 Switching Protocols\r\n\r\n", "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: chat\r\n\r\nhi",
		chunked + "\r\n2\r\nhi\r\n0\r\n\r\n", chunked + "\r\n2\r\nhi\r\n0\r\n\r\nx", chunked + "\r\n2\r\nhi\r\n", chunked + "\r\nz\r\n",
		chunked + "Trailer: A\r\n\r\n1;x=y\r\nh\r\n0\r\nA: b\r\n\r\n", chunked + "Content-Length: 1\r\n\r\n0\r\n\r\n",
		chunked + "\r\n0\r\nA: " + strings.Repeat("a", 2*readAhead) + "\r\n\r\n",
		chunked + "Trailer: " + distinctNames(connlimit.MaxHeaderLines+1) + "\r\n\r\n0\r\n\r\n",
		ok + "A: " + strings.Repeat("a", connlimit.MaxHeaderBytes/2) + "\r\n\r\n",
		ok + "A: " + strings.Repeat("a", connlimit.MaxHeaderBytes+2*readAhead) + "\r\n\r\n",
		ok + strings.Repeat("A:\r\n", connlimit.MaxHeaderLines+1) + "\r\n",
		strings.Repeat("HTTP/1.1 102 Processing\r\n\r\n", 3000) + hello,
	} {
		f.Add([]byte(reply), uint8(0), false, true)
		f.Add([]byte(reply), uint8(1), false, true)
		f.Add([]byte(reply), uint8(0), true, true)
		f.Add([]byte(reply), uint8(7), false, false)
	}
	f.Fuzz(func(t *testing.T, reply []byte, pieceSize uint8, head, readsBody bool) {
		reply = reply[:min(len(reply), maxFuzzedReply)]
		method := http.MethodGet
		if head {
			method = http.MethodHead
		}
		expected := frame(method, reply)
		pod := newScriptedPod(t, reply)
		pod.pieceSize = int(pieceSize)
		pod.closesAfterReply = expected.needsEOF

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		caller := &testCaller{}
		response, err := pod.client.RoundTrip(newRequest(ctx, t, method, nil), caller)
		require.LessOrEqual(t, pod.sockets[0].bytesRead, connlimit.MaxHeaderBytes+readAhead)
		if err != nil {
			require.False(t, expected.validHead && len(reply) <= connlimit.MaxHeaderLines, "refused: %v", err)
		} else {
			requireBoundedHead(t, response, caller.held)
			if readsBody {
				require.Equal(t, readWithTransport(t, method, reply), readAll(response))
			}
			require.NoError(t, response.Body.Close())
		}
		cancel()

		reusable := err == nil && expected.reusable && (readsBody || !expected.hasBody)
		require.Equal(t, reusable, pod.callAgain(), "whether the connection was reused")
		pod.client.Close()
		pod.awaitClosed()
	})
}

func distinctNames(count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = "A" + strconv.Itoa(i)
	}
	return strings.Join(names, ",")
}

// requireBoundedHead counts an announced trailer like a header, since it too is an entry in a map.
func requireBoundedHead(t *testing.T, response *http.Response, held int64) {
	size, entries := 0, len(response.Trailer)
	for name, values := range response.Header {
		entries += len(values)
		size += len(name) + len(strings.Join(values, ""))
	}
	require.LessOrEqual(t, size, connlimit.MaxHeaderBytes)
	require.LessOrEqual(t, entries, connlimit.MaxHeaderLines)
	require.LessOrEqual(t, int64(size+lineCost*entries), prepaidHead+held, "the head takes more memory than was charged")
}

// framing says where a reply ends, by net/http's parser alone.
type framing struct {
	validHead, hasBody bool
	// needsEOF is set if a reader waits for more than the reply has.
	needsEOF bool
	// reusable is set if the reply is exactly one response, after which the connection stays open.
	reusable bool
}

func frame(method string, reply []byte) (f framing) {
	source := bytes.NewReader(reply)
	reader := bufio.NewReader(io.MultiReader(source, readerFunc(func([]byte) (int, error) {
		f.needsEOF = true
		return 0, io.EOF
	})))
	for {
		response, err := http.ReadResponse(reader, &http.Request{Method: method}) //nolint:bodyclose // It reads from memory.
		switch {
		case err != nil, response.StatusCode < http.StatusContinue:
			return f
		case response.StatusCode == http.StatusSwitchingProtocols:
			f.needsEOF = true
			return f
		case response.StatusCode >= http.StatusOK:
			f.validHead = true
			f.hasBody = response.Body != http.NoBody
			_, err = io.Copy(io.Discard, response.Body)
			f.reusable = err == nil && !response.Close && !f.needsEOF && reader.Buffered()+source.Len() == 0
			return f
		}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// outcome is all that a caller can see of a response.
type outcome struct {
	status          int
	header, trailer http.Header
	body            string
	complete        bool
}

func readAll(response *http.Response) outcome {
	body, err := io.ReadAll(response.Body)
	return outcome{response.StatusCode, response.Header, response.Trailer, string(body), err == nil}
}

func readWithTransport(t *testing.T, method string, reply []byte) outcome {
	transport := &http.Transport{DisableCompression: true, DisableKeepAlives: true}
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		ours, pods := net.Pipe()
		go func() {
			defer pods.Close()
			if _, err := http.ReadRequest(bufio.NewReader(pods)); err == nil {
				_, _ = pods.Write(reply)
			}
		}()
		return ours, nil
	}
	response, err := transport.RoundTrip(newRequest(t.Context(), t, method, nil))
	require.NoError(t, err, "http.Transport refuses what the client accepts")
	defer response.Body.Close()
	return readAll(response)
}

// callAgain makes a request that is never repeated, checks that it gets its own response, and reports whether it used
// the first connection.
func (p *scriptedPod) callAgain() (reused bool) {
	ctx, cancel := context.WithCancel(p.t.Context())
	defer cancel()
	// A new connection gets this reply at once. One that is reused must not have it before the client has picked it.
	p.reply = []byte("HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsecond")
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		reused = got.Reused
		if reused {
			_, _ = p.sockets[0].podsEnd.Write(p.reply)
		}
	}})
	response, err := p.client.RoundTrip(newRequest(ctx, p.t, http.MethodDelete, nil), &testCaller{})
	require.NoError(p.t, err)
	defer response.Body.Close()
	require.Equal(p.t, "second", readAll(response).body)
	return reused
}

// awaitClosed waits until the client has closed all its connections.
func (p *scriptedPod) awaitClosed() {
	for _, s := range p.sockets {
		select {
		case <-s.closed:
		case <-time.After(testTimeout):
			require.Fail(p.t, "a connection is still open")
		}
	}
}
