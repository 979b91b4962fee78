// Package harness runs a real API server, with RBAC on and the chart's roles and admission policies, for the
// tests of one package:
//
//	var cluster harness.Cluster
//
//	func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }
//
//	func TestTimer(t *testing.T) {
//		tenant := cluster.Tenant(t, "timer")
//		cluster.Replica(t, "timer").Run(t, func(ctx context.Context, common role.Config) error {
//			return timer.Run(ctx, common, timer.Config{RouterURL: router.URL})
//		})
//		cluster.AwaitCondition(t, tenant.Name, "fission.io/timer", corev1.ConditionTrue)
//	}
//
// There is no controller manager, scheduler or kubelet: Deployments get no pods, nothing is collected as
// garbage, and [Cluster.DeleteNamespace] and [Cluster.MarkRunning] stand in for them. All replicas of a role
// see every tenant and share one Lease, so tests that run in parallel must share one replica.
package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/checkout"
)

const (
	// InstallNamespace holds the control plane's accounts and Leases.
	InstallNamespace = "fission"

	// Timeout suits require.Eventually on a loaded machine.
	Timeout = 60 * time.Second
	// Tick is its interval.
	Tick = 20 * time.Millisecond

	startTimeout = 3 * time.Minute
)

// guardScript runs a server in the process group that envtest makes for it. It kills that group when it is told to stop,
// since a graceful stop of the API server takes ten seconds, and also if the tests die without stopping it.
// Several servers run at once, and each spends less on switching between threads if it keeps to one processor.
const guardScript = `#!/bin/sh
trap 'kill -KILL -$$' TERM
(
	while kill -0 $PPID && kill -0 $$; do sleep 5; done
	kill -0 $PPID || rm -rf '%[2]s'
	kill -KILL -$$
) >/dev/null 2>&1 &
GOMAXPROCS=1 '%[1]s' "$@" &
wait $!
`

// Cluster is the API server. Its clients are an administrator's, and are set once [Cluster.Main] runs the tests.
type Cluster struct {
	// HelmArgs, such as "--set", "a=b", are added when the chart is rendered. The recorder has an account only with
	// "--set=database.enabled=true" or the console.
	HelmArgs []string
	// WatchScope is that of the chart and of every replica. By default it is $WATCH_SCOPE, or else namespace.
	WatchScope tenancy.WatchScope

	Admin   *rest.Config
	Kube    kubernetes.Interface
	Fission versioned.Interface
	Dynamic dynamic.Interface
	// Metadata is the cheapest way to count objects of any kind.
	Metadata metadata.Interface
	// Root is the repository's directory.
	Root string
}

// Main starts the API server, runs the tests, stops it, and returns the exit code.
func (c *Cluster) Main(m *testing.M) int {
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())
	c.WatchScope = cmp.Or(c.WatchScope, tenancy.WatchScope(os.Getenv("WATCH_SCOPE")), tenancy.NamespaceScope)
	code, err := c.run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "harness:", err)
		return 1
	}
	return code
}

// NeedListsPerTenant leaves a test out in cluster scope, where no role has a list in a tenant that could be refused.
func (c *Cluster) NeedListsPerTenant(t testing.TB) {
	t.Helper()
	if c.WatchScope == tenancy.ClusterScope {
		t.Skip("it refuses one tenant's lists, which only namespace scope makes")
	}
}

func (c *Cluster) run(m *testing.M) (code int, err error) {
	c.Root = checkout.Path(".")
	dir, err := os.MkdirTemp("", "fission-api-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	environment, err := c.environment(dir)
	if err != nil {
		return 0, err
	}

	defer func() { err = errors.Join(err, environment.Stop()) }()
	c.Admin, err = environment.Start()
	if err != nil {
		return 0, fmt.Errorf("starting the API server: %w", err)
	}
	c.Admin.WarningHandler = rest.NoWarnings{}
	// Under the race detector, JSON takes many times as long to decode.
	protobuf := rest.CopyConfig(c.Admin)
	protobuf.ContentType = runtime.ContentTypeProtobuf
	c.Kube = kubernetes.NewForConfigOrDie(protobuf)
	c.Metadata = metadata.NewForConfigOrDie(c.Admin)
	c.Fission = versioned.NewForConfigOrDie(c.Admin)
	c.Dynamic = dynamic.NewForConfigOrDie(c.Admin)

	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	if err := c.installCRDs(ctx); err != nil {
		return 0, err
	}
	if err := c.installChart(ctx); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

func (c *Cluster) environment(dir string) (*envtest.Environment, error) {
	for _, name := range []string{"etcd", "kube-apiserver"} {
		binary, err := c.tool(name)
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, guardScript, binary, dir), 0o700); err != nil {
			return nil, err
		}
	}
	server := &envtest.APIServer{Path: filepath.Join(dir, "kube-apiserver"), CertDir: dir}
	server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.0.0.0/16").
		Set("enable-priority-and-fairness", "false").
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	return &envtest.Environment{
		ControlPlane: envtest.ControlPlane{
			APIServer: server,
			Etcd:      &envtest.Etcd{Path: filepath.Join(dir, "etcd"), DataDir: filepath.Join(dir, "data")},
		},
		UseExistingCluster:       new(false),
		BinaryAssetsDirectory:    filepath.Join(c.Root, ".local", "bin"),
		ControlPlaneStartTimeout: startTimeout,
		ControlPlaneStopTimeout:  Timeout,
	}, nil
}

func (c *Cluster) tool(name string) (string, error) {
	path := filepath.Join(c.Root, ".local", "bin", name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is missing (hack/install-tools.sh apiserver installs it): %w", name, err)
	}
	return path, nil
}
