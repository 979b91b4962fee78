package subscription

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned/fake"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	kubefake "k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"

	"github.com/fission-mt/fission-mt/pkg/internal/delivery"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
	"github.com/fission-mt/fission-mt/pkg/internal/triggerrole/triggertest"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// outboxCapacity is small, so that few objects are more than an outbox holds.
const outboxCapacity = 1000

// fixture is a tenant with one trigger for pods, on a fake clock, and a stand-in for the router.
type fixture struct {
	t                      *testing.T
	kube                   *kubefake.Clientset
	fission                *fake.Clientset
	routerAway, leasesAway atomic.Bool
	version                int

	mu sync.Mutex
	// calls are like "f ADDED name", and known holds the version of each pod that the calls add up to.
	calls []string
	known map[string]version
}

func newFixture(t *testing.T) *fixture {
	trigger := &fv1.KubernetesWatchTrigger{
		ObjectMeta: metav1.ObjectMeta{Namespace: tenanttest.Name, Name: "t", UID: uuid.NewUUID(), Generation: 1},
		Spec:       fv1.KubernetesWatchTriggerSpec{Type: "pod", FunctionReference: fv1.FunctionReference{Name: "f"}},
	}
	s := &fixture{t: t, kube: kubefake.NewSimpleClientset(), fission: fake.NewSimpleClientset(trigger), known: map[string]version{}}
	tenanttest.CopyEvents(s.fission)
	s.kube.PrependReactor("*", "leases", func(k8stesting.Action) (bool, runtime.Object, error) {
		return s.leasesAway.Load(), nil, errors.New("the request was lost")
	})
	return s
}

func (s *fixture) start() (stop func()) {
	subscriber := func(p *process.Process, caller *delivery.Caller) tenancy.NamespaceSubscriber {
		return newSubscriber(p, caller, outboxCapacity)
	}
	return triggertest.Start(s.t, role.Kubewatcher, subscriber, s.kube, s.fission, s)
}

func (s *fixture) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.routerAway.Load() {
		return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	}
	var pod metav1.PartialObjectMetadata
	err := json.NewDecoder(r.Body).Decode(&pod)
	target, _, _ := invoke.Parse(r.URL.Path)
	eventType := r.Header.Get("X-Kubernetes-Event-Type")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, target.Function+" "+eventType+" "+pod.Name)
	s.known[pod.Name] = version{UID: pod.UID, ResourceVersion: pod.ResourceVersion}
	if eventType == "DELETED" {
		delete(s.known, pod.Name)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
}

// newCalls returns the calls since it was last asked, a minute from now.
func (s *fixture) newCalls() []string {
	time.Sleep(time.Minute)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.calls
	s.calls = nil
	return calls
}

// write creates or changes a pod, which then takes up about that many bytes.
func (s *fixture) write(name string, size int) {
	pods := s.kube.CoreV1().Pods(tenanttest.Name)
	s.version++
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Name: name, UID: uuid.NewUUID(), ResourceVersion: strconv.Itoa(s.version), Labels: map[string]string{"name": name},
		Annotations: map[string]string{"filler": strings.Repeat("x", size)},
	}}
	old, err := pods.Get(s.t.Context(), name, metav1.GetOptions{})
	if err == nil {
		pod.UID = old.UID
		_, err = pods.Update(s.t.Context(), pod, metav1.UpdateOptions{})
	} else {
		_, err = pods.Create(s.t.Context(), pod, metav1.CreateOptions{})
	}
	require.NoError(s.t, err)
	synctest.Wait()
}

func (s *fixture) remove(name string) {
	_ = s.kube.CoreV1().Pods(tenanttest.Name).Delete(s.t.Context(), name, metav1.DeleteOptions{})
	synctest.Wait()
}

func (s *fixture) trigger() *fv1.KubernetesWatchTrigger {
	trigger, err := s.fission.CoreV1().KubernetesWatchTriggers(tenanttest.Name).Get(s.t.Context(), "t", metav1.GetOptions{})
	require.NoError(s.t, err)
	return trigger
}

func (s *fixture) edit(change func(*fv1.KubernetesWatchTriggerSpec)) {
	trigger := s.trigger()
	trigger.Generation++
	change(&trigger.Spec)
	_, err := s.fission.CoreV1().KubernetesWatchTriggers(tenanttest.Name).Update(s.t.Context(), trigger, metav1.UpdateOptions{})
	require.NoError(s.t, err)
	synctest.Wait()
}

func (s *fixture) reason(conditionType string) string {
	if found := meta.FindStatusCondition(s.trigger().Status.Conditions, conditionType); found != nil {
		return found.Reason
	}
	return ""
}

func TestAFullOutboxMergesChangesAndLosesNoDeletion(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		s.start()
		s.write("old", 0)
		s.newCalls()
		s.routerAway.Store(true)
		s.write("busy", 0)
		s.write("busy", 16<<20)
		s.write("busy", 0)
		s.remove("old")
		s.write("young", 0)
		time.Sleep(3 * time.Hour)

		s.routerAway.Store(false)
		assert.Equal(t, []string{"f ADDED busy", "f DELETED old", "f MODIFIED busy", "f ADDED young"}, s.newCalls())
		assert.Equal(t, []string{"Subscribed", "CallsDropped"}, []string{s.reason("Ready"), s.reason("Skipped")})
	})
}

func TestAnEditKeepsTheCallsThatWaitAndThenSendsAllObjects(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		stop := s.start()
		for _, name := range []string{"a", "b", "c"} {
			s.write(name, 0)
		}
		s.newCalls()
		s.routerAway.Store(true)
		s.remove("a")
		s.edit(func(spec *fv1.KubernetesWatchTriggerSpec) { spec.FunctionReference.Name = "g" })
		s.routerAway.Store(false)
		assert.Equal(t, []string{"g DELETED a", "g ADDED b", "g ADDED c"}, s.newCalls())

		stop()
		s.edit(func(spec *fv1.KubernetesWatchTriggerSpec) { spec.LabelSelector = map[string]string{"name": "b"} })
		s.start()
		assert.Equal(t, []string{"g ADDED b"}, s.newCalls(), "c still exists")
	})
}

func TestTheFunctionEndsUpKnowingWhatExists(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			s, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
			stop := s.start()
			change := func() {
				if name := fmt.Sprint("p", random.IntN(6)); random.IntN(3) == 0 {
					s.remove(name)
				} else {
					s.write(name, 0)
				}
			}
			for range 100 {
				change()
				switch random.IntN(8) {
				case 0:
					stop()
					change()
					change()
					stop = s.start()
				case 1:
					s.routerAway.Store(random.IntN(2) == 0)
				}
				time.Sleep(time.Duration(random.Int64N(int64(5 * time.Second))))
			}
			s.routerAway.Store(false)
			s.newCalls()

			pods, err := s.kube.CoreV1().Pods(tenanttest.Name).List(t.Context(), metav1.ListOptions{})
			require.NoError(t, err)
			exist := map[string]version{}
			for i := range pods.Items {
				exist[pods.Items[i].Name] = versionOf(&pods.Items[i])
			}
			assert.Equal(t, exist, s.known, seed)
		})
	}
}

func TestAKilledLeadersLastEventsAreRepeated(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		stop := s.start()
		s.write("early", 0)
		s.newCalls()
		s.write("late", 0)
		s.leasesAway.Store(true)
		stop()

		s.start()
		assert.Equal(t, []string{"f ADDED late"}, s.newCalls())
		assert.Equal(t, "CheckpointFailed", s.reason("Subscribed"))
		s.leasesAway.Store(false)
		assert.Equal(t, []string{"f ADDED late"}, s.newCalls())
		assert.Equal(t, "Subscribed", s.reason("Subscribed"))
	})
}

func TestTooManyObjectsForTheCheckpointAreStillSentAndShown(t *testing.T) {
	t.Parallel()
	// The checkpoint holds 4,000 pods with ordinary names. With the longest names, far fewer are too many.
	for _, row := range []struct {
		count, nameLength int
		want              string
	}{{4000, 10, ""}, {1500, 230, "CheckpointFailed"}} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture(t)
			for i := range row.count {
				name := fmt.Sprintf("a-deployment-%s-%s", utilrand.String(row.nameLength), utilrand.String(5))
				object := metav1.ObjectMeta{Namespace: tenanttest.Name, Name: name, UID: uuid.NewUUID(), ResourceVersion: strconv.Itoa(1e8 + 977*i)}
				require.NoError(t, s.kube.Tracker().Add(&corev1.Pod{ObjectMeta: object}))
			}
			s.start()
			calls := s.newCalls()
			assert.Equal(t, []int{row.count, row.count}, []int{len(calls), len(slices.Compact(calls))})
			assert.Equal(t, []string{"Subscribed", "", row.want}, []string{s.reason("Ready"), s.reason("Skipped"), s.reason("Checkpointed")})
		})
	}
}

func TestACheckpointThatUnpacksToTooMuchIsBegunAnew(t *testing.T) {
	t.Parallel()
	const objects = 80
	for triggers, deletions := range map[int]int{400_000 / objects: objects, 400_000/objects + 1: 0} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture(t)
			all := recordedTrigger{Kind: "Pod", Generation: 1, Sent: bytes.Repeat([]byte{0xff}, objects/8)}
			stored := record{Triggers: map[types.UID]recordedTrigger{s.trigger().UID: all}}
			for i := range triggers - 1 {
				stored.Triggers[types.UID(strconv.Itoa(i))] = all
			}
			for i := range objects {
				stored.Objects = append(stored.Objects, recordedObject{strconv.Itoa(i), version{UID: "gone"}})
			}
			var packed bytes.Buffer
			packer := gzip.NewWriter(&packed)
			require.NoError(t, json.NewEncoder(packer).Encode(stored))
			require.NoError(t, packer.Close())
			require.NoError(t, s.kube.Tracker().Add(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
				Namespace: tenanttest.Name, Name: "fission-mt-kubewatcher-checkpoint",
				Annotations: map[string]string{"fission.io/checkpoint": base64.StdEncoding.EncodeToString(packed.Bytes())},
			}}))

			s.start()
			assert.Len(t, s.newCalls(), deletions)
			assert.Equal(t, "Subscribed", s.reason("Ready"))
		})
	}
}
