package podhttp

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// lateWriter is a socket whose write returns only after the client has left and the router has acted on that, as happens
// on a busy machine.
type lateWriter struct {
	socket
	leave func()
	acted chan struct{}
	act   func()
}

func (s *lateWriter) Write(p []byte) (int, error) {
	n, err := s.socket.Write(p)
	s.leave()
	<-s.acted
	return n, err
}

func (s *lateWriter) SetWriteDeadline(deadline time.Time) error {
	defer s.act()
	return s.socket.SetWriteDeadline(deadline)
}

func (s *lateWriter) Close() error {
	defer s.act()
	return s.socket.Close()
}

// checkRequests tells of each recovery check that is asked for whether its call is unattended, and allows none.
type checkRequests struct {
	noChecks
	unattended chan bool
}

func (c checkRequests) BeginCheck(unattended bool) (context.Context, func(), bool) {
	c.unattended <- unattended
	return c.noChecks.BeginCheck(unattended)
}

func TestACallIsUnattendedIfItsRequestHasLeftThoughTheWriterIsLate(t *testing.T) {
	for name, test := range map[string]struct {
		body                  io.Reader
		uploading, unattended bool
	}{
		"no body":          {unattended: true},
		"a whole body":     {body: strings.NewReader("order"), unattended: true},
		"a part of a body": {body: strings.NewReader("ord"), uploading: true},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			pod, checks := newScriptedPod(t, nil), checkRequests{unattended: make(chan bool, 1)}
			pod.client.supervisor = checks
			pod.client.dial = func(ctx context.Context) (socket, error) {
				dialled, err := pod.dial(ctx)
				acted := make(chan struct{})
				return &lateWriter{socket: dialled, leave: leave, acted: acted, act: sync.OnceFunc(func() { close(acted) })}, err
			}

			_, err := pod.client.RoundTrip(newRequest(ctx, t, http.MethodPost, test.body), &testCaller{uploading: test.uploading}) //nolint:bodyclose // There is no response.
			require.Error(t, err)
			assert.Equal(t, test.unattended, <-checks.unattended)
		})
	}
}

// lateUploader is asked whether it is uploading just before the end of its body arrives.
type lateUploader struct {
	testCaller
	finish func()
}

func (c *lateUploader) IsUploading() bool {
	c.finish()
	return true
}

func TestAPodNeverGetsTheEndOfAnUploadThatCountsAsUnfinished(t *testing.T) {
	pod := newScriptedPod(t, nil)
	socket, err := pod.dial(t.Context())
	require.NoError(t, err)
	body, client := io.Pipe()
	caller := &lateUploader{}
	x := pod.client.newExchange(caller)
	caller.finish = func() {
		_, _ = io.WriteString(client, "order")
		_ = client.Close()
		x.writer.Wait()
	}
	x.attach(t.Context(), newConn(socket))
	x.stopAbandon()
	x.writeInBackground(newRequest(t.Context(), t, http.MethodPost, body))

	assert.False(t, x.podHasRequest())
	assert.False(t, x.written)
}
