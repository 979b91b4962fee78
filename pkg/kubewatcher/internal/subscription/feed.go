package subscription

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const listTimeout = 30 * time.Second

// feed shares one watch of one kind among a tenant's triggers.
type feed struct {
	kind string
	stop func()

	mu sync.Mutex
	// told holds the objects as the listeners know them. The informer's cache can be a change ahead, which a
	// new listener would then get twice.
	told      map[string]object
	listeners map[*invoke.Outbox]labels.Selector
}

func openFeed(ctx context.Context, tenant *tenancy.Tenant, k kind) (f *feed, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	f = &feed{kind: k.name, told: map[string]object{}, listeners: map[*invoke.Outbox]labels.Selector{}}
	f.stop, err = k.watch(ctx, tenant, f.changed)
	return f, err
}

// join sends the objects that exist as additions, and then each change.
func (f *feed) join(outbox *invoke.Outbox, selector labels.Selector) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listeners[outbox] = selector
	for _, name := range slices.Sorted(maps.Keys(f.told)) {
		if existing := f.told[name]; selects(selector, existing) {
			// The cache holds these anyway, so they are not charged for.
			outbox.Send(f.event(watch.Added, existing, 0))
		}
	}
}

func (f *feed) leave(outbox *invoke.Outbox) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.listeners, outbox)
}

func (f *feed) unused() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.listeners) == 0
}

// changed treats a selector as the API server does: an object that begins to match is added, and one that
// ceases to is deleted.
func (f *feed) changed(before, after object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if after == nil {
		delete(f.told, before.GetName())
	} else {
		f.told[after.GetName()] = after
	}
	for outbox, selector := range f.listeners {
		switch was, is := selects(selector, before), selects(selector, after); {
		case was && is:
			outbox.Send(f.event(watch.Modified, after, after.Size()))
		case is:
			outbox.Send(f.event(watch.Added, after, after.Size()))
		case was:
			outbox.Send(f.event(watch.Deleted, before, before.Size()))
		}
	}
}

func selects(selector labels.Selector, o object) bool {
	return o != nil && selector.Matches(labels.Set(o.GetLabels()))
}

func (f *feed) event(eventType watch.EventType, o object, size int) invoke.Message {
	return invoke.Message{Size: size, Render: func() (http.Header, []byte) {
		// API types always encode.
		body, _ := json.MarshalIndent(o, "", "    ")
		return http.Header{
			"Content-Type":             {"application/json"},
			"X-Kubernetes-Event-Type":  {string(eventType)},
			"X-Kubernetes-Object-Type": {f.kind},
		}, append(body, '\n')
	}}
}
