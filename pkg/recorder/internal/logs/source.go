package logs

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// streamWindow is how much of a stream may be on its way to us. client-go's own transport allows 4 MiB, which each
// follower that waits would hold, and each flood would push through the API server before it is cut.
const streamWindow = 64 << 10

// Source opens a pod's log.
type Source func(ctx context.Context, namespace, pod string, options *corev1.PodLogOptions) (io.ReadCloser, error)

// NewAPISource returns a source with connections of its own, so that no log holds up a watch or a Lease.
func NewAPISource(config *rest.Config) (Source, error) {
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, fmt.Errorf("making the client for logs: %w", err)
	}
	transport, err := rest.HTTPWrappersForConfig(config, &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: time.Minute,
		DisableCompression: true, ForceAttemptHTTP2: true,
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindow, SendPingTimeout: 30 * time.Second},
	})
	if err != nil {
		return nil, fmt.Errorf("making the client for logs: %w", err)
	}
	client, err := typedcorev1.NewForConfigAndClient(config, &http.Client{Transport: transport})
	if err != nil {
		return nil, fmt.Errorf("making the client for logs: %w", err)
	}
	return func(ctx context.Context, namespace, pod string, options *corev1.PodLogOptions) (io.ReadCloser, error) {
		return client.Pods(namespace).GetLogs(pod, options).Stream(ctx)
	}, nil
}
