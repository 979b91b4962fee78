package subscription

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/checkpoint"
	"github.com/fission-mt/fission-mt/pkg/internal/delivery"
	"github.com/fission-mt/fission-mt/pkg/internal/objectlimit"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/internal/triggerrole"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	maxWaitingEvents = 10_000
	// saveDelay is how far the checkpoint may lag behind the calls.
	saveDelay = 10 * time.Second
	// checkpointCondition is on a trigger only once the checkpoint has failed.
	checkpointCondition = "Checkpointed"
)

// Subscriber returns the kubewatcher's part of each tenant.
func Subscriber(p *process.Process, caller *delivery.Caller) tenancy.NamespaceSubscriber {
	return newSubscriber(p, caller, maxWaitingEvents)
}

func newSubscriber(p *process.Process, caller *delivery.Caller, outboxCapacity int) tenancy.NamespaceSubscriber {
	kinds := watchableKinds(p.Kube)
	client := p.Fission.CoreV1().KubernetesWatchTriggers
	remove := func(ctx context.Context, tenant *tenancy.Tenant) error {
		return status.MarkSuspended(ctx, tenant, client(tenant.Name()))
	}
	return triggerrole.Subscriber("watches", remove, func(ctx context.Context, tenant *tenancy.Tenant) (resync func(), err error) {
		w := &watcher{
			tenant:         tenant,
			outboxCapacity: outboxCapacity,
			kinds:          kinds,
			dispatcher:     caller.For(tenant),
			reporter:       triggerrole.NewReporter[*fv1.KubernetesWatchTrigger](client(tenant.Name())),
			rateLimiter:    p.NewRateLimiter(),
			inForce:        objectlimit.New(0, 0),
			watches:        map[string]*sharedWatch{},
			subscriptions:  map[string]*subscription{},
		}
		w.queue = reconcile.NewQueue(tenant, "KubernetesWatchTrigger", 1, w.reconcile)
		w.writer = checkpoint.New(tenant, p.Kube, role.Kubewatcher, checkpoint.Hooks[record]{
			Restore: w.restore, Snapshot: w.snapshot, CheckSize: record.checkSize, ErrChanged: w.queueAll, Drain: w.dispatcher.Wait,
		})
		w.triggers, err = tenancy.Watch(ctx, tenant, tenancy.Kind[*fv1.KubernetesWatchTrigger]{
			Resource: "kuberneteswatchtriggers",
			Client:   tenancy.ClientFor(client),
		}, func(before, after *fv1.KubernetesWatchTrigger) { w.queue.Add(cmp.Or(after, before).Name) })
		if err != nil {
			return nil, err
		}
		resync = func() {
			limit := int64(triggerrole.Limit(tenant, p.Profiles.Of(tenant).Watches))
			if before := w.wantedLimit.Swap(limit); before != limit {
				w.queueAll()
			}
		}
		resync()
		// The limit learns of all triggers first. Otherwise one past it could get calls before the older ones are known.
		for _, trigger := range w.triggers.List() {
			w.updateLimit(trigger.Name, trigger)
		}
		w.writer.Start()
		w.queue.Start()
		return resync, nil
	})
}

// watcher serves one tenant's triggers.
type watcher struct {
	tenant         *tenancy.Tenant
	kinds          []kind
	outboxCapacity int
	dispatcher     *delivery.Dispatcher
	writer         *checkpoint.Writer[record]
	rateLimiter    process.RateLimiter
	triggers       *tenancy.Cache[*fv1.KubernetesWatchTrigger]
	queue          *reconcile.Queue
	wantedLimit    atomic.Int64

	// Only the queue's one worker touches these.
	reporter      *triggerrole.Reporter[*fv1.KubernetesWatchTrigger]
	limit         int
	inForce       *objectlimit.Limit
	watches       map[string]*sharedWatch
	subscriptions map[string]*subscription

	// mu also guards the contents of the shared watches, the subscriptions and the histories.
	mu sync.Mutex
	// histories are by the triggers' UIDs. The map is nil until the checkpoint has been read.
	histories map[types.UID]*history
}

// reconcile gives the trigger a subscription or takes it away, and writes its conditions.
func (w *watcher) reconcile(ctx context.Context, name string) (time.Duration, error) {
	// This comes last, so that an edit does not make the watch start again.
	defer w.stopUnusedWatches()
	trigger := w.triggers.Get(name)
	w.updateLimit(name, trigger)
	if trigger == nil || trigger.DeletionTimestamp != nil {
		w.unsubscribe(name)
		w.reporter.Forget(name)
		return 0, nil
	}
	if !w.inForce.Has(name) {
		w.unsubscribe(name)
		return w.report(ctx, trigger, objectlimit.ReasonExceeded,
			fmt.Sprintf("a namespace may have %d KubernetesWatchTriggers, which is the profile's limit watches", w.limit))
	}
	wanted, err := w.parseSpec(trigger.Spec)
	if err != nil {
		w.unsubscribe(name)
		return w.report(ctx, trigger, triggerrole.ReasonInvalidSpec, err.Error())
	}
	if !w.restored() {
		// The writer queues all triggers again, whether it succeeds or goes on failing.
		if err := w.writer.Err(); err != nil {
			return w.report(ctx, trigger, checkpoint.ReasonFailed, "the kubewatcher "+err.Error())
		}
		w.writer.Save()
		return 0, nil
	}
	if err := w.subscribe(ctx, trigger, wanted); err != nil {
		_, reportErr := w.report(ctx, trigger, fv1.KubernetesWatchTriggerReasonStartFailed, err.Error())
		return 0, errors.Join(err, reportErr)
	}
	return w.report(ctx, trigger, fv1.KubernetesWatchTriggerReasonSubscribed, "watching each "+wanted.kind.name+" that matches")
}

func (w *watcher) queueAll() {
	for _, trigger := range w.triggers.List() {
		w.queue.Add(trigger.Name)
	}
}

// updateLimit brings inForce up to date with the profile's limit and with one trigger, which is nil if it is gone.
func (w *watcher) updateLimit(name string, trigger *fv1.KubernetesWatchTrigger) {
	var changed []string
	if limit := int(w.wantedLimit.Load()); limit != w.limit {
		w.limit = limit
		changed = w.inForce.Resize(limit, 0)
	}
	if trigger == nil || trigger.DeletionTimestamp != nil {
		changed = append(changed, w.inForce.Remove(name)...)
	} else {
		changed = append(changed, w.inForce.Set(name, trigger.CreationTimestamp.Time, 0)...)
	}
	for _, other := range changed {
		w.queue.Add(other)
	}
}

// subscribe makes sure that this generation of the trigger gets events.
func (w *watcher) subscribe(ctx context.Context, trigger *fv1.KubernetesWatchTrigger, wanted parsedSpec) error {
	name := trigger.Name
	s := w.subscriptions[name]
	if s != nil && s.uid == trigger.UID && s.source.kind.name == wanted.kind.name {
		if s.generation != trigger.Generation {
			s.applySpec(trigger.Generation, wanted)
		}
		return nil
	}

	w.unsubscribe(name)
	if w.watches[wanted.kind.name] == nil {
		started, err := startSharedWatch(ctx, w.tenant, wanted.kind, &w.mu)
		if err != nil {
			return err
		}
		w.watches[wanted.kind.name] = started
	}
	s = &subscription{
		uid:            trigger.UID,
		source:         w.watches[wanted.kind.name],
		outbox:         w.dispatcher.NewOutbox(name, wanted.route, w.outboxCapacity, func() { w.queue.AddAfter(name, triggerrole.ReportDelay) }),
		history:        w.historyOf(trigger.UID, wanted.kind.name),
		historyChanged: func() { w.writer.SaveWithin(saveDelay) },
	}
	w.subscriptions[name] = s
	s.applySpec(trigger.Generation, wanted)
	return nil
}

// unsubscribe ends the trigger's subscription. Its history stays while it exists, for when it is in force again.
func (w *watcher) unsubscribe(name string) {
	if s := w.subscriptions[name]; s != nil {
		s.close()
		delete(w.subscriptions, name)
		w.writer.SaveWithin(saveDelay)
	}
}

func (w *watcher) stopUnusedWatches() {
	for name, watch := range w.watches {
		if watch.unused() {
			watch.stop()
			delete(w.watches, name)
		}
	}
}

// report writes the trigger's conditions. The reason and the message say why it has a subscription, or has none.
func (w *watcher) report(ctx context.Context, trigger *fv1.KubernetesWatchTrigger, reason, message string) (time.Duration, error) {
	s := w.subscriptions[trigger.Name]
	current := trigger.Status.Conditions
	wanted := []metav1.Condition{status.Condition(fv1.KubernetesWatchTriggerConditionSubscribed, s != nil, reason, message)}
	ready := status.Condition(fv1.KubernetesWatchTriggerConditionReady, s != nil, reason, message)
	if s == nil {
		wanted = append(wanted, ready)
	} else {
		wanted = append(wanted, s.outbox.Conditions(ready, current)...)
	}
	if err := w.writer.Err(); err != nil {
		wanted = append(wanted, status.Condition(checkpointCondition, false, checkpoint.ReasonFailed,
			"the next leader may repeat events and miss deletions, since the kubewatcher "+err.Error()))
	} else if meta.FindStatusCondition(current, checkpointCondition) != nil {
		wanted = append(wanted, status.Condition(checkpointCondition, true, "CheckpointWritten", "the next leader goes on from here"))
	}
	return w.reporter.Report(w.rateLimiter.Context(ctx), trigger, current, wanted)
}
