package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
)

const (
	floodSize = 15_000
	// openRequests is the default profile's.
	openRequests    = 3000
	ordinarySockets = 2000

	chat          = `module.exports = (ws, clients) => ws.on("message", (message) => ws.send(String(message)));`
	upgradeHeader = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
)

// floodTarget is one replica, with the paths of a tenant's functions there and the URL of a bystander's.
type floodTarget struct {
	address, metrics string
	slow, chat       string
	// token is the tenant's, for the console.
	token     string
	bystander func(t *testing.T, work func())
}

// TestFloods takes minutes and 15,000 descriptors, so only `make flood` runs it.
func TestFloods(t *testing.T) {
	upgrade(t, "--set=router.resources.limits.memory=512Mi,console.resources.limits.memory=512Mi")
	system := controlPlane(t)
	before := identities(system.pods(t, "svc in (router, console)"))

	t.Run("router", func(t *testing.T) {
		ip := system.pods(t, "svc=router")[0].Status.PodIP
		noisy, quiet := newTenant(t), newTenant(t)
		noisy.nodeEnv()
		quiet.nodeEnv()
		path := func(url string) string { return strings.TrimPrefix(url, routerURL) }
		slow := noisy.function("slow", "node", podName, "--requestsperpod=20000", "--fntimeout=300")
		sockets := noisy.function("chat", "node", chat, "--requestsperpod=20000")
		calm := quiet.function("calm", "node", podName, "--requestsperpod=10")
		served(t, slow)
		served(t, calm)
		awaitRoute(t, sockets)
		floodTarget{
			address: ip + ":8888", metrics: ip + ":8080", slow: path(slow), chat: path(sockets),
			bystander: func(t *testing.T, work func()) {
				t.Logf("the bystander made %d calls", underLoad(t, "http://"+ip+":8888"+path(calm)+"?wait=20", 2, work))
			},
		}.run(t)
	})

	t.Run("console", func(t *testing.T) {
		ip := system.pods(t, "svc=console")[0].Status.PodIP
		noisy, quiet := newUser(t), newUser(t).at("http://"+ip+":8090")
		both := object{"methods": []string{"GET", "POST"}, "timeout": 300}
		noisy.create("slow", "nodejs", podName, both)
		noisy.create("chat", "nodejs", chat, both)
		quiet.create("calm", "nodejs", podName, both)
		noisy.invoke("slow")
		quiet.invoke("calm")
		floodTarget{
			address: ip + ":8090", metrics: ip + ":8080", token: noisy.token,
			slow: "/fn" + noisy.prefix() + "/slow", chat: "/fn" + noisy.prefix() + "/chat",
			bystander: func(t *testing.T, work func()) {
				ctx, stop := context.WithCancel(t.Context())
				var caller sync.WaitGroup
				defer caller.Wait()
				defer stop()
				caller.Go(func() {
					calls := 0
					for ; ctx.Err() == nil; calls++ {
						got, err := quiet.try("POST /fn"+quiet.prefix()+"/calm?wait=20", nil)
						if !assert.NoError(t, err) || !assert.Equal(t, http.StatusOK, got.status, got.body) {
							return
						}
					}
					t.Logf("the bystander made %d calls", calls)
				})
				work()
			},
		}.run(t)
	})

	assert.ElementsMatch(t, before, identities(system.pods(t, "svc in (router, console)")), "a replica was restarted")
}

func (f floodTarget) run(t *testing.T) {
	head := func(method, path string) string {
		return fmt.Sprintf("%s %s HTTP/1.1\r\nHost: flood\r\nX-Auth-Token: %s\r\n", method, path, f.token)
	}
	unfinishedHeader := head("GET", f.slow) + "A: " + strings.Repeat("x", 60<<10)
	t.Run("ordinary use", func(t *testing.T) { f.bystander(t, func() { f.useOrdinarily(t) }) })
	for _, load := range []struct {
		name, request string
		// Of so many connections, all but mayStay must be turned away, with that status.
		count, mayStay, status int
	}{
		{"huge headers", head("GET", f.slow) + "A: " + strings.Repeat("x", 900<<10), 600, 0, http.StatusRequestHeaderFieldsTooLarge},
		{"many header lines", head("GET", f.slow) + strings.Repeat("A: b\r\n", 10_000), 600, 0, http.StatusRequestHeaderFieldsTooLarge},
		{"unfinished headers", unfinishedHeader, floodSize, 1000, http.StatusServiceUnavailable},
		{"slow calls", head("GET", f.slow+"?wait=120000") + "\r\n", floodSize, openRequests, http.StatusTooManyRequests},
		{"unfinished bodies", head("POST", f.slow) + "Content-Type: text/plain\r\nContent-Length: 100000\r\n\r\nbegun", floodSize, openRequests, http.StatusTooManyRequests},
		{"WebSockets", head("GET", f.chat) + upgradeHeader + "\r\n", floodSize, openRequests, http.StatusTooManyRequests},
	} {
		t.Run(load.name, func(t *testing.T) {
			f.bystander(t, func() {
				began := time.Now()
				replies := f.hold(t, load.request, load.count)
				replies.awaitRefusals(t, load.status, load.count-load.mayStay)
				t.Logf("after %s, with %s resident: %s", time.Since(began).Round(100*time.Millisecond), f.resident(t), replies)
			})
		})
	}
	t.Run("two floods at once", func(t *testing.T) {
		f.bystander(t, func() {
			f.hold(t, head("GET", f.chat)+upgradeHeader+"\r\n", 4000).awaitRefusals(t, http.StatusTooManyRequests, 4000-openRequests)
			f.hold(t, unfinishedHeader, 10_000).awaitRefusals(t, http.StatusServiceUnavailable, 9000)
			t.Logf("with %s resident", f.resident(t))
		})
	})
}

// tally counts replies by their status and message.
type tally struct {
	mu     sync.Mutex
	counts map[reply]int
}

// awaitRefusals waits until so many connections have been turned away, with that status and the name of a limit.
// A call that was admitted counts too once the flooded function's own pod has dropped it, which frees its place.
func (y *tally) awaitRefusals(t *testing.T, status, count int) {
	eventually(t, func(c *assert.CollectT) {
		var refused, dropped int
		for got, times := range y.snapshot() {
			switch {
			case got.status == status && strings.Contains(got.body, "limit"):
				refused += times
			case strings.Contains(got.body, "the function's pod"):
				dropped += times
			default:
				assert.Equal(c, http.StatusSwitchingProtocols, got.status, "%d times: %s", times, got.body)
			}
		}
		assert.Positive(c, refused, y)
		assert.GreaterOrEqual(c, refused+dropped, count, y)
	})
}

func (y *tally) snapshot() map[reply]int {
	y.mu.Lock()
	defer y.mu.Unlock()
	return maps.Clone(y.counts)
}

func (y *tally) String() string { return fmt.Sprint(y.snapshot()) }

var requestIDField = regexp.MustCompile(`"requestId":"[^"]*",?`)

// hold sends the request on each of so many connections, and closes none of them before the test ends.
func (f floodTarget) hold(t *testing.T, request string, count int) *tally {
	replies := &tally{counts: map[reply]int{}}
	var dialers errgroup.Group
	dialers.SetLimit(64)
	for range count {
		dialers.Go(func() error {
			conn, err := (&net.Dialer{Timeout: waitTimeout}).DialContext(t.Context(), "tcp", f.address)
			if err != nil {
				return err
			}
			t.Cleanup(func() { _ = conn.Close() })
			go func() {
				got := readReply(conn)
				replies.mu.Lock()
				defer replies.mu.Unlock()
				replies.counts[got]++
			}()
			// A refusal may cut this short.
			_ = conn.SetWriteDeadline(time.Now().Add(waitTimeout))
			_, _ = io.WriteString(conn, request)
			return nil
		})
	}
	require.NoError(t, dialers.Wait())
	return replies
}

func readReply(conn net.Conn) reply {
	response, err := http.ReadResponse(bufio.NewReaderSize(conn, 512), nil)
	if err != nil {
		// Without its addresses, so that equal failures are counted together.
		if failed, ok := errors.AsType[*net.OpError](err); ok {
			err = failed.Err
		}
		return reply{body: "no reply: " + err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, strings.TrimSpace(requestIDField.ReplaceAllString(string(body), ""))}
}

// useOrdinarily has a large token on a call and on each of many WebSockets, all of which are open at once.
func (f floodTarget) useOrdinarily(t *testing.T) {
	header := http.Header{"X-Auth-Token": {f.token}, "X-Large-Token": {strings.Repeat("x", 20_000)}}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+f.address+f.slow, nil)
	require.NoError(t, err)
	request.Header = header
	response, err := client.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)

	var sockets []*websocket.Conn
	// Below the rate of the console's profile.
	pace := rate.NewLimiter(150, 1)
	for range ordinarySockets {
		require.NoError(t, pace.Wait(t.Context()))
		socket, _, err := websocket.Dial(t.Context(), "http://"+f.address+f.chat, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // The library closes it.
		require.NoError(t, err, "WebSocket %d", len(sockets)+1)
		t.Cleanup(func() { _ = socket.CloseNow() })
		sockets = append(sockets, socket)
	}
	for i, socket := range sockets {
		require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte(strconv.Itoa(i))))
		_, echoed, err := socket.Read(t.Context())
		require.NoError(t, err)
		require.Equal(t, strconv.Itoa(i), string(echoed))
	}
	t.Logf("%d WebSockets, with %s resident", len(sockets), f.resident(t))
}

func (f floodTarget) resident(t *testing.T) string {
	return fmt.Sprintf("%.0f MiB", residentMiB(t, f.metrics))
}

// residentMiB is the memory of the role that has its metrics at that address.
func residentMiB(t *testing.T, metrics string) float64 {
	found := regexp.MustCompile(`\nprocess_resident_memory_bytes (\S+)`).FindStringSubmatch(call(t, "http://"+metrics+"/metrics").body)
	require.NotNil(t, found)
	bytes, err := strconv.ParseFloat(found[1], 64)
	require.NoError(t, err)
	return bytes / (1 << 20)
}
