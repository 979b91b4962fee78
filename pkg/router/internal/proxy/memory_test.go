package proxy

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// limitedPod is a pod with a memory limit, as the router's watch keeps it.
func limitedPod(server *httptest.Server, executor fv1.ExecutorType, status corev1.ContainerStatus) *corev1.Pod {
	pod := podAt(server)
	pod.Labels[fv1.EXECUTOR_TYPE] = string(executor)
	pod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{
		Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("128Mi")},
	}}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{status}
	if status.State.Running == nil {
		pod.Status.Conditions = nil
	}
	podstatus.TrimPod(pod)
	return pod
}

func endedBy(reason string) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason}}
}

var running = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}

func TestTheReplyNamesAKillForMemory(t *testing.T) {
	t.Parallel()
	const (
		killed  = "500 function/out_of_memory: the function was killed for using more than its memory limit of 128Mi"
		crashed = "500 function/function_error: the function's pod gave no valid response"
	)
	type status = corev1.ContainerStatus
	restartedOnce := status{State: running, LastTerminationState: endedBy("OOMKilled"), RestartCount: 1}
	for name, row := range map[string]struct {
		executor      fv1.ExecutorType
		before, after status
		want          string
	}{
		"killed":                {"", status{State: running}, status{State: endedBy("OOMKilled")}, killed},
		"killed and restarted":  {"", status{State: running}, restartedOnce, killed},
		"a container restarted": {fv1.ExecutorTypeContainer, status{State: running}, restartedOnce, killed},
		"exited":                {"", status{State: running}, status{State: endedBy("Error")}, crashed},
		"exited, after an earlier kill": {
			fv1.ExecutorTypeContainer, restartedOnce, status{State: endedBy("Error"), LastTerminationState: endedBy("OOMKilled"), RestartCount: 1}, crashed,
		},
	} {
		for _, method := range []string{http.MethodGet, http.MethodDelete} {
			t.Run(name+", "+method, func(t *testing.T) {
				t.Parallel()
				s := newFixture(t).waitingFor(time.Hour).start()
				server := httptest.NewUnstartedServer(nil)
				t.Cleanup(server.Close)
				before, after := limitedPod(server, row.executor, row.before), limitedPod(server, row.executor, row.after)
				server.Config.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
					if r.URL.Path == "/" {
						return
					}
					_ = server.Listener.Close()
					// The kubelet is late, and the executor is prompt.
					time.AfterFunc(10*tick, func() {
						s.tenant.PodChanged(before, after)
						s.tenant.PodChanged(after, nil)
					})
					panic(http.ErrAbortHandler)
				})
				server.Start()
				s.tenant.PodChanged(nil, before)
				s.keepAlive(1)
				assert.Equal(t, row.want, s.send(method, "/die", nil).failure())
			})
		}
	}
}

func TestAHandlerThatDropsItsConnectionGetsNoWaitForItsPodsStatus(t *testing.T) {
	s := newFixture(t).waitingFor(time.Hour).start().warm(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	defer cancel()
	reply := httptest.NewRecorder()
	s.proxy.Forward(reply, httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader("body")), s.invocation)
	require.NoError(t, ctx.Err())
	assert.Equal(t, "function_error", reply.Header().Get("X-Fission-Reason"))
}
