package process

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// server stands in for one whose shutdown waits for nothing. The clock is fake.
type server struct {
	handler          http.Handler
	stop             context.CancelFunc
	closed, returned chan time.Time
}

func startServer(t *testing.T, handler http.HandlerFunc) *server {
	ctx, stop := context.WithCancel(t.Context())
	s := &server{stop: stop, closed: make(chan time.Time, 1), returned: make(chan time.Time, 1)}
	go func() {
		assert.NoError(t, serveAndDrain(ctx, handler, 0, func(ctx context.Context, handler http.Handler) error {
			s.handler = handler
			<-ctx.Done()
			s.closed <- time.Now()
			return nil
		}))
		s.returned <- time.Now()
	}()
	synctest.Wait()
	return s
}

// call returns the response's Connection header.
func (s *server) call(ctx context.Context, header http.Header) string {
	response, request := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
	request.Header = header
	s.handler.ServeHTTP(response, request)
	return response.Header().Get("Connection")
}

func TestTheListenerClosesAfterAQuietPeriodOrAtTheLimit(t *testing.T) {
	for requests, delay := range map[int]time.Duration{0: 0, 1: defaultQuietPeriod, 2: time.Second + defaultQuietPeriod, 20: maxDrainDelay} {
		synctest.Test(t, func(t *testing.T) {
			s, began := startServer(t, func(http.ResponseWriter, *http.Request) {}), time.Now()
			for i := range requests {
				assert.Equal(t, i > 0, s.call(t.Context(), nil) == "close")
				s.stop()
				time.Sleep(time.Second)
			}
			s.stop()
			assert.Equal(t, delay, (<-s.closed).Sub(began))
			<-s.returned
		})
	}
}

func TestAnUpgradedConnectionIsWaitedForUpToTheLimit(t *testing.T) {
	for lasts, waited := range map[time.Duration]time.Duration{30 * time.Second: 30 * time.Second, time.Hour: defaultQuietPeriod + drainTimeout} {
		synctest.Test(t, func(t *testing.T) {
			s, began := startServer(t, func(http.ResponseWriter, *http.Request) { time.Sleep(lasts) }), time.Now()
			connection := make(chan string)
			go func() { connection <- s.call(t.Context(), http.Header{"Upgrade": {"websocket"}}) }()
			synctest.Wait()
			s.stop()
			assert.WithinDuration(t, began.Add(waited), <-s.returned, drainPoll)
			assert.Empty(t, <-connection)
		})
	}
}

func TestAListenerThatFailsIsReported(t *testing.T) {
	err := serveAndDrain(t.Context(), http.NotFoundHandler(), 0, func(context.Context, http.Handler) error { return assert.AnError })
	assert.ErrorIs(t, err, assert.AnError)
}
