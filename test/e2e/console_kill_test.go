package e2e

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// heldWrite is a moment of a deploy: the first write of a resource in a namespace for which a CEL expression holds.
type heldWrite struct {
	namespace, resource, condition string
}

// holdWrites has the API server hold each of the writes, by an admission webhook. It returns a function that waits until
// all are being held, and one that lets them and any later ones pass.
func holdWrites(t *testing.T, writes []heldWrite) (awaitAll, pass func()) {
	var held sync.Map
	passing, pass := context.WithCancel(t.Context())
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if !assert.NoError(t, json.NewDecoder(r.Body).Decode(&review)) {
			return
		}
		isProbe := r.URL.Path == "/probe"
		if !isProbe {
			held.Store(review.Request.Namespace, true)
			<-passing.Done()
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: !isProbe}
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(server.Close)

	hook := func(path string, write heldWrite) registrationv1.ValidatingWebhook {
		return registrationv1.ValidatingWebhook{
			Name: path + ".e2e.fission.io",
			ClientConfig: registrationv1.WebhookClientConfig{
				URL: new(server.URL + "/" + path), CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"v1"}, Resources: []string{write.resource}},
			}},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: write.namespace}},
			MatchConditions:   []registrationv1.MatchCondition{{Name: "moment", Expression: write.condition}},
			FailurePolicy:     new(registrationv1.Ignore), SideEffects: new(registrationv1.SideEffectClassNone),
			TimeoutSeconds: new(int32(30)), AdmissionReviewVersions: []string{"v1"},
		}
	}
	probed := writes[0].namespace
	config := &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "e2e-" + probed},
		Webhooks:   []registrationv1.ValidatingWebhook{hook("probe", heldWrite{probed, "configmaps", "request.dryRun"})},
	}
	for _, write := range writes {
		config.Webhooks = append(config.Webhooks, hook(write.namespace, write))
	}
	configs := kube.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	_, err := configs.Create(t.Context(), config, metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, configs.Delete(context.Background(), config.Name, metav1.DeleteOptions{})) })
	// The API server learns of it a moment later.
	eventually(t, func(c *assert.CollectT) {
		_, err := kube.CoreV1().ConfigMaps(probed).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe"}},
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		assert.ErrorContains(c, err, "probe.e2e.fission.io")
	})

	return func() {
		eventually(t, func(c *assert.CollectT) {
			for _, write := range writes {
				_, reached := held.Load(write.namespace)
				assert.True(c, reached, "no write of %s with %s", write.resource, write.condition)
			}
		})
	}, pass
}

// One kill meets a deploy at each of its moments. Each has a tenant of its own, since most are under the tenant's lock.
func TestAConsoleKilledInMidDeployLeavesTheOldReleaseOrTheNew(t *testing.T) {
	const (
		standIn = `request.operation == "CREATE" && "fission.io/stand-in-for" in object.metadata.labels`
		// The new release has a size of its own, and so its proof must wait for a new pod.
		newPod        = `request.operation == "CREATE" && object.metadata.labels["environmentName"] == "nodejs-env-200mi"`
		commit        = `request.operation == "UPDATE" && object.spec.package.packageref.name != oldObject.spec.package.packageref.name`
		becomeCurrent = `request.operation == "UPDATE" && object.metadata.labels["fission-console/state"] == "current" && ` +
			`oldObject.metadata.labels["fission-console/state"] == "pending"`
	)
	deploys := []struct {
		moment, resource, condition, memory string
		flaw                                flaw
		// ends is the word of the release that must serve in the end, since the next leader finishes the deploy.
		ends string

		user *user
		url  string
	}{
		{moment: "stored", resource: "functions", condition: standIn, flaw: badImport, ends: "old"},
		{moment: "loading", resource: "pods", condition: newPod, memory: "200Mi", ends: "new"},
		{moment: "proved", resource: "functions", condition: commit, ends: "new"},
		{moment: "committed", resource: "packages", condition: becomeCurrent, ends: "new"},
	}
	// The leader's death also delays the one who would take over.
	victim := leader(t, "console")
	survivor := controlPlane(t).pods(t, "svc=console")[0]
	if survivor.Name == victim.Name {
		survivor = controlPlane(t).pods(t, "svc=console")[1]
	}
	var writes []heldWrite
	for i := range deploys {
		d := &deploys[i]
		d.user = newUser(t).at(originOf(survivor))
		d.url = d.user.create("f", "nodejs", says("old"), publicPost)["url"].(string)
		// This takes the pod in which the release was proved.
		require.Equal(t, "old", d.user.invoke("f"))
		writes = append(writes, heldWrite{d.user.namespace, d.resource, d.condition})
	}
	awaitAll, pass := holdWrites(t, writes)

	whileCalling(t, 1, 2*steadyInterval, func() (ok bool) {
		for _, d := range deploys {
			got, err := send(t.Context(), http.MethodPost, d.url)
			if !assert.NoError(t, err, d.moment) || !assert.Contains(t, []reply{{http.StatusOK, "old"}, {http.StatusOK, d.ends}}, got, d.moment) {
				return false
			}
		}
		return true
	}, func() {
		var senders sync.WaitGroup
		defer senders.Wait()
		defer pass()
		for _, d := range deploys {
			senders.Go(func() {
				got, err := d.user.at(originOf(victim)).try("PUT /functions/f/code", object{"code": says("new") + d.flaw.code, "memory": d.memory})
				assert.Error(t, err, "%s: the deploy ended before the kill, with %v", d.moment, got.reply)
			})
		}
		awaitAll()
		require.NoError(t, kill(victim))
		pass()

		for _, d := range deploys {
			eventually(t, func(c *assert.CollectT) {
				var states []string
				for _, r := range d.user.releases(c, "f") {
					states = append(states, r.State)
				}
				assert.Equal(c, map[string]string{"old": "failed live", "new": "live ready"}[d.ends], strings.Join(states, " "), d.moment)
			})
			// The tenant can go on: this needs the lock that the victim may have held.
			d.user.expect(http.StatusOK, "PUT /functions/f/timeout", object{"timeout": 60, "methods": []string{"GET", "POST"}})
			assert.Equal(t, reply{http.StatusOK, d.ends}, call(t, d.url), d.moment)
			assert.Equal(t, says(d.ends), d.user.expect(http.StatusOK, "GET /functions/f", nil)["code"], d.moment)
		}
	})
	restarted, err := kube.CoreV1().Pods(installNamespace).Get(t.Context(), victim.Name, metav1.GetOptions{})
	require.NoError(t, err)
	require.NotNil(t, restarted.Status.ContainerStatuses[0].LastTerminationState.Terminated)
	assert.EqualValues(t, 137, restarted.Status.ContainerStatuses[0].LastTerminationState.Terminated.ExitCode, "SIGKILL")
	awaitRollouts(t)
}
