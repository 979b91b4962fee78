package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/faults"
)

const (
	// The proxy has the API server's certificate, on another port of the node's address.
	apiServerCertificate = "/var/lib/fission-local/pki/apiserver"
	profileDir           = "../../.local/soak"
)

// routeThroughProxy upgrades the release so that every role reaches the API server through a proxy.
func routeThroughProxy(t *testing.T, helmArgs ...string) *faults.Proxy {
	proxy, err := faults.NewProxy(admin)
	require.NoError(t, err)
	node := leader(t, "executor").Status.HostIP
	listener, err := net.Listen("tcp", net.JoinHostPort(node, "0"))
	require.NoError(t, err, "run the tests under `fission-local exec`")
	server := &http.Server{Handler: proxy, ErrorLog: log.New(io.Discard, "", 0)}
	go func() {
		assert.ErrorIs(t, server.ServeTLS(listener, apiServerCertificate+".crt", apiServerCertificate+".key"), http.ErrServerClosed)
	}()
	t.Cleanup(func() { assert.NoError(t, server.Close()) })

	_, port, err := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, err)
	for _, name := range roles {
		helmArgs = append(helmArgs, fmt.Sprintf(
			`--set-json=%s.extraEnv=[{"name": "KUBERNETES_SERVICE_HOST", "value": %q}, {"name": "KUBERNETES_SERVICE_PORT", "value": %q}]`, name, node, port))
	}
	upgrade(t, helmArgs...)
	t.Cleanup(func() { proxy.Set(nil) })
	return proxy
}

// awaitRecords waits until every replica has the labelled tenants, all active, and none of the others.
func awaitRecords(t *testing.T, tenants []*soakTenant) {
	wanted := map[string]string{}
	for _, n := range tenants {
		if n.labelled {
			wanted[n.name] = fmt.Sprint(n.uid, tenancy.PhaseActive)
		}
	}
	for _, name := range roles {
		for _, pod := range controlPlane(t).pods(t, "svc="+name) {
			eventually(t, func(c *assert.CollectT) {
				answer, err := get(t.Context(), "http://"+pod.Status.PodIP+":8080/tenants")
				require.NoError(c, err)
				var records []tenancy.Record
				require.NoError(c, json.Unmarshal([]byte(answer.body), &records))
				found := map[string]string{}
				for _, record := range records {
					if !record.Static {
						found[record.Namespace] = fmt.Sprint(record.UID, record.Phase)
					}
				}
				assert.Equal(c, wanted, found, pod.Name)
			})
		}
	}
}

// footprint is the sum over a role's replicas.
type footprint struct{ Goroutines, Watches, HeapKiB int }

// footprintsAfterCalls has each router call each tenant, and measures the roles once they are at rest.
// It leaves their profiles in .local/soak, to show where a difference comes from.
func footprintsAfterCalls(t *testing.T, stage string, proxy *faults.Proxy, tenants []*soakTenant) map[string]footprint {
	for _, router := range controlPlane(t).pods(t, "svc=router") {
		each(tenants, func(n *soakTenant) {
			if address := "http://" + router.Status.PodIP + ":8888"; n.labelled {
				n.assertServes(address)
			} else {
				assert.Equal(t, http.StatusNotFound, call(t, n.url(address)).status)
			}
		})
	}
	client.CloseIdleConnections()
	http.DefaultClient.CloseIdleConnections()
	// A watch keeps a buffer for its largest event until it is renewed, which happens every few minutes anyway.
	open := proxy.Watches()
	proxy.CutWatches(func(faults.Request) bool { return true })

	ctx, stopForwarding := context.WithCancel(t.Context())
	defer stopForwarding()
	profiles := map[string][]string{}
	for _, name := range roles {
		for _, pod := range controlPlane(t).pods(t, "svc="+name) {
			profiles[name] = append(profiles[name], forwardProfiles(ctx, t, pod))
		}
	}

	// At rest is when the goroutines and watches stay the same for longer than a router keeps an idle connection.
	notBefore := time.Now()
	if *soakStrict && stage == "soaked" {
		// Agents may keep theirs to the storage service for longer.
		notBefore = notBefore.Add(90 * time.Second)
	}
	var last map[string]footprint
	var steady int
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		now := map[string]footprint{}
		steady++
		for name, replicas := range profiles {
			sum := footprint{Watches: proxy.Watches()["fission-"+name]}
			for _, url := range replicas {
				sum.Goroutines += readNumber(c, url+"/goroutine?debug=1", `total (\d+)`)
				sum.HeapKiB += readNumber(c, url+"/heap?gc=1&debug=1", `# HeapAlloc = (\d+)`) >> 10
				if name == role.Router {
					// The ballast would hide a leak several times the size of the heap.
					sum.HeapKiB -= role.RouterBallast >> 10
				}
			}
			now[name] = sum
			if sum.Goroutines != last[name].Goroutines || sum.Watches != last[name].Watches {
				steady = 1
			}
		}
		last = now
		assert.GreaterOrEqual(c, steady, 6, "%+v", now)
		assert.True(c, time.Now().After(notBefore))
		// There may be more, since a router answers a tenant's first call before it watches the pods.
		for account, watches := range open {
			assert.GreaterOrEqual(c, proxy.Watches()[account], watches, account)
		}
	}, 3*waitTimeout, time.Second)

	require.NoError(t, os.MkdirAll(profileDir, 0o700))
	for name, replicas := range profiles {
		for _, kind := range []string{"heap", "goroutine"} {
			profile := call(t, replicas[0]+"/"+kind).body
			require.NoError(t, os.WriteFile(filepath.Join(profileDir, name+"-"+stage+"."+kind), []byte(profile), 0o600))
		}
	}
	return last
}

func forwardProfiles(ctx context.Context, t *testing.T, pod corev1.Pod) (url string) {
	forwarder := exec.CommandContext(ctx, "kubectl", "port-forward", "--namespace="+pod.Namespace, pod.Name, ":6060")
	output, err := forwarder.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, forwarder.Start())
	first, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	go func() {
		_, _ = io.Copy(io.Discard, output)
		_ = forwarder.Wait()
	}()
	return "http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(first) + "/debug/pprof"
}

func readNumber(t require.TestingT, url, pattern string) int {
	answer, err := get(context.Background(), url)
	require.NoError(t, err)
	found := regexp.MustCompile(pattern).FindStringSubmatch(answer.body)
	require.NotNil(t, found, url)
	number, err := strconv.Atoi(found[1])
	require.NoError(t, err)
	return number
}
