package process_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// election is replicas around one stored Lease, on a fake clock.
type election struct {
	mu    sync.Mutex
	lease []byte
	// conflict refuses writes, as after another's.
	conflict bool
	working  []string
}

type replica struct {
	*process.Process
	election *election
	cutOff   atomic.Bool
	// deadlocked keeps its work from ending.
	deadlocked atomic.Bool
	stop       func()
}

// RoundTrip answers as the API server would, or not at all.
func (r *replica) RoundTrip(request *http.Request) (response *http.Response, err error) {
	if r.cutOff.Load() {
		select {
		case <-request.Context().Done():
		case <-time.After(45 * time.Second): // When client-go's pings give a connection up.
		}
		return nil, assert.AnError
	}
	e := r.election
	e.mu.Lock()
	defer e.mu.Unlock()
	if request.Method != http.MethodGet && e.conflict {
		return &http.Response{StatusCode: http.StatusConflict, Body: http.NoBody}, nil
	}
	if request.Method != http.MethodGet {
		e.lease, err = io.ReadAll(request.Body)
	}
	response = &http.Response{
		StatusCode: http.StatusOK,
		Header:     http.Header{"Content-Type": {runtime.ContentTypeProtobuf}},
		Body:       io.NopCloser(bytes.NewReader(e.lease)),
	}
	if e.lease == nil {
		response.StatusCode = http.StatusNotFound
	}
	return response, err
}

// join starts a replica whose work takes two seconds to wind down.
func (e *election) join(t *testing.T, name, ip string) *replica {
	r := &replica{election: e}
	var err error
	r.Process, err = process.New("timer", role.Config{
		Kube:      &rest.Config{Host: "127.0.0.1", Transport: r},
		Tenancy:   tenancy.Config{InstallNamespace: "fission"},
		MasterKey: []byte("master"),
		PodName:   name,
		PodIP:     ip,
	})
	require.NoError(t, err)

	ctx, cancel := context.WithCancel(klog.NewContext(t.Context(), logr.Discard()))
	var running sync.WaitGroup
	running.Go(func() {
		assert.NoError(t, r.Lead(ctx, func(term context.Context) error {
			e.mu.Lock()
			assert.Empty(t, e.working, "%s leads beside another", name)
			e.working = append(e.working, name)
			e.mu.Unlock()
			<-term.Done()
			time.Sleep(2 * time.Second)
			for r.deadlocked.Load() {
				time.Sleep(time.Second)
			}
			e.mu.Lock()
			defer e.mu.Unlock()
			e.working = slices.DeleteFunc(e.working, func(other string) bool { return other == name })
			return nil
		}))
	})
	r.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(r.stop)
	synctest.Wait()
	return r
}

func (e *election) workingAfter(wait time.Duration) []string {
	time.Sleep(wait)
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.working)
}

func TestTheLeaseIsHandedOverOnceWorkHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e election
		first, second := e.join(t, "first", "10.0.0.1"), e.join(t, "second", "10.0.0.2")
		assert.Equal(t, []string{"first"}, e.workingAfter(time.Minute))
		ip, _ := second.OtherLeader()
		assert.Equal(t, "10.0.0.1", ip)

		first.stop()
		assert.Equal(t, []string{"second"}, e.workingAfter(3*time.Second))
		_, known := second.OtherLeader()
		assert.False(t, known)
	})
}

func TestALeaderThatIsCutOffStopsBeforeItsLeaseExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e election
		first, second := e.join(t, "first", "10.0.0.1"), e.join(t, "second", "10.0.0.2")
		first.cutOff.Store(true)
		assert.Empty(t, e.workingAfter(14*time.Second))
		assert.Equal(t, []string{"second"}, e.workingAfter(10*time.Second))

		second.stop()
		first.cutOff.Store(false)
		assert.Equal(t, []string{"first"}, e.workingAfter(time.Minute), "it campaigns again")
	})
}

func TestALeaderWhoseLeaseIsTakenStopsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e, elsewhere election
		e.join(t, "first", "10.0.0.1")
		elsewhere.join(t, "second", "10.0.0.2")
		elsewhere.mu.Lock()
		taken := elsewhere.lease
		elsewhere.mu.Unlock()
		e.mu.Lock()
		e.lease, e.conflict = taken, true
		e.mu.Unlock()
		assert.Empty(t, e.workingAfter(4*time.Second))
	})
}

func TestALeaderFailsItsLivenessProbeIfItIsDeadlockedButNotIfItIsCutOff(t *testing.T) {
	for deadlocked, status := range map[bool]int{false: http.StatusOK, true: http.StatusInternalServerError} {
		synctest.Test(t, func(t *testing.T) {
			var e election
			leader, probes := e.join(t, "first", "10.0.0.1"), http.NewServeMux()
			leader.HandleProbes(probes)
			leader.deadlocked.Store(deadlocked)
			defer leader.deadlocked.Store(false)
			leader.cutOff.Store(true)
			time.Sleep(10 * time.Minute)
			assert.HTTPStatusCode(t, probes.ServeHTTP, http.MethodGet, "/healthz", nil, status)
		})
	}
}

func TestMissingSettingsAreNamed(t *testing.T) {
	_, err := process.New("timer", role.Config{Kube: &rest.Config{}})
	for _, variable := range []string{"FISSION_INTERNAL_AUTH_SECRET", "POD_NAMESPACE", "POD_NAME)"} {
		assert.ErrorContains(t, err, variable)
	}
}
