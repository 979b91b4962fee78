package subscription

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fission-mt/fission-mt/pkg/internal/delivery"
)

// subscription sends a shared watch's events to one trigger's function. It lasts until an edit changes the kind.
//
// As a rule it queues each change as it comes. When it is behind, as at its start or after the outbox was full, it
// instead lets the outbox run empty, and then queues the difference between its history and the objects that exist.
// The function then misses the states in between, but always ends up knowing what exists.
type subscription struct {
	uid     types.UID
	source  *sharedWatch
	outbox  *delivery.Outbox
	history *history
	// historyChanged is called when the history has changed.
	historyChanged func()

	// The source's lock guards these, and the history.
	generation int64
	labels     labels.Set
	selector   labels.Selector
	// pending counts the events that are queued or under way.
	pending int
	// behind says that the function may lack events that are not queued.
	behind bool
	// merging says that a change came while behind, and that the conditions tell of it.
	merging bool
}

// applySpec starts the subscription, or applies an edit of its trigger.
func (s *subscription) applySpec(generation int64, wanted parsedSpec) {
	s.source.mu.Lock()
	defer s.source.mu.Unlock()
	s.source.subscriptions[s] = struct{}{}
	s.outbox.Reroute(wanted.route)
	s.generation = generation
	s.labels = wanted.labels
	s.selector = wanted.selector
	s.behind = true
	s.catchUpLocked()
}

func (s *subscription) close() {
	s.source.mu.Lock()
	defer s.source.mu.Unlock()
	delete(s.source.subscriptions, s)
	s.outbox.Close()
	s.behind = false
}

func (s *subscription) selects(o object) bool {
	return o != nil && s.selector.Matches(labels.Set(o.GetLabels()))
}

// changedLocked queues the event for one change. It treats a selector as the API server does: an object that begins to
// match is added, and one that ceases to is deleted.
func (s *subscription) changedLocked(before, after object) {
	var event delivery.Message
	switch was, is := s.selects(before), s.selects(after); {
	case was && is:
		event = s.event(watch.Modified, after, after.Size())
	case is:
		event = s.event(watch.Added, after, after.Size())
	case was:
		event = s.event(watch.Deleted, before, before.Size())
	default:
		return
	}
	if !s.behind {
		if queued := s.outbox.Send(event); queued {
			s.pending++
			return
		}
	}
	if !s.merging {
		s.outbox.NoteSkip(delivery.ReasonCallsDropped, fmt.Sprintf("changes from %s on came behind a backlog of calls, "+
			"and only each object's latest state is sent for them", time.Now().UTC().Format(time.RFC3339)))
	}
	s.behind, s.merging = true, true
	s.catchUpLocked()
}

// catchUpLocked queues the events that the function lacks, deletions first. It does so only once the outbox is empty,
// since until then the history is not final. If the outbox fills up, the subscription stays behind, and the rest
// follows when it is empty again. These events have no Size, since the cache holds their objects anyway.
func (s *subscription) catchUpLocked() {
	if !s.behind || s.pending > 0 {
		return
	}
	s.applyEditLocked()
	offer := func(eventType watch.EventType, o object) bool {
		queued := s.outbox.Offer(s.event(eventType, o, 0))
		if queued {
			s.pending++
		}
		return queued
	}
	for _, name := range slices.Sorted(maps.Keys(s.history.sent)) {
		sent, current := s.history.sent[name], s.source.objects[name]
		gone := !s.selects(current) || current.GetUID() != sent.UID
		if gone && !offer(watch.Deleted, s.tombstone(name, sent)) {
			return
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.source.objects)) {
		sent, current := s.history.sent[name], s.source.objects[name]
		if !s.selects(current) || sent == versionOf(current) {
			continue
		}
		eventType := watch.Added
		if sent.UID == current.GetUID() && sent.ResourceVersion != "" {
			eventType = watch.Modified
		}
		if !offer(eventType, current) {
			return
		}
	}
	s.behind, s.merging = false, false
}

// applyEditLocked has all objects sent as added again after an edit, since the function may be another. An object
// that only the new selector leaves out was not deleted, and is just forgotten.
func (s *subscription) applyEditLocked() {
	if s.history.generation == s.generation {
		return
	}
	s.history.generation = s.generation
	for name, sent := range s.history.sent {
		s.history.sent[name] = version{UID: sent.UID}
		if current := s.source.objects[name]; current != nil && current.GetUID() == sent.UID && !s.selects(current) {
			delete(s.history.sent, name)
		}
	}
	s.historyChanged()
}

// tombstone returns what is still known of an object whose deletion is sent late.
func (s *subscription) tombstone(name string, sent version) object {
	o := s.source.kind.empty()
	o.SetName(name)
	o.SetNamespace(s.source.namespace)
	o.SetUID(sent.UID)
	o.SetResourceVersion(sent.ResourceVersion)
	o.SetLabels(s.labels)
	return o
}

func (s *subscription) event(eventType watch.EventType, o object, size int) delivery.Message {
	return delivery.Message{
		Size: size,
		Render: func() (http.Header, []byte) {
			// API types always encode.
			body, _ := json.MarshalIndent(o, "", "    ")
			return http.Header{
				"Content-Type":             {"application/json"},
				"X-Kubernetes-Event-Type":  {string(eventType)},
				"X-Kubernetes-Object-Type": {s.source.kind.name},
			}, append(body, '\n')
		},
		Done: func(undelivered error) { s.done(eventType, o, undelivered) },
	}
}

// done enters an event in the history. It does so even for one that was given up, or each round of catching up would
// try that again.
func (s *subscription) done(eventType watch.EventType, o object, undelivered error) {
	if undelivered != nil {
		s.outbox.NoteSkip(delivery.ReasonDeliveryFailed, fmt.Sprintf("skipped %s of the %s %s at %s: %v",
			eventType, s.source.kind.name, o.GetName(), time.Now().UTC().Format(time.RFC3339), undelivered))
	}
	s.source.mu.Lock()
	defer s.source.mu.Unlock()
	if eventType == watch.Deleted {
		delete(s.history.sent, o.GetName())
	} else {
		s.history.sent[o.GetName()] = versionOf(o)
	}
	s.historyChanged()
	s.pending--
	s.catchUpLocked()
}
