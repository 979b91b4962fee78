package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Functions that several tests deploy.
const (
	// podName answers with the name of its pod, after the milliseconds in the query's "wait".
	podName = `module.exports = async ({request}) => {
		await new Promise((done) => setTimeout(done, Number(request.query.wait ?? 0)));
		if (request.query.exit) process.exit(1);
		return {body: require("os").hostname()};
	};`
	// recorder answers "?report" with one line for each other call that it has had.
	recorder = `const calls = [];
	module.exports = async ({request}) => {
		if (request.query.report) return {body: calls.join("\n")};
		calls.push([request.get("X-Fission-Timer-Name"), request.get("X-Kubernetes-Event-Type"), request.body?.metadata?.name].join(" "));
		return {body: "noted"};
	};`
)

func says(word string) string { return fmt.Sprintf("module.exports = async () => ({body: %q});", word) }

// A pod that has gone answers no dial, which must not use up the whole timeout of a wait.
var client = &http.Client{Timeout: waitTimeout, Transport: &http.Transport{
	MaxIdleConnsPerHost: 64, DialContext: (&net.Dialer{Timeout: waitTimeout / 10}).DialContext,
}}

type reply struct {
	status int
	body   string
}

func get(ctx context.Context, url string) (reply, error) { return send(ctx, http.MethodGet, url) }

func send(ctx context.Context, method, url string) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return reply{}, err
	}
	response, err := client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, string(body)}, err
}

func call(t testing.TB, url string) reply {
	t.Helper()
	answer, err := get(t.Context(), url)
	require.NoError(t, err)
	return answer
}

// firstAnswer waits only for the route. Whatever the first routed call gets is returned.
func firstAnswer(t testing.TB, url string) (answer reply) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		var err error
		answer, err = get(t.Context(), url)
		require.NoError(c, err)
		require.NotEqual(c, http.StatusNotFound, answer.status)
	})
	return answer
}

// awaitRoute asks with a method that the route lacks, and so starts no pod.
func awaitRoute(t testing.TB, url string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		answer, err := send(t.Context(), http.MethodDelete, url)
		require.NoError(c, err)
		assert.Equal(c, http.StatusMethodNotAllowed, answer.status)
	})
}

// served requires the first routed call to succeed, and returns its body.
func served(t testing.TB, url string) string {
	t.Helper()
	answer := firstAnswer(t, url)
	require.Equal(t, http.StatusOK, answer.status, answer.body)
	return answer.body
}

func awaitAnswer(t testing.TB, url string, status int, fragment string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		answer, err := get(t.Context(), url)
		require.NoError(c, err)
		assert.Equal(c, status, answer.status, answer.body)
		assert.Contains(c, answer.body, fragment)
	})
}

// together makes the calls at once.
func together(t testing.TB, count int, url string) []reply {
	answers := make([]reply, count)
	var callers sync.WaitGroup
	for i := range answers {
		callers.Go(func() {
			var err error
			answers[i], err = get(t.Context(), url)
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	return answers
}

// underLoad calls the URL over and over while work runs, and requires every call to succeed. It returns their number.
func underLoad(t testing.TB, url string, callers int, work func()) int64 {
	t.Helper()
	return whileCalling(t, callers, 10*time.Millisecond, func() bool {
		// Go's client would silently repeat a GET that was cut off.
		answer, err := send(t.Context(), http.MethodPost, url)
		return assert.NoError(t, err) && assert.Equal(t, http.StatusOK, answer.status, answer.body)
	}, work)
}

// whileCalling repeats a call before, during and after work, unless one fails. It returns the number of calls. Without
// the interval, one caller of a quick function would take a whole processor from the other tests.
func whileCalling(t testing.TB, callers int, minInterval time.Duration, call func() (ok bool), work func()) int64 {
	t.Helper()
	var stop atomic.Bool
	var calls atomic.Int64
	var running sync.WaitGroup
	defer running.Wait()
	defer stop.Store(true)
	for range callers {
		running.Go(func() {
			for next := time.Tick(minInterval); !stop.Load(); <-next {
				if !call() {
					stop.Store(true)
				}
				calls.Add(1)
			}
		})
	}
	awaitCalls := func() {
		goal := calls.Load() + 20
		require.Eventually(t, func() bool { return calls.Load() >= goal || stop.Load() }, waitTimeout, tick)
	}
	awaitCalls()
	work()
	awaitCalls()
	return calls.Load()
}
