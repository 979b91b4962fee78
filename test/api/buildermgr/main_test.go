// Package buildermgr_test runs the build manager against a real API server, the agent and upstream's builder.
package buildermgr_test

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	fissionv1 "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/fission-mt/fission-mt/pkg/buildermgr"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

const (
	envName = "python"
	// copySource is the source of a build that succeeds. A source is a script, which the build command runs.
	copySource = `cp "$SRC_PKG" "$DEPLOY_PKG"`
)

var cluster harness.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// manager is a replica, with the storage service that its builds end up in.
type manager struct {
	*harness.Replica
	config  buildermgr.Config
	storage *storage
}

func newManager(t *testing.T) *manager {
	stored := newStorage(t)
	return &manager{
		Replica: cluster.Replica(t, "buildermgr"),
		config: buildermgr.Config{
			Pods: role.Pods{Agent: role.Agent{Image: "agent"}}, StorageURL: stored.url,
			Concurrency: 2, BuildTimeout: harness.Timeout, RetryDelay: 20 * time.Millisecond,
		},
		storage: stored,
	}
}

func (m *manager) start(t *testing.T) (stop func()) {
	config := m.config
	return m.Run(t, func(ctx context.Context, common role.Config) error { return buildermgr.Run(ctx, common, config) })
}

// runAll runs all scenarios at once, each in a tenant of its own, under one manager. They mostly wait, and t.Parallel
// would run only one for each processor.
func runAll(t *testing.T, scenarios map[string]func(*tenant)) {
	m := newManager(t)
	m.start(t)
	var running sync.WaitGroup
	for name, scenario := range scenarios {
		running.Go(func() {
			t.Run(name, func(t *testing.T) { scenario(m.tenant(t)) })
		})
	}
	running.Wait()
}

// tenant is a provisioned namespace.
type tenant struct {
	*testing.T
	manager   *manager
	namespace *corev1.Namespace
	packages  fissionv1.PackageInterface
	envs      fissionv1.EnvironmentInterface
}

func (m *manager) tenant(t *testing.T) *tenant {
	namespace := cluster.Tenant(t, "buildermgr")
	fission := cluster.Fission.CoreV1()
	tn := &tenant{t, m, namespace, fission.Packages(namespace.Name), fission.Environments(namespace.Name)}
	tn.createAccount()
	return tn
}

func (t *tenant) createAccount() {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: fv1.FissionBuilderSA}}
	_, err := cluster.Kube.CoreV1().ServiceAccounts(t.namespace.Name).Create(t.Context(), account, metav1.CreateOptions{})
	require.NoError(t, err)
}

func (t *tenant) createEnvironment(changes ...func(*fv1.Environment)) *fv1.Environment {
	env := &fv1.Environment{ObjectMeta: metav1.ObjectMeta{Name: envName}, Spec: fv1.EnvironmentSpec{
		Version: 3,
		Runtime: fv1.Runtime{Image: "runtime"},
		Builder: fv1.Builder{Image: "builder", Command: "sh " + cluster.Root + "/test/api/buildermgr/testdata/build.sh"},
		// The stored archive is then the very file that the build wrote.
		KeepArchive: true,
	}}
	for _, change := range changes {
		change(env)
	}
	env, err := t.envs.Create(t.Context(), env, metav1.CreateOptions{})
	require.NoError(t, err)
	return env
}

func literal(content string) fv1.Archive {
	return fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: []byte(content)}
}

func (t *tenant) createPackage(name string, spec fv1.PackageSpec) {
	if spec.Environment.Name == "" {
		spec.Environment = fv1.EnvironmentReference{Namespace: t.namespace.Name, Name: envName}
	}
	_, err := t.packages.Create(t.Context(), &fv1.Package{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
	require.NoError(t, err)
}

func (t *tenant) createSource(name, script string) {
	t.createPackage(name, fv1.PackageSpec{Source: literal(script)})
}

func edit[T any](t *tenant, name string, get func(context.Context, string, metav1.GetOptions) (T, error),
	update func(context.Context, T, metav1.UpdateOptions) (T, error), change func(T),
) {
	require.NoError(t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, err := get(t.Context(), name, metav1.GetOptions{})
		if err == nil {
			change(object)
			_, err = update(t.Context(), object, metav1.UpdateOptions{})
		}
		return err
	}))
}

func (t *tenant) editEnvironment(change func(*fv1.Environment)) {
	edit(t, envName, t.envs.Get, t.envs.Update, change)
}

func (t *tenant) editSpec(name string, change func(*fv1.PackageSpec)) {
	edit(t, name, t.packages.Get, t.packages.Update, func(pkg *fv1.Package) { change(&pkg.Spec) })
}

func (t *tenant) setSource(name, script string) {
	t.editSpec(name, func(spec *fv1.PackageSpec) { spec.Source = literal(script) })
}

// setStatus asks for a build as the CLI does, if the state is pending.
func (t *tenant) setStatus(name string, state fv1.BuildStatus) {
	edit(t, name, t.packages.Get, t.packages.UpdateStatus, func(pkg *fv1.Package) {
		pkg.Status.BuildStatus, pkg.Status.LastUpdateTimestamp = state, metav1.Now()
	})
}

// await waits for a state that is reported for the current generation, with a condition that has the fragments.
func (t *tenant) await(name string, state fv1.BuildStatus, fragments ...string) (pkg *fv1.Package) {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) {
		var err error
		pkg, err = t.packages.Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(collect, err)
		require.Equal(collect, state, pkg.Status.BuildStatus, pkg.Status.BuildLog)
		for _, conditionType := range []string{fv1.PackageConditionBuildSucceeded, fv1.PackageConditionReady} {
			condition := meta.FindStatusCondition(pkg.Status.Conditions, conditionType)
			require.NotNil(collect, condition)
			assert.Equal(collect, pkg.Generation, condition.ObservedGeneration)
			assert.Equal(collect, state == fv1.BuildStatusNone || state == fv1.BuildStatusSucceeded, condition.Status == metav1.ConditionTrue)
			for _, fragment := range fragments {
				assert.Contains(collect, condition.Reason+": "+condition.Message, fragment)
			}
		}
	})
	return pkg
}

// awaitBuilt waits for success, and checks that the deployment was made from the script.
func (t *tenant) awaitBuilt(name, script string) *fv1.Package {
	t.Helper()
	pkg := t.await(name, fv1.BuildStatusSucceeded)
	assert.Equal(t, script, t.manager.storage.content(t, pkg.Spec.Deployment.URL))
	return pkg
}

// awaitDeployment waits until the tenant has one Deployment, and that passes the checks.
func (t *tenant) awaitDeployment(checks ...func(*assert.CollectT, *appsv1.Deployment)) (deployment *appsv1.Deployment) {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) {
		list, err := cluster.Kube.AppsV1().Deployments(t.namespace.Name).List(t.Context(), metav1.ListOptions{})
		require.NoError(collect, err)
		require.Len(collect, list.Items, 1)
		deployment = &list.Items[0]
		for _, check := range checks {
			check(collect, deployment)
		}
	})
	return deployment
}

func (t *tenant) awaitNoDeployment() {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) {
		list, err := cluster.Kube.AppsV1().Deployments(t.namespace.Name).List(t.Context(), metav1.ListOptions{})
		require.NoError(collect, err)
		assert.Empty(collect, list.Items)
	})
}
