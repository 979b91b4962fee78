package faults_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/internal/agentapi/agenttest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// run stands in for the pod's containers. Its runtime authenticates callers if the pod has our agent.
func (n *tenant) run(pod *corev1.Pod) *corev1.Pod {
	ip := harness.LoopbackIP()
	var credential agentapi.Credential
	if pod.Annotations["fission.io/agent"] != "" {
		credential = agentapi.Credential{Key: rand.Text(), Token: rand.Text()}
		harness.Serve(n.t, ip, agentapi.Port, n.agent(pod, credential))
	}
	harness.Serve(n.t, ip, 8888, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if challenge := r.Header.Get(agentapi.ChallengeHeader); challenge != "" {
			w.Header().Set(agentapi.ProofHeader, credential.Proof(challenge))
			return
		}
		assert.Equal(n.t, credential.Token, r.Header.Get(agentapi.TokenHeader))
		if n.inRuntime != nil {
			n.inRuntime(r)
		}
		_, _ = fmt.Fprint(w, n.codeOf(pod.Name))
	}))
	return cluster.MarkRunning(n.t, pod, ip)
}

// agent has the key that the tenant's Secret holds now, as a container that starts now would.
func (n *tenant) agent(pod *corev1.Pod, credential agentapi.Credential) http.HandlerFunc {
	var keys []agentapi.PodKey
	if secret, err := cluster.Kube.CoreV1().Secrets(n.name).Get(n.t.Context(), fv1.TenantAuthKeysSecret, metav1.GetOptions{}); err == nil {
		keys = append(keys, agentapi.NewPodKey(hmac.DecodeKeyFromEnv(string(secret.Data[fv1.TenantAuthFetcherKey])), string(pod.UID)))
	}
	return func(w http.ResponseWriter, r *http.Request) {
		agenttest.Serve(w, r, keys, func(body json.RawMessage) (any, *agentapi.Error) {
			if r.URL.Path == agentapi.DescribePath {
				return agentapi.Description{Credential: &credential}, nil
			}
			if n.reachAgent != nil && !n.reachAgent() {
				panic(http.ErrAbortHandler)
			}
			var request agentapi.SpecializeRequest
			var function metav1.ObjectMeta
			assert.NoError(n.t, json.Unmarshal(body, &request))
			assert.NoError(n.t, json.Unmarshal(request.Metadata, &function))
			if n.inAgent != nil {
				if failure := n.inAgent(request); failure != nil {
					return nil, failure
				}
			}
			n.mu.Lock()
			defer n.mu.Unlock()
			n.loaded[pod.Name] = append(n.loaded[pod.Name], function.UID)
			return nil, nil
		})
	}
}
