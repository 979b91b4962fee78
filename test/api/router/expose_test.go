package router_test

import (
	"path/filepath"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

func withIngress(spec *fv1.HTTPTriggerSpec) { spec.CreateIngress = true }

func withGateway(spec *fv1.HTTPTriggerSpec) {
	spec.RouteConfig = &fv1.RouteConfig{
		Provider: fv1.RouteProviderGateway, Hostnames: []string{"shop.test"}, Path: "/shop",
		Gateway: &fv1.GatewayRouteConfig{ParentRefs: []fv1.GatewayParentRef{{Namespace: "edge", Name: "public", Port: 443}}},
	}
}

// exposing returns a tenant that may ask for any Ingress or HTTPRoute.
func exposing(t *testing.T) string {
	t.Helper()
	namespace := cluster.Tenant(t, "router").Name
	for _, grant := range []string{"hosts", "ingress-annotations", "tls-secrets", "gateways"} {
		cluster.Annotate(t, namespace, "fission.io/"+grant, "*")
	}
	return namespace
}

func awaitIngresses(t *testing.T, namespace string, count int) (found []networkingv1.Ingress) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		list, err := cluster.Kube.NetworkingV1().Ingresses(harness.InstallNamespace).List(t.Context(), metav1.ListOptions{LabelSelector: "triggerNamespace=" + namespace})
		require.NoError(c, err)
		found = list.Items
		assert.Len(c, found, count)
	})
	return found
}

func TestAnIngressFollowsItsTrigger(t *testing.T) {
	namespace, other, name := exposing(t), exposing(t), strings.Repeat("long.", 50)+"x"
	createFunction(t, namespace, "f")
	r := start(t)
	trigger := createTrigger(t, namespace, name, "f", "/shop", withIngress)
	createTrigger(t, other, name, "f", "/other", withIngress)
	awaitReady(t, trigger)
	ingress := awaitIngresses(t, namespace, 1)[0]
	assert.NotEqual(t, ingress.Name, awaitIngresses(t, other, 1)[0].Name)
	assert.Equal(t, "f", ingress.Labels["functionName"])
	assert.Equal(t, "/shop", ingress.Spec.Rules[0].HTTP.Paths[0].Path)
	assert.Equal(t, "router", ingress.Spec.Rules[0].HTTP.Paths[0].Backend.Service.Name)

	patchTrigger(t, trigger, `{"ingressconfig":{"host":"shop.test","path":"/edge","tls":"cert","annotations":{"a":"b"}}}`)
	awaitReady(t, trigger)
	ingress = awaitIngresses(t, namespace, 1)[0]
	assert.Equal(t, "shop.test", ingress.Spec.Rules[0].Host)
	assert.Equal(t, "/edge", ingress.Spec.Rules[0].HTTP.Paths[0].Path)
	assert.Equal(t, []networkingv1.IngressTLS{{Hosts: []string{"shop.test"}, SecretName: "cert"}}, ingress.Spec.TLS)
	assert.Equal(t, "b", ingress.Annotations["a"])

	patchTrigger(t, trigger, `{"ingressconfig":{"host":"*","tls":"","annotations":{"a":null}}}`)
	awaitReady(t, trigger)
	ingress = awaitIngresses(t, namespace, 1)[0]
	assert.Empty(t, ingress.Spec.Rules[0].Host)
	assert.Empty(t, ingress.Spec.TLS)
	assert.NotContains(t, ingress.Annotations, "a")

	require.NoError(t, cluster.Kube.NetworkingV1().Ingresses(ingress.Namespace).Delete(t.Context(), ingress.Name, metav1.DeleteOptions{}))
	assert.NotEqual(t, ingress.UID, awaitIngresses(t, namespace, 1)[0].UID)

	patchTrigger(t, trigger, `{"ingressconfig":{"host":"10.0.0.1"}}`)
	assert.Contains(t, awaitReason(t, trigger, fv1.HTTPTriggerConditionReady, "InvalidIngressConfig"), "not an IP address")
	awaitReason(t, trigger, admitted, "RouteAdmitted")

	deleteTrigger(t, trigger)
	awaitIngresses(t, namespace, 0)
	cluster.Unlabel(t, other)
	awaitIngresses(t, other, 0)
	assert.Empty(t, r.Logs.Matching(`"error":"`, "Ingress"))
}

func TestANewLeaderClearsWhatWasLeftBehind(t *testing.T) {
	staying, leaving := exposing(t), exposing(t)
	createFunction(t, staying, "f")
	deleted := createTrigger(t, staying, "deleted", "f", "/deleted", withIngress)
	createTrigger(t, staying, "kept", "f", "/kept", withIngress)
	createTrigger(t, leaving, "left", "f", "/left", withIngress)
	first := start(t)
	kept := awaitIngresses(t, staying, 2)[1]
	awaitIngresses(t, leaving, 1)
	first.stop()

	deleteTrigger(t, deleted)
	cluster.Unlabel(t, leaving)
	upstreams := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Name: "kept", Labels: kept.Labels}, Spec: kept.Spec}
	_, err := cluster.Kube.NetworkingV1().Ingresses(kept.Namespace).Create(t.Context(), upstreams, metav1.CreateOptions{})
	require.NoError(t, err)

	second := start(t)
	assert.Equal(t, kept.UID, awaitIngresses(t, staying, 1)[0].UID)
	awaitIngresses(t, leaving, 0)
	assert.Empty(t, second.Requests.Matching("PATCH", "/ingresses/"), "what is as it should be is not written")
}

func TestAStockIngressStaysUntilItsReplacementExists(t *testing.T) {
	namespace := exposing(t)
	createFunction(t, namespace, "f")
	trigger := createTrigger(t, namespace, "stock", "f", "/stock", withIngress)
	patchTrigger(t, trigger, `{"ingressconfig":{"host":"10.0.0.1","path":"/stock"}}`)
	stock, err := cluster.Kube.NetworkingV1().Ingresses(harness.InstallNamespace).Create(t.Context(), &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Name: "stock", Labels: map[string]string{"triggerName": "stock", "triggerNamespace": namespace}},
		Spec:       networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: "shop.test"}}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)

	start(t)
	assert.Contains(t, awaitReason(t, trigger, fv1.HTTPTriggerConditionReady, "InvalidIngressConfig"), "cannot be written")
	assert.Equal(t, stock.UID, awaitIngresses(t, namespace, 1)[0].UID)

	patchTrigger(t, trigger, `{"ingressconfig":{"host":"shop.test"}}`)
	awaitReady(t, trigger)
	assert.Equal(t, namespace+".stock", awaitIngresses(t, namespace, 1)[0].Name)
}

func TestAnHTTPRouteNeedsTheGatewayAPI(t *testing.T) {
	namespace := exposing(t)
	createFunction(t, namespace, "f")
	trigger := createTrigger(t, namespace, "shop", "f", "/shop", withGateway)
	off := start(t)
	assert.Contains(t, awaitReason(t, trigger, fv1.HTTPTriggerConditionReady, "InvalidIngressConfig"), "GATEWAY_API_ENABLED")
	off.stop()

	start(t, func(r *replica) { r.cfg.GatewayAPI = true })
	awaitReady(t, createTrigger(t, namespace, "plain", "f", "/plain"))
	_, err := envtest.InstallCRDs(cluster.Admin, envtest.CRDInstallOptions{ErrorIfPathMissing: true, MaxTime: harness.Timeout, Paths: []string{
		filepath.Join(helmtest.ModuleDir(t, "sigs.k8s.io/gateway-api"), "config/crd/standard/gateway.networking.k8s.io_httproutes.yaml"),
	}})
	require.NoError(t, err)
	awaitReady(t, trigger)

	routes := cluster.Dynamic.Resource(schema.GroupVersion(gatewayv1.GroupVersion).WithResource("httproutes")).Namespace(harness.InstallNamespace)
	list, err := routes.List(t.Context(), metav1.ListOptions{LabelSelector: "functionName=f,triggerName=shop"})
	require.NoError(t, err)
	require.Len(t, list.Items, 1)
	var route gatewayv1.HTTPRoute
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(list.Items[0].Object, &route))
	assert.Equal(t, []gatewayv1.Hostname{"shop.test"}, route.Spec.Hostnames)
	assert.EqualValues(t, "public", route.Spec.ParentRefs[0].Name)
	assert.EqualValues(t, "edge", *route.Spec.ParentRefs[0].Namespace)
	assert.Equal(t, "/shop", *route.Spec.Rules[0].Matches[0].Path.Value)

	patchTrigger(t, trigger, `{"routeConfig":{"provider":"ingress","gateway":null}}`)
	assert.Equal(t, "shop.test", awaitIngresses(t, namespace, 1)[0].Spec.Rules[0].Host)
	harness.Eventually(t, func(c *assert.CollectT) {
		list, err := routes.List(t.Context(), metav1.ListOptions{})
		require.NoError(c, err)
		assert.Empty(c, list.Items)
	})
}
