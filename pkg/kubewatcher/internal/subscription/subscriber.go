// Package subscription serves one tenant's KubernetesWatchTriggers and keeps their conditions.
package subscription

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/roster"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	waitingEvents = 10_000
	maxTriggers   = 100
)

// Subscriber returns the kubewatcher's part of each tenant.
func Subscriber(kube kubernetes.Interface, fission versioned.Interface, caller *invoke.Caller) tenancy.NamespaceSubscriber {
	kinds := watchableKinds(kube)
	return tenancy.Subscriber{Part: "watches", Add: func(ctx context.Context, tenant *tenancy.Tenant) (err error) {
		w := &watcher{
			tenant:        tenant,
			kinds:         kinds,
			client:        fission.CoreV1().KubernetesWatchTriggers(tenant.Name()),
			dispatcher:    caller.For(tenant),
			roster:        invoke.NewRoster(tenant, maxTriggers),
			feeds:         map[string]*feed{},
			subscriptions: map[string]*subscription{},
		}
		w.queue = reconcile.NewQueue(tenant, "KubernetesWatchTrigger", 1, w.reconcile)
		w.triggers, err = tenancy.Watch(ctx, tenant, tenancy.Kind[*fv1.KubernetesWatchTrigger]{
			Resource: "kuberneteswatchtriggers",
			Client:   tenancy.ClientFor(fission.CoreV1().KubernetesWatchTriggers),
		}, func(before, after *fv1.KubernetesWatchTrigger) { w.queue.Add(cmp.Or(after, before).Name) })
		if err == nil {
			// All at once, or a trigger past the limit could get calls before the older ones are known.
			for _, trigger := range w.triggers.List() {
				w.enrol(trigger.Name, trigger)
			}
			w.queue.Start()
		}
		return err
	}}
}

// watcher is one tenant's triggers. Only the queue's one worker touches the roster and the maps.
type watcher struct {
	tenant     *tenancy.Tenant
	kinds      []kind
	client     status.Patcher[*fv1.KubernetesWatchTrigger]
	dispatcher *invoke.Dispatcher
	triggers   *tenancy.Cache[*fv1.KubernetesWatchTrigger]
	queue      *reconcile.Queue

	roster        *roster.Roster
	feeds         map[string]*feed
	subscriptions map[string]*subscription
}

// subscription is one generation of a trigger that gets events.
type subscription struct {
	uid        types.UID
	generation int64
	feed       *feed
	outbox     *invoke.Outbox
}

// wish is a trigger's spec, checked.
type wish struct {
	kind     kind
	selector labels.Selector
	route    invoke.Route
}

func (w *watcher) reconcile(ctx context.Context, name string) (time.Duration, error) {
	// Last, so that an edit does not make the watch start again.
	defer w.closeUnusedFeeds()
	trigger := w.triggers.Get(name)
	gone := trigger == nil || trigger.DeletionTimestamp != nil
	w.enrol(name, trigger)
	if s := w.subscriptions[name]; s != nil && (!w.roster.Has(name) || s.uid != trigger.UID || s.generation != trigger.Generation) {
		s.feed.leave(s.outbox)
		s.outbox.Close()
		delete(w.subscriptions, name)
	}
	if gone {
		return 0, nil
	}

	if !w.roster.Has(name) {
		return 0, w.report(ctx, trigger, invoke.ReasonLimitExceeded, fmt.Sprintf("a namespace may have %d KubernetesWatchTriggers", maxTriggers))
	}
	wanted, err := w.check(trigger.Spec)
	if err != nil {
		return 0, w.report(ctx, trigger, invoke.ReasonInvalidSpec, err.Error())
	}
	if w.subscriptions[name] == nil {
		if err := w.subscribe(ctx, trigger, wanted); err != nil {
			return 0, errors.Join(err, w.report(ctx, trigger, fv1.KubernetesWatchTriggerReasonStartFailed, err.Error()))
		}
	}
	return 0, w.report(ctx, trigger, fv1.KubernetesWatchTriggerReasonSubscribed, "watching each "+wanted.kind.name+" that matches")
}

// enrol takes a nil trigger for one that is gone.
func (w *watcher) enrol(name string, trigger *fv1.KubernetesWatchTrigger) {
	var moved []string
	if trigger == nil || trigger.DeletionTimestamp != nil {
		moved = w.roster.Remove(name)
	} else {
		moved = w.roster.Set(name, trigger.CreationTimestamp.Time, 0)
	}
	for _, other := range moved {
		w.queue.Add(other)
	}
}

func (w *watcher) check(spec fv1.KubernetesWatchTriggerSpec) (wanted wish, err error) {
	if spec.Namespace != "" && spec.Namespace != w.tenant.Name() {
		return wanted, fmt.Errorf("namespace: a trigger can watch only its own namespace, %s, and not %q", w.tenant.Name(), spec.Namespace)
	}
	index := slices.IndexFunc(w.kinds, func(k kind) bool { return strings.EqualFold(k.name, spec.Type) })
	if index < 0 {
		return wanted, fmt.Errorf("type must be pod, service, replicationcontroller or job, not %q", spec.Type)
	}
	wanted.kind = w.kinds[index]

	// In order, so that the same error comes first each time and the condition is written once.
	var requirements []labels.Requirement
	for _, key := range slices.Sorted(maps.Keys(spec.LabelSelector)) {
		requirement, err := labels.NewRequirement(key, selection.Equals, []string{spec.LabelSelector[key]})
		if err != nil {
			return wanted, fmt.Errorf("labelselector: %w", err)
		}
		requirements = append(requirements, *requirement)
	}
	wanted.selector = labels.NewSelector().Add(requirements...)

	wanted.route, err = invoke.NewRoute(spec.FunctionReference, http.MethodPost, "")
	return wanted, err
}

func (w *watcher) subscribe(ctx context.Context, trigger *fv1.KubernetesWatchTrigger, wanted wish) error {
	if w.feeds[wanted.kind.name] == nil {
		opened, err := openFeed(ctx, w.tenant, wanted.kind)
		if err != nil {
			return err
		}
		w.feeds[wanted.kind.name] = opened
	}
	name := trigger.Name
	s := &subscription{
		uid:        trigger.UID,
		generation: trigger.Generation,
		feed:       w.feeds[wanted.kind.name],
		outbox:     w.dispatcher.NewOutbox(name, wanted.route, waitingEvents, func() { w.queue.AddAfter(name, invoke.ReportDelay) }),
	}
	w.subscriptions[name] = s
	s.feed.join(s.outbox, wanted.selector)
	return nil
}

func (w *watcher) closeUnusedFeeds() {
	for name, f := range w.feeds {
		if f.unused() {
			f.stop()
			delete(w.feeds, name)
		}
	}
}

func (w *watcher) report(ctx context.Context, trigger *fv1.KubernetesWatchTrigger, reason, message string) error {
	s := w.subscriptions[trigger.Name]
	subscribed := status.Condition(fv1.KubernetesWatchTriggerConditionSubscribed, s != nil, reason, message)
	ready := status.Condition(fv1.KubernetesWatchTriggerConditionReady, s != nil, reason, message)
	if s != nil {
		ready = s.outbox.Ready(ready)
	}
	return invoke.Report(ctx, w.client, trigger, trigger.Status.Conditions, subscribed, ready)
}
