package console_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

// requestsDuring returns the API requests about the user's namespace that the replica makes meanwhile.
func (u *user) requestsDuring(work func()) []string {
	about := "/namespaces/" + u.namespace
	before := len(u.replica.Requests.Matching(about))
	work()
	return u.replica.Requests.Matching(about)[before:]
}

func TestAFailedCallGivesItsRequestID(t *testing.T) {
	r := startReplica(t, func(r *replica) {
		r.router = func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Fission-Request-Id", "call-1")
			switch reason := r.URL.RawQuery; reason {
			case "":
			case "breaks_off":
				w.Header().Set("Content-Length", "10")
			default:
				w.Header().Set("X-Fission-Component", "function")
				w.Header().Set("X-Fission-Reason", reason)
				w.WriteHeader(http.StatusInternalServerError)
			}
		}
	})
	u := r.user(t)
	call := u.create("f")
	u.await(http.StatusOK, call)

	const invoke = "POST /functions/f/invoke"
	assert.Equal(t, "call-1", u.expect(http.StatusOK, invoke+"?specialization_failed", nil)["request_id"])
	for _, request := range []string{invoke + "?function_error", invoke + "?breaks_off", call + "?function_error"} {
		got, header := u.send(request, nil)
		assert.Equal(t, http.StatusBadGateway, got.status, request)
		assert.Equal(t, "call-1", header.Get("X-Fission-Request-Id"), request)
	}
}

func TestCallsCostTheAPIServerNothing(t *testing.T) {
	var broken atomic.Bool
	r := startReplica(t, func(r *replica) {
		r.router = func(w http.ResponseWriter, _ *http.Request) {
			if broken.Load() {
				w.Header().Set("X-Fission-Component", "executor")
				w.Header().Set("X-Fission-Reason", "specialization_failed")
				w.WriteHeader(http.StatusInternalServerError)
				_, _ = io.WriteString(w, `{"message": "SyntaxError"}`)
			}
		}
	})
	u := r.user(t)
	call := u.create("f")
	u.await(http.StatusOK, call)
	r.Requests.Await(t, u.namespace+"/functions", "watch=true")
	r.Requests.Await(t, u.namespace+"/httptriggers", "watch=true")

	assert.Empty(t, u.requestsDuring(func() {
		for range 20 {
			assert.Equal(t, http.StatusOK, u.do(call, nil).status)
			u.expect(http.StatusOK, "POST /functions/f/invoke", nil)
			u.refused(http.StatusNotFound, "route", "GET /fn/missing", nil)
			u.refused(http.StatusNotFound, "function", "POST /functions/missing/invoke", nil)
		}
	}))

	broken.Store(true)
	u.refused(http.StatusInternalServerError, "SyntaxError", call, nil)
	assert.Empty(t, u.requestsDuring(func() { u.refused(http.StatusInternalServerError, "SyntaxError", call, nil) }), "a function that cannot start")
}

func TestCallersWithoutATenantCostTheAPIServerNothing(t *testing.T) {
	r := startReplica(t, func(r *replica) { r.cfg.MaxTenants = 1 })
	leaving, surplus := r.user(t), r.stranger(t)
	leaving.expect(http.StatusOK, "DELETE /ns", nil)
	leaving.await(http.StatusConflict, "GET /fn/missing")
	assert.Empty(t, leaving.requestsDuring(func() { leaving.refused(http.StatusConflict, "being deleted", "GET /fn/missing", nil) }))
	assert.Empty(t, surplus.requestsDuring(func() {
		surplus.refused(http.StatusForbidden, "quota of tenants", "GET /fn/missing", nil)
		surplus.refused(http.StatusBadRequest, "language", "POST /ai/lint-archive", form{"language", "cobol"})
		surplus.do("POST /ai/lint-archive", form{})
	}))
}

func TestTheNextCallSeesAChangeAtAReplicaWhoseWatchesLag(t *testing.T) {
	writer, reader := startReplica(t), startReplica(t)
	writer.joinService(t)
	reader.joinService(t)
	u := writer.user(t)
	other := u.at(reader)
	other.await(http.StatusOK, "GET /functions")
	other.refused(http.StatusNotFound, "route", "GET /fn/missing", nil)

	for _, lagging := range []bool{false, true} {
		if lagging {
			ofTenant := func(r faults.Request) bool { return r.Watch && r.Namespace == u.namespace }
			reader.proxy.Set(func(r faults.Request) faults.Fault {
				if ofTenant(r) {
					return faults.Hold
				}
				return faults.None
			})
			reader.proxy.CutWatches(ofTenant)
		}
		call := u.create("f")
		assert.Equal(t, answer{http.StatusOK, u.version("f")}, other.do(call, nil), "a function just created")
		u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": "new"})
		assert.Equal(t, answer{http.StatusOK, u.version("f")}, other.do(call, nil), "the new code")
		u.expect(http.StatusOK, "DELETE /functions/f", nil)
		other.refused(http.StatusNotFound, "route", call, nil)
	}
}

func TestATenantsWatchesEndWithIt(t *testing.T) {
	r := startReplica(t)
	u := r.user(t)
	call := u.create("f")
	atRest := r.proxy.Watches()["fission-console"]
	awaitWatches := func(more int) {
		harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, atRest+more, r.proxy.Watches()["fission-console"]) })
	}
	u.await(http.StatusOK, call)
	awaitWatches(2)
	cluster.Unlabel(t, u.namespace)
	awaitWatches(0)

	require.NoError(t, cluster.Fission.CoreV1().Functions(u.namespace).Delete(t.Context(), "f", metav1.DeleteOptions{}))
	cluster.Label(t, u.namespace)
	u.await(http.StatusOK, "GET /functions")
	u.refused(http.StatusNotFound, "route", call, nil)
	awaitWatches(2)
	u.expect(http.StatusOK, "DELETE /ns", nil)
	awaitWatches(0)
}

// It counts places in line, and so holds at any speed.
func TestAQuietTenantsRequestsGoBeforeThoseOfBusyOnes(t *testing.T) {
	const busyTenants, callersEach = 10, 4
	setup := startReplica(t)
	quiet, busy := setup.user(t), []*user{}
	for range busyTenants {
		busy = append(busy, setup.user(t))
	}
	r := startReplica(t, func(r *replica) { r.Config.Kube.QPS, r.Config.Kube.Burst = 20, 20 })
	quiet = quiet.at(r)
	quiet.await(http.StatusOK, "GET /functions")

	var stop atomic.Bool
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop.Store(true)
	for _, u := range busy {
		for range callersEach {
			callers.Go(func() {
				for !stop.Load() {
					u.at(r).do("GET /timetriggers", nil)
				}
			})
		}
	}
	harness.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, len(r.Requests.Matching("/timetriggers")), 5*busyTenants) })

	ahead := make([]int, 3)
	for i := range ahead {
		before := len(r.Requests.Matching("/timetriggers"))
		name := fmt.Sprint("/timetriggers/quiet-", i)
		quiet.refused(http.StatusNotFound, "time trigger", "GET "+name, nil)
		for _, line := range r.Requests.Matching("/timetriggers")[before:] {
			if strings.Contains(line, name) {
				break
			}
			ahead[i]++
		}
	}
	assert.Less(t, min(ahead[0], ahead[1], ahead[2]), busyTenants, "requests that went first: %v", ahead)
}

func TestAWarmCallNeedsNoAPIServer(t *testing.T) {
	r := startReplica(t)
	u := r.user(t)
	call := u.create("f")
	want := answer{http.StatusOK, u.version("f")}
	require.Equal(t, want, u.do(call, nil))

	r.proxy.Set(func(faults.Request) faults.Fault { return faults.Hold })
	r.proxy.CutWatches(func(faults.Request) bool { return true })
	harness.Eventually(t, func(c *assert.CollectT) { assert.Positive(c, r.proxy.Tally()[faults.Hold]) })
	for range 40 {
		require.Equal(t, want, u.do(call, nil))
	}
}

func TestAParserThatIsDownIsNamed(t *testing.T) {
	r := startReplica(t, func(r *replica) { r.cfg.Parsers = map[string]string{"python": "http://" + harness.FreeAddress(t)} })
	r.stranger(t).refused(http.StatusBadGateway, "parser", "POST /ai/lint-archive", form{})
}

func TestACallTellsTheRouterWhatItsCallerUsed(t *testing.T) {
	seen := make(chan *http.Request, 1)
	r := startReplica(t, func(r *replica) {
		r.router = func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			seen <- r
			w.Header()["Content-Type"] = nil
			_, _ = io.WriteString(w, "<html>")
		}
	})
	u := r.user(t)
	path := strings.TrimSuffix(strings.TrimPrefix(u.create("f"), "GET "), "f") + "%66/"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+r.cfg.Addr+path+"?a=%zz;b", io.MultiReader(strings.NewReader("body")))
	require.NoError(t, err)
	request.Host = "console.test:8443"
	request.Header = http.Header{
		"X-Auth-Token": {u.token}, "X-Forwarded-Proto": {"https"}, "X-Forwarded-For": {"192.0.2.1"}, "X-Fission-Function-Caller-Url": {"forged/a"}, "User-Agent": {""},
	}
	request.Trailer = http.Header{"Digest": {"a"}, "X-Auth-Token": {u.token}}
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	assert.NotContains(t, response.Header, "Content-Type")

	got := <-seen
	assert.Equal(t, "a=%zz;b", got.URL.RawQuery)
	assert.Equal(t, []string{"console.test:8443" + path}, got.Header["X-Fission-Function-Caller-Url"])
	assert.Equal(t, "https", got.Header.Get("X-Forwarded-Proto"))
	assert.Equal(t, "192.0.2.1, 127.0.0.1", got.Header.Get("X-Forwarded-For"))
	assert.NotContains(t, got.Header, "User-Agent")
	assert.Equal(t, http.Header{"Digest": {"a"}}, got.Trailer)
}

func TestNoEncodingTakesACallToAnotherTenant(t *testing.T) {
	r := startReplica(t, func(r *replica) {
		r.router = func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) }
	})
	u, other := r.user(t), r.user(t)
	own, theirs := u.create("f"), other.create("f")
	target, theirTarget := u.do(own, nil).body, other.do(theirs, nil).body
	require.Contains(t, target, u.namespace)
	routes := []string{strings.TrimPrefix(own, "GET /fn"), strings.TrimPrefix(theirs, "GET /fn")}
	words := append([]string{"/..", "/../..", "/.", "/", "/v2/specialize", theirTarget}, routes...)
	random, reached := rand.New(rand.NewPCG(1, 2)), 0
	for range 150 {
		plain := routes[random.IntN(2)]
		for range random.IntN(3) {
			plain += words[random.IntN(len(words))]
		}
		sent := "GET /fn/"
		for _, c := range []byte(plain[1:]) {
			switch draw := random.IntN(100); {
			case draw == 0:
				sent += fmt.Sprintf("%%25%02X", c)
			case draw < 40:
				sent += fmt.Sprintf("%%%02X", c)
			default:
				sent += string(c)
			}
		}
		if got := u.do(sent, nil); got.status == http.StatusOK {
			reached++
			assert.Equal(t, target, got.body, sent)
		}
	}
	assert.Greater(t, reached, 10)
}

func TestAKillForMemoryIsNamedWithItsLimit(t *testing.T) {
	u := startReplica(t, func(r *replica) {
		r.router = func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Fission-Component", "function")
			w.Header().Set("X-Fission-Reason", "out_of_memory")
			w.WriteHeader(http.StatusInternalServerError)
			_, _ = io.WriteString(w, `{"message": "its memory limit of 64Mi"}`)
		}
	}).user(t)
	u.refused(http.StatusBadGateway, "^its memory limit of 64Mi$", u.create("f"), nil)
}
