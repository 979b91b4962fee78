package process

import (
	"fmt"

	"github.com/fission/fission/pkg/generated/clientset/versioned"
	fissionv1 "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// Clients are a role's ways to the API server.
type Clients struct {
	Kube      kubernetes.Interface
	Fission   versioned.Interface
	ColdStart ColdStartClients
}

// ColdStartClients are for the requests of a cold start, which a caller waits for. They never queue behind background work.
type ColdStartClients struct {
	Core    corev1.CoreV1Interface
	Fission fissionv1.CoreV1Interface
}

// newClients returns clients that share their rate among tenants, by the rules of package pace.
func newClients(config *rest.Config) (clients Clients, err error) {
	paced, coldStart := pacedConfigs(withProtobuf(config))
	clients.Kube, err = kubernetes.NewForConfig(paced)
	if err != nil {
		return Clients{}, fmt.Errorf("making the Kubernetes client: %w", err)
	}
	clients.ColdStart.Core, err = corev1.NewForConfig(coldStart)
	if err != nil {
		return Clients{}, fmt.Errorf("making the client for cold starts: %w", err)
	}
	paced, coldStart = pacedConfigs(config)
	clients.Fission, err = versioned.NewForConfig(paced)
	if err != nil {
		return Clients{}, fmt.Errorf("making the Fission client: %w", err)
	}
	clients.ColdStart.Fission, err = fissionv1.NewForConfig(coldStart)
	if err != nil {
		return Clients{}, fmt.Errorf("making the Fission client for cold starts: %w", err)
	}
	return clients, nil
}

// withProtobuf is for Kubernetes' own kinds. Custom resources exist only as JSON.
func withProtobuf(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	return config
}
