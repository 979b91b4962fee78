package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	environmentName = "empty"
	waitTimeout     = 20 * time.Minute
)

// emptyRuntime names the image of ./emptyruntime, once connect has found its tag.
var emptyRuntime string

// cluster is one with a contender installed, seen from inside its network.
type cluster struct {
	contender
	kube    kubernetes.Interface
	fission versioned.Interface
	router  string
	client  *http.Client
}

func connect(ctx context.Context, who contender) (*cluster, error) {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return nil, err
	}
	built, err := emptyRuntimeImage()
	if err != nil {
		return nil, err
	}
	emptyRuntime = built.Reference()
	config.QPS = -1
	builtIn := rest.CopyConfig(config)
	builtIn.ContentType = runtime.ContentTypeProtobuf
	c := &cluster{
		contender: who, kube: kubernetes.NewForConfigOrDie(builtIn), fission: versioned.NewForConfigOrDie(config),
		client: &http.Client{Timeout: time.Minute},
	}
	service, err := c.kube.CoreV1().Services(installNamespace).Get(ctx, "router", metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	c.router = "http://" + service.Spec.ClusterIP
	// kube-proxy lags behind the pods.
	return c, await(ctx, "the webhook and the router", 100*time.Millisecond, func(ctx context.Context) bool {
		_, err := c.fission.CoreV1().Environments("default").Create(ctx, environment(0), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil && c.status(ctx, http.MethodGet, "/router-healthz") == http.StatusOK
	})
}

func await(ctx context.Context, what string, interval time.Duration, holds func(context.Context) bool) error {
	if err := wait.PollUntilContextTimeout(ctx, interval, waitTimeout, true, func(ctx context.Context) (bool, error) { return holds(ctx), nil }); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

// status is 0 if the router does not answer.
func (c *cluster) status(ctx context.Context, method, path string) int {
	request, err := http.NewRequestWithContext(ctx, method, c.router+path, nil)
	if err != nil {
		return 0
	}
	response, err := c.client.Do(request)
	if err != nil {
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

// awaitRoute asks with a method that the route lacks, which both routers refuse without starting a pod.
func (c *cluster) awaitRoute(ctx context.Context, path string, interval time.Duration) error {
	return await(ctx, "the route "+path, interval, func(ctx context.Context) bool {
		return c.status(ctx, http.MethodDelete, path) == http.StatusMethodNotAllowed
	})
}

// awaitAllReady returns once there are at least so many namespaces with FissionReady, and no tenant is without it.
func (c *cluster) awaitAllReady(ctx context.Context, tenants int) error {
	ready := func(condition corev1.NamespaceCondition) bool {
		return condition.Type == tenancy.ReadyCondition && condition.Status == corev1.ConditionTrue
	}
	return await(ctx, "FissionReady on all tenants", time.Second+time.Duration(tenants)*500*time.Microsecond, func(ctx context.Context) bool {
		all, err := c.kube.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
		if err != nil {
			return false
		}
		count := 0
		for _, namespace := range all.Items {
			if slices.ContainsFunc(namespace.Status.Conditions, ready) {
				count++
			} else if namespace.Labels[tenancy.ManagedLabel] == "true" {
				return false
			}
		}
		return count >= tenants
	})
}

func (c *cluster) createNamespace(ctx context.Context, name string, labelled bool) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if labelled {
		namespace.Labels = map[string]string{c.label(): "true"}
	}
	_, err := c.kube.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	return err
}

func (c *cluster) setLabel(ctx context.Context, namespace string, on bool) error {
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "%t"}}}`, c.label(), on)
	_, err := c.kube.CoreV1().Namespaces().Patch(ctx, namespace, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// environment has the runtime in ./emptyruntime.
func environment(poolSize int) *fv1.Environment {
	return &fv1.Environment{ObjectMeta: metav1.ObjectMeta{Name: environmentName}, Spec: fv1.EnvironmentSpec{
		Version: 3, Poolsize: poolSize, TerminationGracePeriod: 1,
		Runtime: fv1.Runtime{Image: emptyRuntime},
	}}
}

func (c *cluster) createEnvironment(ctx context.Context, namespace string, poolSize int) error {
	_, err := c.fission.CoreV1().Environments(namespace).Create(ctx, environment(poolSize), metav1.CreateOptions{})
	return err
}

func pathOf(namespace, name string) string { return "/" + namespace + "/" + name }

// createFunction makes a package, a function with one pod, and a route.
func (c *cluster) createFunction(ctx context.Context, namespace, name string) error {
	return c.createFunctionWith(ctx, namespace, name, environmentName, name)
}

func (c *cluster) createFunctionWith(ctx context.Context, namespace, name, environment, code string) error {
	meta, env := metav1.ObjectMeta{Name: name}, fv1.EnvironmentReference{Namespace: namespace, Name: environment}
	pkg, err := c.fission.CoreV1().Packages(namespace).Create(ctx, &fv1.Package{ObjectMeta: meta, Spec: fv1.PackageSpec{
		Environment: env, Deployment: fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: []byte(code)},
	}}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	_, err = c.fission.CoreV1().Functions(namespace).Create(ctx, &fv1.Function{ObjectMeta: meta, Spec: fv1.FunctionSpec{
		Environment: env, Concurrency: 1, RequestsPerPod: 1000, FunctionTimeout: 60,
		Package: fv1.FunctionPackageRef{PackageRef: fv1.PackageRef{Namespace: namespace, Name: name, ResourceVersion: pkg.ResourceVersion}},
		InvokeStrategy: fv1.InvokeStrategy{
			StrategyType: fv1.StrategyTypeExecution, ExecutionStrategy: fv1.ExecutionStrategy{ExecutorType: fv1.ExecutorTypePoolmgr},
		},
	}}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return c.createRoute(ctx, namespace, name, name)
}

func (c *cluster) createRoute(ctx context.Context, namespace, name, function string) error {
	_, err := c.fission.CoreV1().HTTPTriggers(namespace).Create(ctx, &fv1.HTTPTrigger{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: fv1.HTTPTriggerSpec{
		RelativeURL: pathOf(namespace, name), Methods: []string{http.MethodGet},
		FunctionReference: fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: function},
	}}, metav1.CreateOptions{})
	return err
}

// createTenant makes a namespace with the function "f", and no pod.
func (c *cluster) createTenant(ctx context.Context, name string, labelled bool) error {
	if err := c.createNamespace(ctx, name, labelled); err != nil {
		return err
	}
	if err := c.createEnvironment(ctx, name, 0); err != nil {
		return err
	}
	return c.createFunction(ctx, name, "f")
}
