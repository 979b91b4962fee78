// Package subscription serves one tenant's KubernetesWatchTriggers and keeps their conditions.
//
// The tenant's checkpoint says what each function has been sent, so a new leader sends only what has changed since.
// It is written behind the calls: a leader that is killed makes the next repeat its last events, and lose none.
package subscription

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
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
	waitingEvents = 10_000
	// saveDelay is how far the checkpoint may lag behind the calls.
	saveDelay = 10 * time.Second
	// checkpointCondition is on a trigger only once the checkpoint has failed.
	checkpointCondition = "Checkpointed"
)

// Subscriber returns the kubewatcher's part of each tenant.
func Subscriber(p *process.Process, caller *delivery.Caller) tenancy.NamespaceSubscriber {
	kinds, client := watchableKinds(p.Kube), p.Fission.CoreV1().KubernetesWatchTriggers
	return triggerrole.Subscriber("watches", func(ctx context.Context, tenant *tenancy.Tenant) (resync func(), err error) {
		w := &watcher{
			tenant:        tenant,
			kinds:         kinds,
			dispatcher:    caller.For(tenant),
			reporter:      triggerrole.NewReporter[*fv1.KubernetesWatchTrigger](client(tenant.Name())),
			allowance:     p.NewRateLimiter(),
			roster:        objectlimit.New(0, 0),
			feeds:         map[string]*feed{},
			subscriptions: map[string]*subscription{},
		}
		w.queue = reconcile.NewQueue(tenant, "KubernetesWatchTrigger", 1, w.reconcile)
		w.keeper = checkpoint.New(tenant, p.Kube, role.Kubewatcher, checkpoint.Hooks[record]{
			Restore: w.restore, Snapshot: w.snapshot, CheckSize: record.checkSize, ErrChanged: w.queueAll, Settle: w.dispatcher.Wait,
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
			if w.wantedLimit.Swap(limit) != limit {
				w.queueAll()
			}
		}
		resync()
		// All at once, or a trigger past the limit could get calls before the older ones are known.
		for _, trigger := range w.triggers.List() {
			w.enrol(trigger.Name, trigger)
		}
		w.keeper.Start()
		w.queue.Start()
		return resync, nil
	})
}

// watcher is one tenant's triggers.
type watcher struct {
	tenant      *tenancy.Tenant
	kinds       []kind
	dispatcher  *delivery.Dispatcher
	keeper      *checkpoint.Keeper[record]
	allowance   process.RateLimiter
	triggers    *tenancy.Cache[*fv1.KubernetesWatchTrigger]
	queue       *reconcile.Queue
	wantedLimit atomic.Int64

	// Only the queue's one worker touches these.
	reporter      *triggerrole.Reporter[*fv1.KubernetesWatchTrigger]
	limit         int
	roster        *objectlimit.Limit
	feeds         map[string]*feed
	subscriptions map[string]*subscription

	// mu also guards the feeds and the subscriptions, and is taken before the lock of their outboxes.
	mu sync.Mutex
	// histories are by the triggers' UIDs. The map is nil until the checkpoint has been read.
	histories map[types.UID]*history
}

func (w *watcher) reconcile(ctx context.Context, name string) (time.Duration, error) {
	// Last, so that an edit does not make the watch start again.
	defer w.closeUnusedFeeds()
	trigger := w.triggers.Get(name)
	w.enrol(name, trigger)
	if trigger == nil || trigger.DeletionTimestamp != nil {
		w.unsubscribe(name)
		w.reporter.Forget(name)
		return 0, nil
	}
	if !w.roster.Has(name) {
		w.unsubscribe(name)
		return w.report(ctx, trigger, objectlimit.ReasonExceeded,
			fmt.Sprintf("a namespace may have %d KubernetesWatchTriggers, which is the profile's limit watches", w.limit))
	}
	wanted, err := w.check(trigger.Spec)
	if err != nil {
		w.unsubscribe(name)
		return w.report(ctx, trigger, triggerrole.ReasonInvalidSpec, err.Error())
	}
	if !w.restored() {
		// The keeper queues all triggers again, whether it succeeds or goes on failing.
		if err := w.keeper.Err(); err != nil {
			return w.report(ctx, trigger, checkpoint.ReasonFailed, "the kubewatcher "+err.Error())
		}
		w.keeper.Save()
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

// enrol brings the roster up to date with the limit and with one trigger, which is nil if it is gone.
func (w *watcher) enrol(name string, trigger *fv1.KubernetesWatchTrigger) {
	var moved []string
	if limit := int(w.wantedLimit.Load()); limit != w.limit {
		w.limit = limit
		moved = w.roster.Resize(limit, 0)
	}
	if trigger == nil || trigger.DeletionTimestamp != nil {
		moved = append(moved, w.roster.Remove(name)...)
	} else {
		moved = append(moved, w.roster.Set(name, trigger.CreationTimestamp.Time, 0)...)
	}
	for _, other := range moved {
		w.queue.Add(other)
	}
}

// subscribe makes sure that this generation of the trigger gets events.
func (w *watcher) subscribe(ctx context.Context, trigger *fv1.KubernetesWatchTrigger, wanted wish) error {
	name := trigger.Name
	s := w.subscriptions[name]
	if s != nil && s.uid == trigger.UID && s.feed.kind.name == wanted.kind.name {
		if s.generation != trigger.Generation {
			s.follow(trigger.Generation, wanted)
		}
		return nil
	}

	w.unsubscribe(name)
	if w.feeds[wanted.kind.name] == nil {
		opened, err := openFeed(ctx, w.tenant, wanted.kind, &w.mu)
		if err != nil {
			return err
		}
		w.feeds[wanted.kind.name] = opened
	}
	s = &subscription{
		uid:        trigger.UID,
		feed:       w.feeds[wanted.kind.name],
		outbox:     w.dispatcher.NewOutbox(name, wanted.route, waitingEvents, func() { w.queue.AddAfter(name, triggerrole.ReportDelay) }),
		history:    w.historyOf(trigger.UID, wanted.kind.name),
		progressed: func() { w.keeper.SaveWithin(saveDelay) },
	}
	w.subscriptions[name] = s
	s.follow(trigger.Generation, wanted)
	return nil
}

// unsubscribe keeps the history of a trigger that still exists, for when it is in force again.
func (w *watcher) unsubscribe(name string) {
	if s := w.subscriptions[name]; s != nil {
		s.close()
		delete(w.subscriptions, name)
		w.keeper.SaveWithin(saveDelay)
	}
}

func (w *watcher) closeUnusedFeeds() {
	for name, f := range w.feeds {
		if f.unused() {
			f.stop()
			delete(w.feeds, name)
		}
	}
}

func (w *watcher) report(ctx context.Context, trigger *fv1.KubernetesWatchTrigger, reason, message string) (time.Duration, error) {
	s, current := w.subscriptions[trigger.Name], trigger.Status.Conditions
	wanted := []metav1.Condition{status.Condition(fv1.KubernetesWatchTriggerConditionSubscribed, s != nil, reason, message)}
	ready := status.Condition(fv1.KubernetesWatchTriggerConditionReady, s != nil, reason, message)
	if s == nil {
		wanted = append(wanted, ready)
	} else {
		wanted = append(wanted, s.outbox.Conditions(ready, current)...)
	}
	if err := w.keeper.Err(); err != nil {
		wanted = append(wanted, status.Condition(checkpointCondition, false, checkpoint.ReasonFailed,
			"the next leader may repeat events and miss deletions, since the kubewatcher "+err.Error()))
	} else if meta.FindStatusCondition(current, checkpointCondition) != nil {
		wanted = append(wanted, status.Condition(checkpointCondition, true, "CheckpointWritten", "the next leader goes on from here"))
	}
	return w.reporter.Report(w.allowance.Context(ctx), trigger, current, wanted)
}

func (w *watcher) restored() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.histories != nil
}

// restore ignores all but the first reading. After it, this replica knows best what the functions have been sent.
func (w *watcher) restore(stored record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.histories != nil {
		return
	}
	w.histories = map[types.UID]*history{}
	// Triggers past the limit get no history. The watcher's own roster belongs to the queue's worker.
	triggers, inForce := w.triggers.List(), objectlimit.New(int(w.wantedLimit.Load()), 0)
	for _, trigger := range triggers {
		if trigger.DeletionTimestamp == nil {
			inForce.Set(trigger.Name, trigger.CreationTimestamp.Time, 0)
		}
	}
	for _, trigger := range triggers {
		if !inForce.Has(trigger.Name) {
			continue
		}
		if h := stored.unpack(trigger.UID); h != nil {
			w.histories[trigger.UID] = h
		}
	}
	w.queueAll()
}

// historyOf begins a new history if the trigger has none for that kind.
func (w *watcher) historyOf(uid types.UID, kind string) *history {
	w.mu.Lock()
	defer w.mu.Unlock()
	if h := w.histories[uid]; h == nil || h.kind != kind {
		w.histories[uid] = &history{kind: kind, sent: map[string]version{}}
	}
	return w.histories[uid]
}

// snapshot also forgets the triggers that are gone.
func (w *watcher) snapshot() record {
	w.mu.Lock()
	defer w.mu.Unlock()
	exists := map[types.UID]bool{}
	for _, trigger := range w.triggers.List() {
		exists[trigger.UID] = true
	}
	maps.DeleteFunc(w.histories, func(uid types.UID, _ *history) bool { return !exists[uid] })
	return pack(w.histories)
}
