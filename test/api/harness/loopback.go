package harness

import (
	"encoding/binary"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/retry"
)

// Loopback addresses are handed out in sequence, so that a process never gets one twice. The sequence begins at random,
// between 127.1.0.0 and 127.254.0.0, to keep clear of the tests of other packages.
var (
	firstLoopback = 127<<24 | uint32(rand.IntnRange(1<<16, 254<<16))
	usedLoopbacks atomic.Uint32
)

// LoopbackIP returns one of some millions of loopback addresses, on which a test has the fixed ports of
// agents and runtimes to itself. Linux answers on them all.
func LoopbackIP() string {
	return net.IP(binary.BigEndian.AppendUint32(nil, firstLoopback+usedLoopbacks.Add(1))).String()
}

// FreeAddress returns a loopback host:port on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener := listen(t, LoopbackIP(), 0)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// Serve answers on a port of a [LoopbackIP] until the server is closed or the test ends.
func Serve(t testing.TB, ip string, port int, handler http.Handler) *httptest.Server {
	t.Helper()
	server := &httptest.Server{Listener: listen(t, ip, port), Config: &http.Server{Handler: handler, ReadHeaderTimeout: Timeout}}
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

func listen(t testing.TB, ip string, port int) net.Listener {
	t.Helper()
	require.True(t, net.ParseIP(ip).IsLoopback(), "%q is no loopback address", ip)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(ip, strconv.Itoa(port)))
	require.NoError(t, err)
	return listener
}

// MarkRunning reports, as a kubelet would, that a pod which exists is running and ready at a [LoopbackIP].
// Without a node, the pod is still gone as soon as it is deleted.
func (c *Cluster) MarkRunning(t testing.TB, pod *corev1.Pod, ip string) (running *corev1.Pod) {
	t.Helper()
	pods, now := c.Kube.CoreV1().Pods(pod.Namespace), metav1.Now()
	require.NoError(t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := pods.Get(t.Context(), pod.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		status := &current.Status
		status.Phase = corev1.PodRunning
		status.StartTime = &now
		status.PodIP = ip
		status.PodIPs = []corev1.PodIP{{IP: ip}}
		status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: now}}
		status.ContainerStatuses = nil
		for _, container := range current.Spec.Containers {
			status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
				Name: container.Name, Image: container.Image, ImageID: container.Image, Ready: true, Started: new(true),
				State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
			})
		}
		running, err = pods.UpdateStatus(t.Context(), current, metav1.UpdateOptions{})
		return err
	}))
	return running
}
