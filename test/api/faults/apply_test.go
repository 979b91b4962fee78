package faults_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

// These tests are about how the executor writes: by server-side apply, which alone would leave others' fields in place.

// storedObject is one of a tenant's objects, as an administrator sees it.
type storedObject struct {
	t      *testing.T
	client dynamic.ResourceInterface
	name   string
}

func (n *tenant) stored(version schema.GroupVersion, resource, name string) storedObject {
	return storedObject{n.t, cluster.Dynamic.Resource(version.WithResource(resource)).Namespace(n.name), name}
}

// deployedObjects gives the function "f" a Deployment, and returns that with its Service and its autoscaler.
func (n *tenant) deployedObjects(spec string) (deployment, service, autoscaler storedObject) {
	n.patch("functions", "f", spec)
	name := n.awaitDeployment().Name
	return n.stored(appsv1.SchemeGroupVersion, "deployments", name), n.stored(corev1.SchemeGroupVersion, "services", name),
		n.stored(autoscalingv2.SchemeGroupVersion, "horizontalpodautoscalers", name)
}

func (o storedObject) get() (object *unstructured.Unstructured) {
	o.t.Helper()
	o.await(func(_ *assert.CollectT, found *unstructured.Unstructured) { object = found })
	return object
}

func (o storedObject) await(check func(*assert.CollectT, *unstructured.Unstructured)) {
	o.t.Helper()
	harness.Eventually(o.t, func(c *assert.CollectT) {
		object, err := o.client.Get(o.t.Context(), o.name, metav1.GetOptions{})
		require.NoError(c, err)
		check(c, object)
	})
}

// awaitField waits for a value, which is nil for none, at a path such as "spec.hard".
func (o storedObject) awaitField(path string, want any) {
	o.t.Helper()
	o.await(func(c *assert.CollectT, object *unstructured.Unstructured) {
		assert.Equal(c, want, fieldAt(object, path), path)
	})
}

func fieldAt(object *unstructured.Unstructured, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
	return value
}

func (o storedObject) patch(patch string, subresources ...string) {
	o.t.Helper()
	_, err := o.client.Patch(o.t.Context(), o.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...)
	require.NoError(o.t, err)
}

// recreate makes the object anew as release 88aaf3e and stock Fission wrote theirs: with a plain create.
func (o storedObject) recreate(changes ...func(*unstructured.Unstructured)) *unstructured.Unstructured {
	o.t.Helper()
	object := o.get()
	require.NoError(o.t, o.client.Delete(o.t.Context(), o.name, metav1.DeleteOptions{}))
	for _, path := range []string{"metadata.managedFields", "metadata.resourceVersion", "metadata.uid", "spec.clusterIP", "spec.clusterIPs"} {
		unstructured.RemoveNestedField(object.Object, strings.Split(path, ".")...)
	}
	for _, change := range changes {
		change(object)
	}
	created, err := o.client.Create(o.t.Context(), object, metav1.CreateOptions{FieldManager: executorAccount})
	require.NoError(o.t, err)
	return created
}

func (n *tenant) patchFunctionMetadata(metadata string) {
	n.stored(fv1.SchemeGroupVersion, "functions", "f").patch(`{"metadata": ` + metadata + `}`)
}

func TestOnboardingCostsOneRequestForEachObject(t *testing.T) {
	p := startPlane(t)
	n := p.tenant()
	// A write is repeated while the API server's authorizer lags, or while a watch has not shown it. So this counts the
	// kinds of request, and not their repeats.
	kinds := map[string]bool{}
	for _, resource := range []string{"rolebindings", "secrets", "networkpolicies"} {
		for _, request := range p.executor.Requests.Matching("/namespaces/" + n.name + "/" + resource + "/") {
			kinds[request] = true
			assert.Regexp(t, `^PATCH .*force=true`, request, "neither a read nor a second kind of patch")
		}
	}
	assert.Len(t, kinds, 5+1+2)
}

func TestWhatOthersAddToOurPartOfAnObjectIsRemovedAndTheRestStays(t *testing.T) {
	cluster.SetProfiles(t, profiles)
	p := startPlane(t)
	n := p.smallTenant("f")
	_, service, autoscaler := n.deployedObjects(newdeploy)
	const note = `"annotations": {"example.test/note": "stays"}`
	for _, damage := range []struct {
		object       storedObject
		field, patch string
	}{
		{n.stored(corev1.SchemeGroupVersion, "secrets", fv1.TenantAuthKeysSecret), "data", `{"metadata": {` + note + `}, "data": {"fetcherKeyOld": "AAAA"}}`},
		{n.stored(corev1.SchemeGroupVersion, "resourcequotas", limitsName), "spec", `{"metadata": {` + note + `}, "spec": {"hard": {"services": "99"}}}`},
		{service, "spec", `{"metadata": {` + note + `}, "spec": {"selector": {"added": "yes"}}}`},
		// Merged with ours, this port would repeat a name. And the chart's policy refuses any write that leaves the type.
		{service, "spec", `{"spec": {"type": "NodePort", "ports": [{"name": "http-env", "port": 81}]}}`},
		{service, "spec", `{"metadata": {"labels": null}, "spec": {"ports": [{"name": "http-env", "port": 81}]}}`},
		{service, "metadata.labels", `{"metadata": {"labels": {"functionName": "other", "added": "yes"}}}`},
		{autoscaler, "spec", `{"metadata": {` + note + `}, "spec": {"maxReplicas": 9, "behavior": {"scaleUp": {"stabilizationWindowSeconds": 9}}}}`},
		{autoscaler, "spec", `{"metadata": {"labels": null}, "spec": {"behavior": {"scaleUp": {"stabilizationWindowSeconds": 9}}}}`},
	} {
		intact := damage.object.get()
		damage.object.patch(damage.patch)
		damage.object.await(func(c *assert.CollectT, repaired *unstructured.Unstructured) {
			assert.Equal(c, fieldAt(intact, damage.field), fieldAt(repaired, damage.field), damage.patch)
			assert.Equal(c, intact.GetLabels(), repaired.GetLabels(), damage.patch)
			assert.Equal(c, intact.GetUID(), repaired.GetUID(), damage.patch)
			assert.Equal(c, "stays", repaired.GetAnnotations()["example.test/note"], damage.patch)
		})
	}

	// This addition belongs to no field manager.
	quota := n.stored(corev1.SchemeGroupVersion, "resourcequotas", limitsName)
	intact := quota.get()
	managers, err := json.Marshal(intact.GetManagedFields())
	require.NoError(t, err)
	p.stop(p.executor)
	quota.patch(`{"spec": {"hard": {"services": "99"}}}`)
	quota.patch(`{"metadata": {"managedFields": ` + string(managers) + `}}`)
	p.start(p.executor)
	quota.awaitField("spec", intact.Object["spec"])
}

func TestObjectsThatAnEarlierReleaseWroteAreLeftAloneUntilTheyMustChange(t *testing.T) {
	cluster.SetProfiles(t, profiles)
	p := startPlane(t)
	n := p.smallTenant("f")
	n.patchFunctionMetadata(`{"labels": {"team": "a"}}`)
	deployment, service, autoscaler := n.deployedObjects(`{"InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {
		"ExecutorType": "newdeploy", "MinScale": 1, "MaxScale": 5, "hpaBehavior": {"scaleUp": {"stabilizationWindowSeconds": 9}}}}}`)
	autoscaler.awaitField("spec.behavior.scaleUp.stabilizationWindowSeconds", int64(9))
	quota := n.stored(corev1.SchemeGroupVersion, "resourcequotas", limitsName)
	secret := n.stored(corev1.SchemeGroupVersion, "secrets", fv1.TenantAuthKeysSecret)
	timersBinding := n.stored(rbacv1.SchemeGroupVersion, "rolebindings", "fission-tenant-timer")
	role, keys := timersBinding.get().Object["roleRef"], secret.get().Object["data"]

	p.stop(p.executor)
	for _, object := range []storedObject{deployment, service, autoscaler, quota} {
		object.recreate()
	}
	deployment.patch(`{"spec": {"replicas": 4}}`, "scale")
	// These two are not what they should be.
	secret.recreate()
	secret.patch(`{"data": {"fetcherKeyOld": "AAAA"}}`)
	timersBinding.recreate(func(binding *unstructured.Unstructured) {
		require.NoError(t, unstructured.SetNestedField(binding.Object, "view", "roleRef", "name"))
	})
	before := len(p.executor.Requests.Matching())
	p.start(p.executor)
	timersBinding.awaitField("roleRef", role)
	secret.awaitField("data", keys)
	// This edit shows that the executor has been through the function. It changes none of its objects.
	n.patch("functions", "f", `{"idletimeout": 3000}`)
	n.awaitCondition("functions", "f", "Ready", "")
	for _, request := range p.executor.Requests.Matching()[before:] {
		assert.NotRegexp(t, "^(PATCH|PUT|POST) .*"+n.name+"/(deployments|services|horizontalpodautoscalers|resourcequotas)", request)
	}

	n.patchFunctionMetadata(`{"labels": null}`)
	n.patch("functions", "f", `{"InvokeStrategy": {"ExecutionStrategy": {"hpaBehavior": null}}}`)
	cluster.SetProfiles(t, strings.Replace(profiles, ", requests.cpu: 9.0001", "", 1))
	autoscaler.awaitField("spec.behavior", nil)
	quota.awaitField("spec.hard", map[string]any{"pods": "3"})
	for _, object := range []storedObject{deployment, service, autoscaler} {
		object.awaitField("metadata.labels.team", nil)
	}
	assert.EqualValues(t, 4, fieldAt(deployment.get(), "spec.replicas"), "the autoscaler's replicas")
}

func TestAStaleCacheBringsNoDeletedObjectBack(t *testing.T) {
	cluster.SetMasterKey(t, harness.MasterKey)
	p := startPlane(t)
	n := p.tenant("f")
	_, service, _ := n.deployedObjects(newdeploy)
	binding := n.stored(rbacv1.SchemeGroupVersion, "rolebindings", "fission-tenant-buildermgr")
	// Each repair shows that the executor's cache has the object.
	serviceSpec, subjects := service.get().Object["spec"], binding.get().Object["subjects"]
	service.patch(`{"spec": {"selector": {"added": "yes"}}}`)
	service.awaitField("spec", serviceSpec)
	binding.patch(`{"subjects": [{"kind": "ServiceAccount", "name": "default"}]}`)
	binding.awaitField("subjects", subjects)

	p.holdRequests(func(r faults.Request) bool {
		return r.Method == http.MethodGet && (r.Resource == "services" || r.Resource == "rolebindings")
	})
	for _, c := range []struct {
		resource string
		object   storedObject
		// outdate makes the executor want to change the object.
		outdate func()
	}{
		{"services", service, func() { n.patchFunctionMetadata(`{"labels": {"team": "a"}}`) }},
		{"rolebindings", binding, func() { cluster.SetMasterKey(t, nextMasterKey) }},
	} {
		require.NoError(t, c.object.client.Delete(t.Context(), c.object.name, metav1.DeleteOptions{}))
		writes := func() int {
			return len(p.executor.Requests.Matching("PATCH ", n.name+"/"+c.resource+"/"+c.object.name))
		}
		before := writes()
		c.outdate()
		harness.Eventually(t, func(collect *assert.CollectT) {
			assert.Greater(collect, writes(), before+2, "it tries, and tries again")
		})
		_, err := c.object.client.Get(t.Context(), c.object.name, metav1.GetOptions{})
		assert.True(t, apierrors.IsNotFound(err), "%s: %v", c.object.name, err)
	}

	p.proxy.Set(nil)
	service.awaitField("metadata.labels.team", "a")
	binding.awaitField("subjects", subjects)
}

func TestAnAnnotationMayHoldWhatYAMLCannot(t *testing.T) {
	n := startPlane(t).tenant("f")
	n.patchFunctionMetadata(`{"annotations": {"note": "\u007f\u0085\u009c\uffff\ufeff \ud83d\ude00"}}`)
	_, service, _ := n.deployedObjects(newdeploy)
	service.awaitField("metadata.annotations.note", "\u007f\u0085\u009c\uffff\ufeff \U0001f600")
}

// If the last step fails, Kubernetes has learnt to apply such a pod, and managed.EnsureDeployment can use ssa.Apply.
func TestServerSideApplyCannotWriteEveryValidDeployment(t *testing.T) {
	n := startPlane(t).tenant()
	n.patch("environments", "node", `{"imagepullsecret": "registry", "runtime": {"podspec": {"containers": [], "imagePullSecrets": [{"name": "registry"}]}}}`)
	var deployment *appsv1.Deployment
	harness.Eventually(t, func(c *assert.CollectT) {
		deployment = n.pool(c)
		assert.Equal(c, []corev1.LocalObjectReference{{Name: "registry"}, {Name: "registry"}}, deployment.Spec.Template.Spec.ImagePullSecrets)
	})

	patch, err := json.Marshal(appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Name: deployment.Name},
		Spec:       deployment.Spec,
	})
	require.NoError(t, err)
	_, err = cluster.Kube.AppsV1().Deployments(n.name).Patch(t.Context(), deployment.Name, types.ApplyPatchType, patch,
		metav1.PatchOptions{FieldManager: "test", Force: new(true)})
	require.ErrorContains(t, err, `duplicate entries for key [name="registry"]`)
	assert.True(t, apierrors.IsInternalError(err), "%#v", err)
}
