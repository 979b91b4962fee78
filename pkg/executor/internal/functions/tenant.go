package functions

import (
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/prometheus/client_golang/prometheus"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/metering"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/sleep"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	workersPerKind = 4
	// requestTimeout bounds the calls to the API server of one step of a reconcile, or of one claim.
	requestTimeout = 30 * time.Second
)

// tenant is all that the executor knows of one namespace.
type tenant struct {
	*Executor
	handle    *tenancy.Tenant
	namespace string
	added     time.Time
	// The queues' names are UIDs, which the objects of a deleted owner still carry.
	functionQueue, environmentQueue *reconcile.Queue
	// surveyed is closed once the workloads that were there before this term have been counted.
	surveyed chan struct{}
	// startAllowance is apart from the reconcilers', so that no start waits behind the tenant's own edits.
	startAllowance process.RateLimiter
	memory         *metering.MemoryAccount
	coldStarts     prometheus.Counter

	packages            lazy[*fv1.Package]
	secrets, configMaps lazy[*metav1.PartialObjectMetadata]
	podWatch            lazy[*corev1.Pod]
	deploymentWatch     lazy[*appsv1.Deployment]
	serviceWatch        lazy[*corev1.Service]
	autoscalerWatch     lazy[*autoscalingv2.HorizontalPodAutoscaler]

	// mu guards the rest, with all that it points to. It is never held across a request.
	mu                sync.Mutex
	functions         map[types.UID]*function
	environments      map[types.UID]*environment
	environmentByName map[string]*environment
	pods              podIndex
	deployments       byOwner[*appsv1.Deployment]
	services          byOwner[*corev1.Service]
	autoscalers       byOwner[*autoscalingv2.HorizontalPodAutoscaler]
	found             census
	policy            podpolicy.Policy
	podLimit          objects.PodLimit
	sleep             sleep.Timer
	// listed is set once the Functions and Environments that were there before have been seen.
	listed bool
	// turns counts the cold starts under way, of which mostStarts are allowed, unless that is 0.
	turns, mostStarts int
	// waiting counts the demands that wait, and changed wakes them.
	waiting int
	changed chan struct{}
}

type function struct {
	*fv1.Function
	status statusWriter
	// lastActive is when a router last used or wanted a pod. rested is set once an idle Deployment was scaled down.
	lastActive time.Time
	rested     bool
	// lastCalled is like lastActive, but only routers set it.
	lastCalled time.Time
	// demands counts those that wait, and leaseDemands those among them that want a lease.
	demands, leaseDemands int
	// starts counts the pods on their way, by revision.
	starts     map[string]int
	failure    *failure
	faultyPods int
	// waking is set while the function's Deployment has a turn to come up from zero.
	waking bool
	// template is the revision of the pods that the function's Deployment should have.
	template string
	// invalid says why the function's Deployment cannot be written.
	invalid *problem
	// specChanges counts the calls of [function.forgetVerdict].
	specChanges int
}

type environment struct {
	*fv1.Environment
	// proven is the last hash and credentials that gave a working pod.
	hash, proven string
	// summary is what the environment's functions last heard of its pool.
	summary string
	status  statusWriter
	// invalid says why the pool cannot be written.
	invalid *problem
	// accepted is the last generation whose empty pool the API server would take. Only the reconciler uses it.
	accepted int64
	// verdict is the error of making the pool's pod.
	verdict error
	// starved counts, by function, the waiting demands that have no pod at all. They are served first.
	starved map[types.UID]int
}

func newTenant(e *Executor, handle *tenancy.Tenant) *tenant {
	t := &tenant{
		Executor:          e,
		handle:            handle,
		namespace:         handle.Name(),
		added:             time.Now(),
		surveyed:          make(chan struct{}),
		startAllowance:    e.NewAllowance(),
		memory:            e.Metrics.memory.Open(handle),
		coldStarts:        e.Metrics.tenantColdStarts.WithLabelValues(handle.Name()),
		functions:         map[types.UID]*function{},
		environments:      map[types.UID]*environment{},
		environmentByName: map[string]*environment{},
		pods:              newPodIndex(),
		sleep:             sleep.NewTimer(time.Now()),
		deployments:       byOwner[*appsv1.Deployment]{},
		services:          byOwner[*corev1.Service]{},
		autoscalers:       byOwner[*autoscalingv2.HorizontalPodAutoscaler]{},
	}
	t.readProfile()
	allowance := e.NewAllowance()
	t.functionQueue = reconcile.NewQueue(handle, "Function", workersPerKind, allowance.Limit(t.reconcileFunction))
	t.environmentQueue = reconcile.NewQueue(handle, "Environment", workersPerKind, allowance.Limit(t.reconcileEnvironment))
	handle.Defer(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.Metrics.tenantColdStarts.DeleteLabelValues(t.namespace)
		for _, f := range t.functions {
			t.Metrics.forget(f.Function)
		}
	})
	return t
}

// change runs edit under the lock, and then wakes the waiting demands.
func (t *tenant) change(edit func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	edit()
	t.wake()
}

// wake needs the lock.
func (t *tenant) wake() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

// nextChange returns a channel that the next [tenant.change] closes. It needs the lock.
func (t *tenant) nextChange() <-chan struct{} {
	if t.changed == nil {
		t.changed = make(chan struct{})
	}
	return t.changed
}

// locked runs look under the lock, which a panic must not leave held.
func (t *tenant) locked(look func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	look()
}

func (t *tenant) reconcileAll() { t.change(t.queueAll) }

// queueAll needs the lock.
func (t *tenant) queueAll() {
	for uid := range t.environments {
		t.environmentQueue.Add(string(uid))
	}
	t.reconcileFunctions(func(*function) bool { return true })
}

// reconcileFunctions needs the lock.
func (t *tenant) reconcileFunctions(concerned func(*function) bool) {
	for uid, f := range t.functions {
		if concerned(f) {
			t.functionQueue.Add(string(uid))
		}
	}
}

func (t *tenant) noteActivity(report executorapi.FunctionActivity) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if f := t.functions[report.Function.UID]; f != nil {
		t.markActive(f, now)
	}
	for _, uid := range report.Pods {
		if p := t.pods.byUID[uid]; p != nil {
			p.lastUsed = now
		}
	}
}

// markActive needs the lock.
func (t *tenant) markActive(f *function, now time.Time) {
	f.lastActive, f.lastCalled = now, now
	t.use()
	if f.rested {
		f.rested = false
		t.functionQueue.Add(string(f.UID))
	}
}
