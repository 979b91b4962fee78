package tenancy

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/workqueue"

	"github.com/fission-mt/fission-mt/internal/pace"
)

const (
	publishWorkers = 8
	// departureIdleFactor is how many times as long as a former tenant's write took a role waits before the next. All
	// roles clear their conditions at once, each write goes to every watcher of Namespaces, and no person waits for it.
	departureIdleFactor = 4
)

// publisher writes one component's conditions.
type publisher struct {
	*Manager
	status Status
	// tenants and departures, which is for former tenants, are apart so that a thousand of those hold up no tenant.
	tenants, departures *publishQueue
	// notes is for all tenants at once, when their [Status.Note] may have changed. It is apart for the same reason.
	notes *publishQueue
	// writing holds the names under way, since a namespace may be in several queues.
	writing sync.Map
	// written holds each write's result until the watch has caught up with it, so that it is not repeated.
	written sync.Map
}

// publishQueue holds the namespaces whose conditions may be out of date.
type publishQueue struct {
	workqueue.TypedRateLimitingInterface[string]
	slots pace.Semaphore
	// idleFactor keeps a slot after a write, for that multiple of the time that the write took.
	idleFactor time.Duration
}

func newPublishQueue(slots pace.Semaphore) *publishQueue {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[string](retryBackoff.Initial, retryBackoff.Max)
	return &publishQueue{TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueue(retries), slots: slots}
}

// PublishStatus keeps the component's conditions on the Namespaces in step with the records until ctx ends,
// and clears them from namespaces that are no tenants. Only a component's leader may run it.
func (m *Manager) PublishStatus(ctx context.Context, status Status) {
	select {
	case <-m.Known():
	case <-ctx.Done():
		return
	}
	p := &publisher{
		Manager:    m,
		status:     status,
		tenants:    newPublishQueue(m.scheduler.conditions),
		departures: newPublishQueue(m.scheduler.departures),
		notes:      newPublishQueue(m.scheduler.notes),
	}
	// People do wait for FissionReady, and its owner makes way for cold starts by holding its requests back.
	if !status.owns(ReadyCondition) {
		p.departures.idleFactor = departureIdleFactor
	}
	m.publisher.Store(p)
	defer m.publisher.CompareAndSwap(p, nil)

	var workers sync.WaitGroup
	defer workers.Wait()
	for _, queue := range []*publishQueue{p.tenants, p.departures, p.notes} {
		defer queue.ShutDown()
		for range publishWorkers {
			workers.Go(func() { p.work(ctx, queue) })
		}
	}
	for _, record := range m.Snapshot() {
		p.queue(record.Namespace)
	}
	p.queueStale(ctx)
	<-ctx.Done()
}

func (m *Manager) statusChanged(name string) {
	if p := m.publisher.Load(); p != nil {
		p.queue(name)
	}
}

func (m *Manager) noteChanged(name string) {
	if p := m.publisher.Load(); p != nil && p.status.Note != nil {
		p.notes.Add(name)
	}
}

func (p *publisher) queue(name string) {
	if p.source.wanted(name) == nil {
		p.departures.Add(name)
	} else {
		p.tenants.Add(name)
	}
}

// queueStale finds the conditions on namespaces that left while nobody was publishing.
func (p *publisher) queueStale(ctx context.Context) {
	check := func(namespace *corev1.Namespace) {
		switch {
		case p.status.upToDate(namespace.Status.Conditions, nil), namespace.DeletionTimestamp != nil:
		case p.cfg.RemovalStrategy != TrackOnly && !p.cfg.Wants(namespace):
			// The condition may be the only trace of a removal that is still to do, and goes when that is done.
			p.Sweep(namespace.Name)
		default:
			p.queue(namespace.Name)
		}
	}
	for _, labelled := range p.source.labelled.Cache().List() {
		check(labelled)
	}
	unlabelled := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return p.kube.CoreV1().Namespaces().List(ctx, options)
	})
	for range retryBackoff.Attempts(ctx) {
		// From the API server's cache, which spares it reading every tenant from etcd. Each find is read again.
		options := metav1.ListOptions{LabelSelector: ManagedLabel + "!=true", ResourceVersion: "0"}
		err := unlabelled.EachListItem(ctx, options, func(item runtime.Object) error {
			if namespace, ok := item.(*corev1.Namespace); ok {
				check(namespace)
			}
			return nil
		})
		if err == nil || ctx.Err() != nil {
			return
		}
		p.log.Error(err, "cannot look for stale conditions; retrying")
	}
}

func (p *publisher) work(ctx context.Context, from *publishQueue) {
	for {
		name, shutDown := from.Get()
		if shutDown {
			return
		}
		slot := from.slots.Acquire(ctx)
		began := time.Now()
		if _, inOtherQueue := p.writing.LoadOrStore(name, nil); inOtherQueue {
			from.AddRateLimited(name)
		} else {
			err := p.publish(p.scheduler.backgroundWork(ctx, slot), name)
			p.requeueIfFailed(ctx, from, name, err)
			p.writing.Delete(name)
		}
		time.AfterFunc(from.idleFactor*time.Since(began), slot.Release)
		from.Done(name)
	}
}

func (p *publisher) requeueIfFailed(ctx context.Context, from *publishQueue, name string, err error) {
	if err == nil || apierrors.IsNotFound(err) || ctx.Err() != nil {
		from.Forget(name)
		return
	}
	p.log.Error(err, "cannot publish the tenant's condition; retrying", "namespace", name)
	from.AddRateLimited(name)
}

// publish brings one namespace's conditions in step with its record.
func (p *publisher) publish(untimed context.Context, name string) error {
	ctx, cancel := pace.WithTimeout(untimed, callTimeout)
	defer cancel()
	defer p.watchdog.BeginAfter(ctx, "the write of the condition of "+name)()
	namespace, err := p.newest(ctx, name)
	if err != nil || namespace.DeletionTimestamp != nil {
		return err
	}

	var wanted []corev1.NamespaceCondition
	record, recorded := p.Get(name)
	recorded = recorded && record.UID == namespace.UID
	// A failed tenant whose parts have all recovered is about to turn active, and has no cause to tell.
	failedParts, _ := record.failure()
	switch {
	case recorded && record.Leaving && findCondition(namespace.Status.Conditions, p.status.ownType()) == nil:
		// A condition marks a namespace that was a tenant, so none is added to one that is not.
		return nil
	case recorded && record.Phase == PhaseDeregistering && !p.status.owns(ReadyCondition):
		// Only FissionReady tells of a removal under way, which saves each other role a write for each tenant.
		return nil
	case recorded && (record.Leaving || record.Phase == PhaseActive || record.Phase == PhaseFailed && failedParts != ""):
		wanted = p.status.conditions(record, namespace.Status.Conditions)
		p.status.addNote(wanted, namespace, record.Static)
	case recorded, p.source.cfg.Wants(namespace):
		// Still registering, or recovering. After a restart, what stands there is likely to be confirmed.
		return nil
	}
	if p.status.upToDate(namespace.Status.Conditions, wanted) {
		return nil
	}

	// The Event goes first: once the condition stands, the next leader would see no change to tell of.
	p.recordEvent(ctx, namespace, wanted)
	result, err := p.apply(untimed, namespace, wanted)
	if apierrors.IsForbidden(err) && p.source.wanted(name) == nil && p.source.cfg.Wants(namespace) {
		// The label went meanwhile, and its event has queued the namespace again.
		return nil
	}
	if err != nil {
		return err
	}
	if p.source.cfg.Wants(result) {
		p.written.Store(name, result)
		// The label may have gone meanwhile, and with it the event that would drop this entry.
		p.queue(name)
	}
	return nil
}

// newest returns the later of the cached Namespace and our own last write. One that is no tenant is read from the API server.
func (p *publisher) newest(ctx context.Context, name string) (*corev1.Namespace, error) {
	cached := p.source.wanted(name)
	stored, _ := p.written.Load(name)
	if written, ok := stored.(*corev1.Namespace); ok && cached != nil {
		if order, err := resourceversion.CompareResourceVersion(written.ResourceVersion, cached.ResourceVersion); err == nil && order > 0 {
			return written, nil
		}
	}
	p.written.Delete(name)
	if cached != nil {
		return cached, nil
	}
	return p.kube.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
}

// apply has a time limit of its own, so that an Event that hangs cannot keep the condition from being written.
func (p *publisher) apply(ctx context.Context, namespace *corev1.Namespace, wanted []corev1.NamespaceCondition) (*corev1.Namespace, error) {
	ctx, cancel := pace.WithTimeout(ctx, callTimeout)
	defer cancel()
	status := applycorev1.NamespaceStatus()
	for _, c := range wanted {
		since := metav1.Now()
		if old := findCondition(namespace.Status.Conditions, c.Type); old != nil && old.Status == c.Status {
			since = old.LastTransitionTime
		}
		status.WithConditions(applycorev1.NamespaceCondition().
			WithType(c.Type).WithStatus(c.Status).WithReason(c.Reason).WithMessage(c.Message).WithLastTransitionTime(since))
	}
	return p.kube.CoreV1().Namespaces().ApplyStatus(ctx,
		applycorev1.Namespace(namespace.Name).WithUID(namespace.UID).WithStatus(status),
		metav1.ApplyOptions{FieldManager: p.reporter(), Force: true})
}

func (p *publisher) reporter() string { return "fission-" + p.status.Component }
