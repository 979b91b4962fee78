package router_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/internal/agentapi/agenttest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// agentOf is the agent of the pod with that UID, in the tenant.
func agentOf(tenant *corev1.Namespace, pod types.UID, credential *agentapi.Credential) http.HandlerFunc {
	tenantKey := hmac.DeriveServiceKeyNS([]byte(harness.MasterKey), hmac.ServiceFetcher, tenant.Name+"/"+string(tenant.UID))
	return func(w http.ResponseWriter, r *http.Request) {
		agenttest.Serve(w, r, []agentapi.PodKey{agentapi.NewPodKey(tenantKey, string(pod))}, func(json.RawMessage) (any, *agentapi.Error) {
			return agentapi.Description{Credential: credential}, nil
		})
	}
}

// runtimeOf echoes the bodies of the calls that have the token.
func runtimeOf(credential agentapi.Credential) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if challenge := r.Header.Get(agentapi.ChallengeHeader); challenge != "" {
			w.Header().Set(agentapi.ProofHeader, credential.Proof(challenge))
		} else if r.Header.Get(agentapi.TokenHeader) == credential.Token {
			_, _ = io.Copy(w, r.Body)
		}
	}
}

func withAgent(pod *corev1.Pod) { pod.Annotations = map[string]string{"fission.io/agent": "true"} }

func endpointOf(fn *fv1.Function, pod *corev1.Pod) object {
	return object{
		"function": fn.UID, "generation": fn.Generation, "pod": pod.UID, "address": pod.Status.PodIP + ":8888",
		"agent": pod.Annotations["fission.io/agent"] != "",
	}
}

func unpublished(pod *corev1.Pod) { delete(pod.Labels, fv1.SERVED_LABEL) }

func TestAServerAtAPodsAddressGetsNoByteOfItsRequests(t *testing.T) {
	tenant, stranger := cluster.Tenant(t, "router"), cluster.Tenant(t, "router")
	credential, foreign := agentapi.Credential{Key: "key", Token: "private-token"}, agentapi.Credential{Key: "foreign", Token: "foreign"}
	r := start(t)
	ownAgent := func(pod types.UID) http.HandlerFunc { return agentOf(tenant, pod, &credential) }
	for name, row := range map[string]struct {
		agent   func(pod types.UID) http.HandlerFunc
		runtime http.HandlerFunc
	}{
		"runtime": {ownAgent, runtimeOf(foreign)},
		"replay": {ownAgent, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(agentapi.ProofHeader, credential.Proof("an earlier challenge"))
		}},
		"tenant": {func(pod types.UID) http.HandlerFunc { return agentOf(stranger, pod, &foreign) }, runtimeOf(foreign)},
		"pod":    {func(types.UID) http.HandlerFunc { return agentOf(tenant, "another", &foreign) }, runtimeOf(foreign)},
		"stock": {func(types.UID) http.HandlerFunc {
			return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"result": {}}`) }
		}, runtimeOf(foreign)},
	} {
		t.Run(name, func(t *testing.T) {
			var mu sync.Mutex
			var received []string
			tapped := func(next http.Handler) http.HandlerFunc {
				return func(w http.ResponseWriter, r *http.Request) {
					dump, _ := httputil.DumpRequest(r, true)
					mu.Lock()
					received = append(received, string(dump))
					mu.Unlock()
					next.ServeHTTP(w, r)
				}
			}
			fn := createFunction(t, tenant.Name, name)
			taken := createPod(t, fn, tapped(row.runtime), withAgent)
			harness.Serve(t, taken.Status.PodIP, agentapi.Port, tapped(row.agent(taken.UID)))
			other := createPod(t, fn, runtimeOf(credential), withAgent, unpublished)
			harness.Serve(t, other.Status.PodIP, agentapi.Port, ownAgent(other.UID))
			// The executor names the other pod only once it has heard that the first has failed.
			r.ensure.Store(new(func(request object) (int, any) {
				if failed, _ := request["failed"].([]any); len(failed) > 0 && failed[0] == string(taken.UID) {
					return http.StatusOK, object{"endpoints": []object{endpointOf(fn, other)}}
				}
				return http.StatusOK, object{"endpoints": []object{endpointOf(fn, taken)}}
			}))
			createTrigger(t, tenant.Name, name, name, "", prefix("/"+name, false), func(s *fv1.HTTPTriggerSpec) { s.Method = http.MethodPut })
			r.awaitRoute(t, "/"+name)

			got := send(t, &http.Transport{}, http.MethodPut, "http://"+r.cfg.PublicAddr+"/"+name+"/private", strings.NewReader("private"), "Host", "private", "A", "private")
			assert.Equal(t, "private", got.body)
			mu.Lock()
			defer mu.Unlock()
			require.NotEmpty(t, received)
			for _, request := range received {
				assert.Regexp(t, "^(POST /v1/describe|OPTIONS /fission-runtime) ", request)
				assert.NotContains(t, request, "private")
			}
		})
	}
}

func TestAKillForMemoryIsNamedWhetherOrNotThePodIsPublished(t *testing.T) {
	namespace := cluster.Tenant(t, "router").Name
	pods := cluster.Kube.CoreV1().Pods(namespace)
	r := start(t)
	for _, name := range []string{"published", "unpublished", "draining"} {
		t.Run(name, func(t *testing.T) {
			fn := createFunction(t, namespace, name)
			var server atomic.Pointer[httptest.Server]
			entered, kill := make(chan struct{}), make(chan struct{})
			ip := harness.LoopbackIP()
			server.Store(harness.Serve(t, ip, 8888, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				close(entered)
				<-kill
				_ = server.Load().Listener.Close()
				panic(http.ErrAbortHandler)
			})))
			pod := createPodAt(t, fn, ip, func(pod *corev1.Pod) {
				pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")}
				if name == "unpublished" {
					unpublished(pod)
				}
			})
			r.ensure.Store(new(func(object) (int, any) { return http.StatusOK, object{"endpoints": []object{endpointOf(fn, pod)}} }))
			createTrigger(t, namespace, name, name, "/"+name)
			r.awaitRoute(t, "/"+name)

			answered := r.getLater("/" + name)
			<-entered
			var err error
			if name == "draining" {
				unpublished(pod)
				pod, err = pods.Update(t.Context(), pod, metav1.UpdateOptions{})
				require.NoError(t, err)
			}
			close(kill)
			if name != "published" {
				r.Requests.Await(t, "watch=true", pod.Name)
			}
			pod.Status.Conditions = nil
			pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137}}
			_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
			require.NoError(t, err)
			require.NoError(t, pods.Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))

			got := <-answered
			assert.Equal(t, http.StatusInternalServerError, got.status)
			assert.Equal(t, "out_of_memory", got.header.Get("X-Fission-Reason"))
			assert.Contains(t, got.body, "its memory limit of 64Mi")
		})
	}
}
