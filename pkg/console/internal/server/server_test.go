package server

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/console/internal/limits"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
)

func newServer() *Server {
	return New(&Guard{Limiter: limits.New(process.Memory(1<<30), 100)}, logr.Discard(), prometheus.NewRegistry())
}

type share struct {
	Percent *int `json:"percent,omitempty"`
}

func TestAReplyChoosesItsStatusAndIsDocumentedByItsBody(t *testing.T) {
	s := newServer()
	s.Add(Operation{Method: http.MethodPut, Path: "/things/{name}/{Part}", Needs: Nothing, AlsoStatus: []int{http.StatusAccepted}, Conditional: true},
		JSONWithQuery(func(r *Request, _ share, query share) (Reply[share], error) {
			return Reply[share]{Status: http.StatusAccepted, ETag: `"` + r.HTTP.PathValue("Part") + `"`, Body: query}, nil
		}))
	got := httptest.NewRecorder()
	s.Mux().ServeHTTP(got, httptest.NewRequest(http.MethodPut, BasePath+"/things/a/NO_DNS?percent=0", nil))
	assert.Equal(t, http.StatusAccepted, got.Code)
	assert.Equal(t, `"NO_DNS"`, got.Header().Get("ETag"))
	assert.JSONEq(t, `{"percent": 0}`, got.Body.String())

	described := s.document.Paths["/things/{name}/{Part}"].Put
	var parameters []string
	for _, parameter := range described.Parameters {
		parameters = append(parameters, parameter.In+" "+parameter.Name)
	}
	assert.Equal(t, []string{"path name", "path Part", "query percent", "header If-Match"}, parameters)
	assert.False(t, described.RequestBody.Required)
	for _, status := range []string{"200", "202"} {
		assert.Equal(t, "#/components/schemas/Share", described.Responses[status].Content["application/json"].Schema.Ref)
	}
	_, err := json.Marshal(s.document.OpenAPI)
	assert.NoError(t, err)
}

// download serves the content as if the request had passed the guard.
func download(t *testing.T, s *Server, w http.ResponseWriter, size int64, content io.Reader) {
	reservation, err := s.guard.Limiter.Reserve(limits.Holder{}, limits.MaxOtherRequests, 0)
	require.NoError(t, err)
	defer reservation.Release()
	r := &Request{HTTP: httptest.NewRequest(http.MethodGet, "/", nil), Reservation: reservation, ctx: t.Context()}
	assert.NoError(t, s.serve(w, r, Operation{Method: http.MethodGet}, NoInput(func(*Request) (Download, error) {
		return Download{Filename: `my "app".zip`, Size: size, Content: io.NopCloser(content)}, nil
	})))
}

func TestADownloadIsWholeOrBreaksOff(t *testing.T) {
	s := newServer()
	got := httptest.NewRecorder()
	download(t, s, got, 2, strings.NewReader("PK"))
	assert.Equal(t, "PK", got.Body.String())
	assert.Subset(t, got.Header(), http.Header{
		"Content-Type": {"application/zip"}, "Content-Length": {"2"}, "Content-Disposition": {`attachment; filename="my \"app\".zip"`},
	})
	assert.PanicsWithValue(t, http.ErrAbortHandler, func() {
		download(t, s, httptest.NewRecorder(), -1, iotest.ErrReader(errors.New("the storage service has gone")))
	})
}

func TestSlowDownloadsWaitForEachOtherAndHoldUpNoReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer()
		content, end := io.Pipe()
		var downloads sync.WaitGroup
		defer downloads.Wait()
		defer end.Close()
		begun := make(chan struct{}, 10)
		for range cap(begun) {
			downloads.Go(func() {
				download(t, s, httptest.NewRecorder(), -1, readerFunc(func(buffer []byte) (int, error) {
					begun <- struct{}{}
					return content.Read(buffer)
				}))
			})
		}
		synctest.Wait()
		assert.Len(t, begun, 4)
		// This would be a deadlock if they held the tenant's reply slots.
		s.guard.Limiter.AcquireReplySlot(t.Context(), "")()
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }

// pipeWriter is a response whose request's body is read from a connection.
type pipeWriter struct {
	http.ResponseWriter
	connection net.Conn
}

func (w pipeWriter) SetReadDeadline(at time.Time) error { return w.connection.SetReadDeadline(at) }

func TestAnUploadMayBeSlowButNotStandStill(t *testing.T) {
	for _, row := range []struct {
		pause   time.Duration
		pauses  int
		arrives bool
	}{{29 * time.Second, 20, true}, {31 * time.Second, 1, false}, {29 * time.Second, 70, false}} {
		synctest.Test(t, func(t *testing.T) {
			sender, receiver := net.Pipe()
			var sending sync.WaitGroup
			defer sending.Wait()
			defer receiver.Close()
			sending.Go(func() {
				defer sender.Close()
				for range row.pauses {
					time.Sleep(row.pause)
					_, _ = sender.Write([]byte("x"))
				}
			})
			reservation, err := newServer().guard.Limiter.Reserve(limits.Holder{}, 1, 0)
			require.NoError(t, err)
			body, err := bodyLimit{bytes: 100}.stream(pipeWriter{connection: receiver}, httptest.NewRequest(http.MethodPost, "/", receiver), reservation)
			require.NoError(t, err)
			if _, err = io.ReadAll(body); row.arrives {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, "stood still for 30s, or took over 30m")
			}
		})
	}
}

func TestOnlyAPreflightWithoutATokenSkipsTheGuard(t *testing.T) {
	preflight := func(change func(*http.Request)) bool {
		r := httptest.NewRequest(http.MethodOptions, CallPath+"/a", nil)
		r.Header.Set("Origin", "https://shop.test")
		r.Header.Set("Access-Control-Request-Method", "PUT")
		change(r)
		return isOpenPreflight(r)
	}
	assert.True(t, preflight(func(*http.Request) {}))
	assert.False(t, preflight(func(r *http.Request) { r.Method = http.MethodGet }))
	assert.False(t, preflight(func(r *http.Request) { r.ContentLength = -1 }))
	assert.False(t, preflight(func(r *http.Request) { r.Header.Del("Origin") }))
	assert.False(t, preflight(func(r *http.Request) { r.Header.Del("Access-Control-Request-Method") }))
	assert.False(t, preflight(func(r *http.Request) { r.Header.Set("X-Auth-Token", "token") }))
}
