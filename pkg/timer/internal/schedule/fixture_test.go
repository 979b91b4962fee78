package schedule

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned/fake"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	kubefake "k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
	"github.com/fission-mt/fission-mt/pkg/internal/triggerrole/triggertest"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// fault is what becomes of the requests for the checkpoint.
type fault int

const (
	noFault fault = iota
	dropRequest
	// dropAnswer hits only writes.
	dropAnswer
)

// fixture is a tenant on a fake clock, and a stand-in for the router. It knows every function but "missing",
// and "slow" takes 35 seconds.
type fixture struct {
	t          *testing.T
	kube       *kubefake.Clientset
	fission    *fake.Clientset
	began      time.Time
	routerAway atomic.Bool
	status     atomic.Int32

	mu sync.Mutex
	// calls are like "function@10s", and ticks name each call's trigger and tick.
	calls, ticks []string
	fault        fault
	lease        *coordinationv1.Lease
	writes       int
}

func newFixture(t *testing.T) *fixture {
	s := &fixture{t: t, kube: &kubefake.Clientset{}, fission: fake.NewSimpleClientset(), began: time.Now()}
	s.status.Store(http.StatusOK)
	tenanttest.CopyEvents(s.fission)
	s.kube.AddReactor("*", "leases", func(action k8stesting.Action) (bool, runtime.Object, error) {
		lease, err := s.serveLease(action)
		return true, lease, err
	})
	return s
}

// serveLease refuses a write from an outdated reading, which the fake client would not.
func (s *fixture) serveLease(action k8stesting.Action) (*coordinationv1.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	write, isWrite := action.(k8stesting.UpdateAction)
	switch {
	case s.fault == dropRequest:
		return nil, errors.New("the request was lost")
	case s.lease == nil && action.GetVerb() != "create":
		return nil, apierrors.NewNotFound(action.GetResource().GroupResource(), "checkpoint")
	case !isWrite:
		return s.lease.DeepCopy(), nil
	}
	lease := write.GetObject().(*coordinationv1.Lease).DeepCopy()
	if s.lease != nil && lease.ResourceVersion != s.lease.ResourceVersion {
		return nil, apierrors.NewConflict(action.GetResource().GroupResource(), lease.Name, errors.New("it has changed"))
	}
	s.writes++
	lease.ResourceVersion = strconv.Itoa(s.writes)
	s.lease = lease
	if s.fault == dropAnswer {
		return nil, errors.New("the answer was lost")
	}
	return lease.DeepCopy(), nil
}

// swapLease replaces the checkpoint behind the timer's back.
func (s *fixture) swapLease(lease *coordinationv1.Lease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lease = lease
}

func (s *fixture) failLeases(f fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = f
}

func (s *fixture) startTimer() (stop func()) {
	return triggertest.Start(s.t, role.Timer, Subscriber, s.kube, s.fission, s)
}

// end stops a timer. One that is killed makes no last write. Faults end with it.
func (s *fixture) end(stop func(), killed bool) {
	if killed {
		s.failLeases(dropRequest)
	}
	stop()
	s.failLeases(noFault)
}

func (s *fixture) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.routerAway.Load() {
		return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	}
	target, _, _ := invoke.Parse(r.URL.Path)
	if target.Function == "missing" {
		return &http.Response{StatusCode: http.StatusNotFound, Header: http.Header{"X-Fission-Component": {"router"}}, Body: http.NoBody}, nil
	}
	s.mu.Lock()
	s.calls = append(s.calls, fmt.Sprint(target.Function, "@", time.Since(s.began)))
	s.ticks = append(s.ticks, r.Header.Get(nameHeader)+" "+r.Header.Get(tickHeader))
	s.mu.Unlock()
	if target.Function == "slow" {
		select {
		case <-time.After(35 * time.Second):
		case <-r.Context().Done():
		}
	}
	return &http.Response{StatusCode: int(s.status.Load()), Body: http.NoBody}, nil
}

func (s *fixture) callsAfter(wait time.Duration) []string {
	time.Sleep(wait)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *fixture) apply(name, cron, function string) {
	triggers := s.fission.CoreV1().TimeTriggers(tenanttest.Name)
	trigger, err := triggers.Get(s.t.Context(), name, metav1.GetOptions{})
	spec := fv1.TimeTriggerSpec{Cron: cron, FunctionReference: fv1.FunctionReference{Name: function}}
	if err == nil {
		trigger.Spec, trigger.Generation = spec, trigger.Generation+1
		_, err = triggers.Update(s.t.Context(), trigger, metav1.UpdateOptions{})
	} else {
		object := metav1.ObjectMeta{Name: name, UID: uuid.NewUUID(), Generation: 1, CreationTimestamp: metav1.Now()}
		_, err = triggers.Create(s.t.Context(), &fv1.TimeTrigger{ObjectMeta: object, Spec: spec}, metav1.CreateOptions{})
	}
	require.NoError(s.t, err)
	synctest.Wait()
}

func (s *fixture) get(name string) *fv1.TimeTrigger {
	trigger, err := s.fission.CoreV1().TimeTriggers(tenanttest.Name).Get(s.t.Context(), name, metav1.GetOptions{})
	require.NoError(s.t, err)
	return trigger
}

// condition returns the zero value for one that the trigger lacks.
func (s *fixture) condition(name, conditionType string) metav1.Condition {
	if found := meta.FindStatusCondition(s.get(name).Status.Conditions, conditionType); found != nil {
		return *found
	}
	return metav1.Condition{}
}

func (s *fixture) ready(name string) metav1.Condition {
	return s.condition(name, fv1.TimeTriggerConditionReady)
}
