package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
)

const (
	storagePort    = 8000
	reconnectDelay = time.Second
)

// tunnel forwards a port of 127.0.0.1 to a pod of the storage service, which no NetworkPolicy hinders. When that pod or
// the connection goes, it opens the same port again, so a transfer that is being retried gets through.
type tunnel struct {
	cluster *Cluster
	port    uint16
	cancel  context.CancelFunc
	done    chan struct{}
}

func openTunnel(ctx context.Context, c *Cluster) (*tunnel, error) {
	ctx, cancel := context.WithCancel(ctx)
	t := &tunnel{cluster: c, cancel: cancel, done: make(chan struct{})}
	port, ended, err := t.forward(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	t.port = port
	go func() {
		defer close(t.done)
		<-ended
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			// A failure shows in the transfer that needs the port.
			if _, ended, err := t.forward(ctx); err == nil {
				<-ended
			}
		}, reconnectDelay)
	}()
	return t, nil
}

func (t *tunnel) origin() string { return fmt.Sprintf("http://127.0.0.1:%d", t.port) }

func (t *tunnel) close() {
	t.cancel()
	<-t.done
}

// forward returns once the port is open. It takes any free one if the tunnel has none yet.
func (t *tunnel) forward(ctx context.Context) (port uint16, _ <-chan error, _ error) {
	pod, err := t.readyPod(ctx)
	if err != nil {
		return 0, nil, err
	}
	address := t.cluster.Kube.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(t.cluster.config)
	if err != nil {
		return 0, nil, err
	}
	websocket, err := portforward.NewSPDYOverWebsocketDialer(address, t.cluster.config)
	if err != nil {
		return 0, nil, err
	}
	// Some proxies pass only WebSockets, and some only SPDY.
	dialer := portforward.NewFallbackDialer(websocket, spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, address), func(error) bool { return true })

	ready, ended := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddresses(dialer, []string{"127.0.0.1"}, []string{fmt.Sprintf("%d:%d", t.port, storagePort)}, ctx.Done(), ready, io.Discard, io.Discard)
	if err != nil {
		return 0, nil, err
	}
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case err := <-ended:
		return 0, nil, errors.Join(err, ctx.Err())
	case <-ctx.Done():
		return 0, nil, ctx.Err()
	case <-ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return 0, nil, err
	}
	return ports[0].Local, ended, nil
}

func (t *tunnel) readyPod(ctx context.Context) (*corev1.Pod, error) {
	pods, err := t.cluster.Kube.CoreV1().Pods(t.cluster.Tenancy.InstallNamespace).List(ctx, metav1.ListOptions{LabelSelector: "svc=storagesvc"})
	if err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
		if ready && pod.DeletionTimestamp == nil {
			return &pod, nil
		}
	}
	return nil, errors.New("it has no pod that is ready")
}
