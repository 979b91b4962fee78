// Package e2e tests the installed product on the local cluster, as its users would: through kubectl, the
// stock CLI, the router and the console. It needs the variables of .local/env, and some tests need the cluster's network.
// `make test-e2e` sets everything up.
package e2e

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	waitTimeout = 2 * time.Minute
	tick        = 200 * time.Millisecond
)

var (
	admin   *rest.Config
	kube    kubernetes.Interface
	fission versioned.Interface
	// anyKind lists and patches objects of any kind, and reads only their metadata.
	anyKind metadata.Interface

	installNamespace, containerImage                   string
	routerURL, routerInternalURL, consoleURL           string
	nodeImage, nodeBuilder, pythonImage, pythonBuilder string
)

func TestMain(m *testing.M) {
	if err := connect(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func connect() error {
	var kubeconfig string
	for name, value := range map[string]*string{
		"KUBECONFIG":              &kubeconfig,
		"FISSION_NAMESPACE":       &installNamespace,
		"ROUTER_URL":              &routerURL,
		"ROUTER_INTERNAL_URL":     &routerInternalURL,
		"CONSOLE_URL":             &consoleURL,
		"CONTAINER_RUNTIME_IMAGE": &containerImage,
		"NODE_RUNTIME_IMAGE":      &nodeImage,
		"NODE_BUILDER_IMAGE":      &nodeBuilder,
		"PYTHON_RUNTIME_IMAGE":    &pythonImage,
		"PYTHON_BUILDER_IMAGE":    &pythonBuilder,
	} {
		*value = os.Getenv(name)
		if *value == "" {
			return fmt.Errorf("%s is not set: run `make test-e2e`, or `make up` and `. .local/env`", name)
		}
	}
	var err error
	admin, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	admin.QPS = -1
	protobuf := rest.CopyConfig(admin)
	protobuf.ContentType = runtime.ContentTypeProtobuf
	kube, err = kubernetes.NewForConfig(protobuf)
	if err != nil {
		return err
	}
	anyKind, err = metadata.NewForConfig(admin)
	if err != nil {
		return err
	}
	fission, err = versioned.NewForConfig(admin)
	return err
}

// eventually repeats check until its assertions hold. The longer it has waited, the less often it checks, since each
// check takes processor time from what it waits for.
func eventually(t testing.TB, check func(*assert.CollectT)) {
	t.Helper()
	const maxDelay = 800 * time.Millisecond
	began := time.Now()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		time.Sleep(min(time.Since(began)/10, maxDelay))
		check(c)
	}, waitTimeout, tick)
}
