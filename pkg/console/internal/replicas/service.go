package replicas

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"syscall"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/internal/process"
)

// addresses returns those of the replicas behind a Service. They are read anew each time, since a cache could lack a
// replica that is serving already.
func addresses(ctx context.Context, p *process.Process, namespace, serviceName, portName string) (addresses []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := p.Kube.DiscoveryV1().EndpointSlices(namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + serviceName})
	if err != nil {
		return nil, err
	}
	for _, slice := range list.Items {
		for _, port := range slice.Ports {
			for _, endpoint := range slice.Endpoints {
				if ptr.Deref(port.Name, "") == portName && port.Port != nil && ptr.Deref(endpoint.Conditions.Serving, true) {
					addresses = append(addresses, net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(int(*port.Port))))
				}
			}
		}
	}
	return addresses, nil
}

// post sends the body to one replica. It returns neither a response nor an error if that has stopped, and so takes no
// more requests.
func post(ctx context.Context, transport http.RoundTripper, address, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, nil
	}
	return response, err
}
