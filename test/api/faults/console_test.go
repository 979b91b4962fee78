package faults_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/console"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

const quotaAnnotation = "fission.io/quota"

func TestTheConsoleHasRightsOnlyWhileATenantIsItsOwn(t *testing.T) {
	const name = "fission-tenant-console"
	p := startPlane(t)
	ordinary, n := p.tenant(), p.populate(cluster.ConsoleTenant(t).Name)
	bindings := cluster.Kube.RbacV1().RoleBindings(n.name)
	awaitBinding := func() {
		harness.Eventually(t, func(c *assert.CollectT) {
			binding, err := bindings.Get(t.Context(), name, metav1.GetOptions{})
			require.NoError(c, err)
			assert.Equal(c, "fission-console-tenant-workload", binding.RoleRef.Name)
			assert.Equal(c, []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: harness.InstallNamespace, Name: "fission-console"}}, binding.Subjects)
		})
	}
	assertNoBinding := func(namespace string) {
		_, err := cluster.Kube.RbacV1().RoleBindings(namespace).Get(t.Context(), name, metav1.GetOptions{})
		assert.True(t, apierrors.IsNotFound(err), "%s: %v", namespace, err)
	}
	assertNoBinding(ordinary.name)
	awaitBinding()
	require.NoError(t, bindings.Delete(t.Context(), name, metav1.DeleteOptions{}))
	awaitBinding()

	n.awaitObjectCounts(map[string]int{"rolebindings": 6})
	handTo := func(manager string) { cluster.SetLabel(t, n.name, "managed-by", manager) }
	handTo("terraform")
	n.awaitProvisioned()
	assertNoBinding(n.name)
	handTo("fission-console")
	awaitBinding()

	n.unlabel()
	n.awaitNothingLeft()
}

// The console removes the mark moments after it has created an Environment, which must replace no pod.
func TestNoPodInheritsTheConsolesPendingMark(t *testing.T) {
	n := startPlane(t).tenant()
	_, err := cluster.Fission.CoreV1().Environments(n.name).Create(t.Context(), &fv1.Environment{
		ObjectMeta: metav1.ObjectMeta{Name: "go-env", Labels: map[string]string{"fission.io/pending-until": "1893456022"}},
		Spec:       fv1.EnvironmentSpec{Version: 3, Poolsize: 1, Runtime: fv1.Runtime{Image: "go"}, Builder: fv1.Builder{Image: "builder", Command: "build"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	harness.Eventually(t, func(c *assert.CollectT) {
		deployments, err := cluster.Kube.AppsV1().Deployments(n.name).List(t.Context(), metav1.ListOptions{})
		require.NoError(c, err)
		var images []string
		for _, deployment := range deployments.Items {
			template := deployment.Spec.Template
			assert.NotContains(c, template.String(), "pending-until")
			for _, container := range template.Spec.Containers {
				images = append(images, container.Image)
			}
		}
		assert.Subset(c, images, []string{"go", "builder"})
	})
}

func (n *tenant) awaitQuota(want map[string]string) {
	harness.Eventually(n.t, func(c *assert.CollectT) {
		quota, err := cluster.Kube.CoreV1().ResourceQuotas(n.name).Get(n.t.Context(), limitsName, metav1.GetOptions{})
		require.NoError(c, err)
		have := map[string]string{}
		for name, limit := range quota.Spec.Hard {
			have[string(name)] = limit.String()
		}
		assert.Equal(c, want, have)
	})
}

func TestAConsoleTenantsQuotaHasRoomForReleasesAndItsUsageShowsNone(t *testing.T) {
	const operator = "the-operator"
	cluster.SetProfiles(t, "default: {quota: {functions: 2, packages: 4, httptriggers: 2}}")
	ctx, p, cfg := t.Context(), startPlane(t), defaults[console.Config](t)
	cfg.Demo, cfg.DemoOperator, cfg.Addr = true, operator, harness.FreeAddress(t)
	cfg.RouterURL, cfg.StorageURL, cfg.ExecutorURL = p.routerURL, p.routerURL, p.routerConfig.ExecutorURL
	p.start(p.component("console", func(ctx context.Context, common role.Config) error { return console.Run(ctx, common, cfg) }))

	n, quotas := p.namespace("shop", "shop-r2"), cluster.Kube.CoreV1().ResourceQuotas
	_, err := cluster.Fission.CoreV1().Functions(n.name).Patch(ctx, "shop-r2", types.MergePatchType,
		[]byte(`{"metadata": {"labels": {"fission.io/stand-in-for": "shop"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	// The console would delete a stand-in that nothing needs.
	_, err = cluster.Fission.CoreV1().Functions(n.name).Patch(ctx, "shop", types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"fission.io/split": "shop-r2=10"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	n.label()
	await := func(functions, packages, httpTriggers, recorded string, usage ...string) {
		t.Helper()
		n.awaitQuota(map[string]string{
			"count/functions.fission.io": functions, "count/packages.fission.io": packages, "count/httptriggers.fission.io": httpTriggers,
		})
		harness.Eventually(t, func(c *assert.CollectT) {
			quota, err := quotas(n.name).Get(ctx, limitsName, metav1.GetOptions{})
			require.NoError(c, err)
			assert.Equal(c, recorded, quota.Annotations["fission.io/tenant-limits"])
			// The test plays the quota controller, which counts every object.
			quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{
				"count/functions.fission.io": resource.MustParse("2"), "count/packages.fission.io": resource.MustParse("2"),
			}}
			_, err = quotas(n.name).UpdateStatus(ctx, quota, metav1.UpdateOptions{})
			require.NoError(c, err)

			request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+cfg.Addr+"/console/api/operator/tenants?search="+n.name, nil)
			require.NoError(c, err)
			request.Header.Set("X-Auth-Token", operator)
			response, err := p.client.Do(request)
			require.NoError(c, err)
			defer response.Body.Close()
			overview, err := io.ReadAll(response.Body)
			require.NoError(c, err)
			for _, line := range usage {
				assert.Contains(c, string(overview), line)
			}
		})
	}
	await("2", "4", "2", "", `"functions":{"used":"2","limit":"2"}`, `"packages":{"used":"2","limit":"4"}`)

	cluster.SetLabel(t, n.name, "managed-by", "fission-console")
	await("68", "90", "2", "functions=2,packages=4", `"functions":{"used":"1","limit":"2"}`, `"packages":{"used":"1","limit":"4"}`)
	_, err = quotas(n.name).Patch(ctx, limitsName, types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"fission.io/tenant-limits": "functions=60"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	await("68", "90", "2", "functions=2,packages=4")

	cluster.Annotate(t, n.name, quotaAnnotation, "functions=50")
	await("164", "714", "50", "functions=50,packages=100", `"functions":{"used":"1","limit":"50"}`)

	cluster.SetLabel(t, n.name, "managed-by", "terraform")
	await("50", "100", "50", "", `"functions":{"used":"2","limit":"50"}`)
}

func TestTheChartsConsoleQuotaBecomesTheTenants(t *testing.T) {
	useChart := func(args ...string) {
		cluster.SetProfiles(t, helmtest.ByName[corev1.ConfigMap](t, helmtest.Render(t, args...), "ConfigMap")["fission-profiles"].Data["profiles.yaml"])
	}
	useChart()
	n := startPlane(t).tenant()
	cluster.Annotate(t, n.name, profileAnnotation, "console")
	n.awaitQuota(map[string]string{
		"count/functions.fission.io": "20", "count/packages.fission.io": "40", "count/httptriggers.fission.io": "20", "count/timetriggers.fission.io": "100",
		"pods": "30", "requests.cpu": "1", "limits.cpu": "12", "requests.memory": "2Gi", "limits.memory": "6Gi",
	})
	n.awaitObjectCounts(map[string]int{"limitranges": 1})

	useChart(`--set-json=console.quota={"functions": 1, "packages": 2000001, "httpTriggers": 0, "timeTriggers": null, "pods": 5,
		"cpuRequests": 0.5, "cpuLimits": "700m", "memoryRequests": "8Mi", "memoryLimits": "9Gi"}`, "--set=console.profile.quota.secrets=3")
	n.awaitQuota(map[string]string{
		"count/functions.fission.io": "1", "count/packages.fission.io": "2000001", "count/httptriggers.fission.io": "0", "secrets": "3",
		"pods": "5", "requests.cpu": "500m", "limits.cpu": "700m", "requests.memory": "8Mi", "limits.memory": "9Gi",
	})
}

// No controller runs here, so the test does the counting.
func TestTheConsoleWaitsForAQuotaToBeCountedAndThenCountsForItself(t *testing.T) {
	const token, quota = "uncounted", `{"count/functions.fission.io": 1, "count/widgets.example.com": 1}`
	cluster.SetProfiles(t, `{"default": {}, "console": {"quota": `+quota+`}}`)
	p, cfg := startPlane(t), defaults[console.Config](t)
	cfg.Demo, cfg.Addr, cfg.RouterURL, cfg.StorageURL = true, harness.FreeAddress(t), p.routerURL, p.routerURL
	p.start(p.component("console", func(ctx context.Context, common role.Config) error { return console.Run(ctx, common, cfg) }))

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+cfg.Addr+"/console/api/functions", nil)
	require.NoError(t, err)
	request.Header.Set("X-Auth-Token", token)
	answered := make(chan int, 1)
	go func() {
		defer close(answered)
		if response, err := p.client.Do(request); err == nil {
			answered <- response.StatusCode
			_ = response.Body.Close()
		}
	}()

	namespace := fmt.Sprintf("fission-%.8x", sha256.Sum256([]byte(token)))
	setStatus := func(status string) {
		harness.Eventually(t, func(c *assert.CollectT) {
			_, err := cluster.Kube.CoreV1().ResourceQuotas(namespace).
				Patch(t.Context(), limitsName, types.MergePatchType, []byte(`{"status": `+status+`}`), metav1.PatchOptions{}, "status")
			assert.NoError(c, err)
		})
	}
	setStatus(`{"hard": ` + quota + `}`)
	cluster.AwaitCondition(t, namespace, tenancy.ReadyCondition, corev1.ConditionTrue)
	require.Never(t, func() bool { return len(answered) > 0 }, time.Second, harness.Tick)
	setStatus(`{"used": {"count/functions.fission.io": 0}}`)
	assert.Equal(t, http.StatusOK, <-answered)

	// The count stays at 0, as it can for minutes when the quota controller overwrites it from a stale cache.
	setStatus(`{"hard": null}`)
	p.populate(namespace, "f")
	setStatus(`{"used": {"count/functions.fission.io": 0}}`)
	request.URL.Path = "/console/api/usage"
	response, err := p.client.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	usage, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(usage), `"functions":{"used":"1","limit":"1"}`)
	cluster.Unlabel(t, namespace)
}

func TestAnAnnotationOverridesTheProfilesQuotaLive(t *testing.T) {
	cluster.SetProfiles(t, profiles)
	p := startPlane(t)
	n, neighbour := p.smallTenant(), p.smallTenant()

	cluster.Annotate(t, n.name, quotaAnnotation, "pods=50, limits.memory=1Gi")
	n.awaitQuota(map[string]string{"pods": "50", "requests.cpu": "9001m", "limits.memory": "1Gi"})
	cluster.Annotate(t, neighbour.name, quotaAnnotation, "secrets=9")
	neighbour.awaitQuota(map[string]string{"pods": "3", "requests.cpu": "9001m", "secrets": "9"})

	cluster.Annotate(t, n.name, quotaAnnotation, "limits.memory=1Gi,pods=many")
	n.awaitFailure(`the annotation fission.io/quota: "pods=many"`)
	n.awaitQuota(map[string]string{"pods": "50", "requests.cpu": "9001m", "limits.memory": "1Gi"})

	cluster.Annotate(t, n.name, quotaAnnotation, "pods=7")
	cluster.AwaitCondition(t, n.name, tenancy.ReadyCondition, corev1.ConditionTrue)
	cluster.Annotate(t, n.name, profileAnnotation, "open")
	n.awaitQuota(map[string]string{"pods": "7"})
	cluster.Annotate(t, n.name, quotaAnnotation, "")
	n.awaitObjectCounts(map[string]int{"resourcequotas": 0})
}

func TestANewTenantGetsNoPodBeforeItsAnnotationsQuotaIsEnforced(t *testing.T) {
	n := startPlane(t).namespace("f")
	cluster.Annotate(t, n.name, quotaAnnotation, "pods=3")
	n.label()
	n.awaitPodQuota(3)
	n.assertCanGetNoPod()
	n.enforceQuota()
}

func TestANewestOnlyFunctionLosesItsOldPodWhileItsPackageIsNotBuilt(t *testing.T) {
	ctx, p := t.Context(), startPlane(t)
	n := p.tenant("usual", "strict")
	functions, packages := cluster.Fission.CoreV1().Functions(n.name), cluster.Fission.CoreV1().Packages(n.name)
	_, err := functions.Patch(ctx, "strict", types.MergePatchType, []byte(`{"metadata": {"annotations": {"fission.io/newest-only": "true"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	for function := range n.functions {
		n.addPod()
		n.assertServes(function)
	}
	n.awaitServedPods(2)

	// The test plays buildermgr.
	p.stop(p.buildermgr)
	_, err = packages.Create(ctx, &fv1.Package{ObjectMeta: metav1.ObjectMeta{Name: "next"}, Spec: fv1.PackageSpec{
		Environment: fv1.EnvironmentReference{Namespace: n.name, Name: "node"},
		Deployment:  fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: []byte("next")},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	setBuild := func(status string) {
		_, err := packages.Patch(ctx, "next", types.MergePatchType, []byte(`{"status": {"buildstatus": "`+status+`"}}`), metav1.PatchOptions{}, "status")
		require.NoError(t, err)
	}

	setBuild(fv1.BuildStatusRunning)
	for function := range n.functions {
		n.patch("functions", function, `{"package": {"packageref": {"name": "next"}}}`)
	}
	n.awaitServedPods(1)
	// The router's watch may lag, so the old pod gets calls until one waits.
	var waiting chan answer
	harness.Eventually(t, func(c *assert.CollectT) {
		answered := make(chan answer, 1)
		go func() { answered <- n.call(new(assert.CollectT), "strict") }()
		waiting = answered
		assert.Never(c, func() bool { return len(answered) > 0 }, 300*time.Millisecond, harness.Tick)
	})
	n.assertServes("usual")
	assert.Empty(t, waiting)

	setBuild(fv1.BuildStatusFailed)
	for _, refused := range []answer{<-waiting, n.call(t, "strict")} {
		assert.Equal(t, http.StatusInternalServerError, refused.status)
		assert.Contains(t, refused.body, "the package's build failed")
	}
	n.assertServes("usual")

	setBuild(fv1.BuildStatusSucceeded)
	fresh := n.addPod()
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, n.own("strict"), n.call(c, "strict")) })
	assert.Equal(t, []types.UID{n.functions["strict"]}, n.codeOf(fresh.Name))
}
