package router_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// begin sends the start of a request on a connection that stays open.
func begin(t *testing.T, address, text string) net.Conn {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(harness.Timeout)))
	// The router may stop listening part of the way.
	_, _ = io.WriteString(conn, text)
	return conn
}

func readAnswer(conn net.Conn) answer {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(body)}
}

func TestEveryListenerRefusesAHugeHeaderAndTakesALargeToken(t *testing.T) {
	r := start(t)
	for address, ordinary := range map[string]int{
		r.cfg.PublicAddr: http.StatusOK, r.cfg.InternalAddr: http.StatusUnauthorized, r.Config.MetricsAddr: http.StatusOK,
	} {
		const head = "GET /readyz HTTP/1.1\r\nHost: router\r\nAuthorization: Bearer "
		refused := readAnswer(begin(t, address, head+strings.Repeat("x", 900<<10)))
		assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, refused.status)
		assert.Contains(t, refused.body, "limited to 64 KiB")
		assert.Equal(t, ordinary, readAnswer(begin(t, address, head+strings.Repeat("x", 20_000)+"\r\n\r\n")).status)
	}
}

func TestATenantsOpenRequestsAreBounded(t *testing.T) {
	const flood = 100
	for name, c := range map[string]struct {
		profiles string
		memory   int64
		allowed  int
		limit    string
	}{
		"by its profile": {profiles: "default: {openRequests: 7}", allowed: 7, limit: "its limit of 7 open requests"},
		"by its share":   {memory: 8 << 20, allowed: 44, limit: "its share of this router's memory"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster.SetProfiles(t, c.profiles)
			flooded, bystander := cluster.Tenant(t, "router").Name, cluster.Tenant(t, "router").Name
			deploy(t, bystander, "f")
			fn := createFunction(t, flooded, "f")
			fn.Spec.RequestsPerPod = flood
			fn, err := cluster.Fission.CoreV1().Functions(flooded).Update(t.Context(), fn, metav1.UpdateOptions{})
			require.NoError(t, err)
			arrived := make(chan struct{}, flood)
			createPod(t, fn, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				arrived <- struct{}{}
				_, _ = io.Copy(io.Discard, r.Body)
			}))
			r := start(t, func(r *replica) { r.Config.MemoryLimit = c.memory })
			for _, namespace := range []string{flooded, bystander} {
				createTrigger(t, namespace, "t", "f", "/"+namespace)
				r.awaitRoute(t, "/"+namespace)
			}
			unfinished := "GET /" + flooded + " HTTP/1.1\r\nHost: router\r\nContent-Length: 2\r\n\r\n."

			var held []net.Conn
			for range c.allowed {
				held = append(held, begin(t, r.cfg.PublicAddr, unfinished))
				select {
				case <-arrived:
				case <-time.After(harness.Timeout):
					require.Fail(t, "a call within the limit did not arrive")
				}
			}
			for range flood - c.allowed {
				refused := readAnswer(begin(t, r.cfg.PublicAddr, unfinished))
				require.Equal(t, http.StatusTooManyRequests, refused.status, refused.body)
				assert.Equal(t, "too_many_open_requests", refused.header.Get("X-Fission-Reason"))
				assert.Contains(t, refused.body, c.limit)
			}
			assert.Equal(t, http.StatusTooManyRequests, r.signed(t, "/fission-function/"+flooded+"/f").status)
			assert.Equal(t, http.StatusOK, r.get(t, "/"+bystander).status)

			for _, conn := range held {
				_, err := io.WriteString(conn, ".")
				require.NoError(t, err)
				assert.Equal(t, http.StatusOK, readAnswer(conn).status, "a call within the limit")
			}
			r.await(t, "/"+flooded, http.StatusOK)
		})
	}
}
