package e2e

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAWebhookIsVerifiedWithASecretThatShowsNowhereAndCanBeRotated(t *testing.T) {
	t.Parallel()
	// Whatever parsed this and wrote it anew would change its bytes.
	const event = "{ \"z\":1.0,\r\n\t\"action\" : \"opened\", \"by\": \"Zo\\u00eb Å\" }\n"
	began, oldKey, newKey := metav1.Now(), rand.Text(), rand.Text()
	u := newUser(t)
	u.deployExample("webhook", "KEY="+oldKey)
	url := u.url("webhook")
	deliver := func(key, body string) reply {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(event))
		got, err := exchange(t.Context(), http.MethodPost, url, strings.NewReader(body),
			"Content-Type", "application/json", "X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
		if err != nil {
			return reply{body: err.Error()}
		}
		return got.reply
	}
	assert.Equal(t, http.StatusUnauthorized, deliver(newKey, event).status)
	assert.Equal(t, http.StatusUnauthorized, deliver(oldKey, strings.TrimSpace(event)).status)

	// shown has, by its place, all that anyone but the function can read.
	shown := map[string]string{}
	setKeys := func(keys string) {
		// The pod's log goes with it.
		collectLogs(t, u.operator(), began, shown)
		got := u.do("PUT /secrets/WEBHOOK_KEYS", object{"value": keys})
		require.Equal(t, http.StatusOK, got.status, got.body)
		shown["the replies to PUT"] += fmt.Sprint(got)
	}
	var sendersKey atomic.Value
	sendersKey.Store(oldKey)
	whileCalling(t, 1, steadyInterval, func() bool {
		return assert.Equal(t, reply{http.StatusOK, `{"received":"opened"}` + "\n"}, deliver(sendersKey.Load().(string), event))
	}, func() {
		setKeys(oldKey + " " + newKey)
		eventually(t, func(c *assert.CollectT) { assert.Equal(c, http.StatusOK, deliver(newKey, event).status) })
		sendersKey.Store(newKey)
		setKeys(newKey)
		eventually(t, func(c *assert.CollectT) { assert.Equal(c, http.StatusUnauthorized, deliver(oldKey, event).status) })
	})
	assert.Len(t, u.releases(t, "webhook"), 1, "a rotation is no deploy")

	collectLogs(t, u.operator(), began, shown)
	collectLogs(t, controlPlane(t), began, shown)
	eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, u.do("GET /functions/webhook/logs", nil).body, "received 'opened'")
		assert.Contains(c, u.do("GET /audit", nil).body, "putSecret")
	})
	for _, route := range u.routes() {
		if strings.HasPrefix(route, "GET ") {
			shown[route] = fmt.Sprint(u.do(strings.NewReplacer("{name}", "webhook", "{number}", "1").Replace(route), nil))
		}
	}
	shown["a refusal"] = fmt.Sprint(u.do("PUT /secrets/WEBHOOK_KEYS", object{"value": newKey + "\x00"}))
	shown["the objects"] = u.operator().kubectl("get", "--output=json", "functions,packages,environments,httptriggers,pods,deployments,configmaps,events")
	shown["the Secrets' metadata"] = u.operator().kubectl("get", "secrets", "--output=jsonpath={..metadata}")
	require.Contains(t, shown["GET /functions/{name}/files"], "compare_digest", "the code is among what is searched")
	require.Contains(t, shown["GET /functions/{name}/logs"], "received 'opened'", "and so is the function's log")

	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	require.Contains(t, u.operator().kubectl("get", "secrets", "--output=json"), encoded(newKey), "the one place that has it")
	for place, text := range shown {
		for _, secret := range []string{oldKey, newKey, encoded(oldKey), encoded(newKey), encoded(oldKey + " " + newKey)} {
			assert.Zero(t, strings.Count(text, secret), "a key is in %s", place)
		}
	}
}

// collectLogs adds the log of each container that has started in the namespace.
func collectLogs(t *testing.T, n *tenant, since metav1.Time, logs map[string]string) {
	t.Helper()
	// The API cuts the time to seconds.
	since.Time = since.Add(-time.Second)
	for _, pod := range n.pods(t, "") {
		for _, container := range append(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses...) {
			if container.State.Waiting != nil {
				continue
			}
			log, err := kube.CoreV1().Pods(n.name).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container.Name, SinceTime: &since}).DoRaw(t.Context())
			if !apierrors.IsNotFound(err) {
				require.NoError(t, err)
			}
			logs["the log of "+pod.Name+"/"+container.Name] += string(log)
		}
	}
}
