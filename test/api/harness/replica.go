package harness

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// MasterKey is the master key of every [Replica], until [Cluster.SetMasterKey].
	MasterKey       = "the-master-key-of-the-api-tests-0123456789"
	masterKeySecret = "fission-internal-auth"
)

// SetMasterKey changes the Secret that the replicas follow, until the test ends.
func (c *Cluster) SetMasterKey(t testing.TB, key string) {
	t.Helper()
	secrets := c.Kube.CoreV1().Secrets(InstallNamespace)
	secret := applycorev1.Secret(masterKeySecret, InstallNamespace).WithData(map[string][]byte{"secret": []byte(key)})
	_, err := secrets.Apply(t.Context(), secret, metav1.ApplyOptions{FieldManager: "harness"})
	require.NoError(t, err)
	t.Cleanup(func() {
		if err := secrets.Delete(context.Background(), masterKeySecret, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			assert.NoError(t, err)
		}
	})
}

// Replica is one pod of a role.
type Replica struct {
	// Config may be changed before [Replica.Run]. It has no static namespace and no metrics listener.
	Config role.Config
	Logs   *Logs
	// Requests are those that the replica made to the API server.
	Requests *Requests
}

// Replica prepares a replica of a role, such as "router", under the role's ServiceAccount.
func (c *Cluster) Replica(t testing.TB, name string) *Replica {
	t.Helper()
	podName := name + "-" + rand.String(5)
	replica := &Replica{Logs: newLogs(t, podName), Requests: &Requests{}}
	replica.Config = role.Config{
		Kube:            c.As(t, InstallNamespace, "fission-"+name),
		Log:             replica.Logs.logger(),
		Tenancy:         tenancy.Config{InstallNamespace: InstallNamespace, WatchScope: c.WatchScope},
		MasterKey:       []byte(MasterKey),
		MasterKeySecret: masterKeySecret,
		PodName:         podName,
		PodIP:           "127.0.0.1",
		QuietPeriod:     Tick,
	}
	replica.Config.Kube.Wrap(replica.Requests.record)
	return replica
}

// Run runs the role in the background until stop is called or the test ends. An error from it fails the test.
// stop waits for it, after which Run may be called again.
func (r *Replica) Run(t testing.TB, run func(context.Context, role.Config) error) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	config, ended := r.Config, make(chan struct{})
	go func() {
		defer close(ended)
		assert.NoError(t, run(ctx, config), config.PodName)
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		select {
		case <-ended:
		case <-time.After(2 * Timeout):
			t.Errorf("%s did not stop", config.PodName)
		}
	})
	t.Cleanup(stop)
	return stop
}

// As returns a configuration with a token of a ServiceAccount that exists.
func (c *Cluster) As(t testing.TB, namespace, account string) *rest.Config {
	t.Helper()
	token, err := c.Kube.CoreV1().ServiceAccounts(namespace).CreateToken(t.Context(), account,
		&authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(t, err)
	config := rest.AnonymousClientConfig(c.Admin)
	config.BearerToken = token.Status.Token
	return config
}

// Requests records calls to the API server, each as "METHOD /path?query".
type Requests struct{ lines }

func (r *Requests) record(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		r.add(request.Method + " " + request.URL.RequestURI())
		return next.RoundTrip(request)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
