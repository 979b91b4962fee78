package proxy

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
	"github.com/fission-mt/fission-mt/pkg/internal/records/recordstest"
	"github.com/fission-mt/fission-mt/pkg/router/internal/recording"
	"github.com/fission-mt/fission-mt/test/postgres"
)

func TestCallsAreRecordedAsTheyRan(t *testing.T) {
	var database postgres.Server
	t.Cleanup(database.Close)
	pool, tenant := recordstest.Open(t, database.Database(t)), recordstest.NewTenant("team")
	writer, stopWriter := recordstest.Start(t, pool, logr.Discard())
	s := newFixture(t).start()
	s.invocation.Account.records = recording.NewTenant(writer, tenant)
	s.invocation.Account.records.SetRetention(recordstest.Week)
	entered, finish := make(chan struct{}), make(chan struct{})
	s.warm(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/job":
			close(entered)
			select {
			case <-finish:
				w.WriteHeader(http.StatusTeapot)
			case <-r.Context().Done():
				t.Error("the job was told that its client had left, and Node.js would now hang up")
			}
		case "/hang":
			hang(w, r)
		case "/missing":
			w.WriteHeader(http.StatusNotFound)
		}
	})

	conn := s.raw("GET /job HTTP/1.1", "Host: f", "X-Fission-Request-Id: job", "", "")
	<-entered
	began := time.Now()
	require.NoError(t, conn.Close())
	s.awaitIdle()
	const successes = 300
	for range successes {
		s.get().text()
	}
	s.send(http.MethodGet, "/missing", nil, requestIDHeader, "missing").text()
	s.awaitIdle()
	assert.EqualValues(t, 1, s.invocation.Account.open.Load(), "the job counts against openRequests")
	ranAtLeast := time.Since(began)
	close(finish)
	s.proxy.Wait()
	s.invocation.Function.current.Load().limit = time.Millisecond
	s.send(http.MethodGet, "/hang", nil, requestIDHeader, "hang").text()
	s.invocation.Account.SetMaxOpen(0)
	s.get(requestIDHeader, "refused").text()
	s.awaitIdle()
	stopWriter()

	stored := query.ForTenant(pool, tenant.UID)
	failed, err := stored.Invocations(t.Context(), query.InvocationQuery{Function: "f", Limit: 10, Failed: true})
	require.NoError(t, err)
	var got []string
	for _, call := range failed.Invocations {
		got = append(got, fmt.Sprint(call.ID, " ", call.Status))
	}
	require.Equal(t, []string{"refused 429", "hang 504", "missing 404", "job 418"}, got)
	assert.GreaterOrEqual(t, failed.Invocations[3].DurationMS, float64(ranAtLeast.Milliseconds()))
	all, err := stored.Invocations(t.Context(), query.InvocationQuery{Function: "f", Limit: 500})
	require.NoError(t, err)
	assert.Less(t, len(all.Invocations), successes, "successes are sampled")

	history, err := stored.History(t.Context(), began.Add(-time.Hour), time.Now())
	require.NoError(t, err)
	assert.Equal(t, []int64{successes + 3, 1}, []int64{history.Total.Invocations, history.Total.Errors}, "a refusal is not billed")
	assert.Greater(t, history.Total.ExecutionSeconds, ranAtLeast.Seconds())
	counted, err := stored.Metrics(t.Context(), "f", began, time.Now())
	require.NoError(t, err)
	assert.Equal(t, []int64{successes + 4, 2}, []int64{counted.Total.Calls, counted.Total.Errors})
	log, err := stored.Logs(t.Context(), query.LogQuery{Function: "f", Limit: 10, Invocation: "hang"})
	require.NoError(t, err)
	require.Len(t, log.Lines, 1)
	assert.Equal(t, "The call failed: the function did not answer within its timeout of 1ms", log.Lines[0].Text)
}

func TestACallThatFailsAfterItsClientHasLeftIsAnError(t *testing.T) {
	var database postgres.Server
	t.Cleanup(database.Close)
	pool, tenant := recordstest.Open(t, database.Database(t)), recordstest.NewTenant("team")
	recordstest.Write(t, pool, func(writer *records.Writer) {
		for _, dies := range []bool{true, false} {
			s := newFixture(t)
			if !dies {
				s.spec.FunctionTimeout = 1
			}
			s.start().invocation.Account.records = recording.NewTenant(writer, tenant)
			s.invocation.Account.records.SetRetention(recordstest.Week)
			entered, left := make(chan struct{}), make(chan struct{})
			s.warm(func(w http.ResponseWriter, r *http.Request) {
				close(entered)
				<-left
				if dies {
					panic(http.ErrAbortHandler)
				}
				hang(w, r)
			})
			conn := s.raw("GET / HTTP/1.1", "Host: f", "", "")
			<-entered
			require.NoError(t, conn.Close())
			s.awaitIdle()
			close(left)
			s.proxy.Wait()
		}
	})

	page, err := query.ForTenant(pool, tenant.UID).Invocations(t.Context(), query.InvocationQuery{Function: "f", Limit: 10})
	require.NoError(t, err)
	var got []string
	for _, call := range page.Invocations {
		got = append(got, fmt.Sprint(call.Status, " ", call.Reason))
	}
	assert.Equal(t, []string{"504 function_timeout", "500 function_error"}, got)
}
