package podstate

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// Pods is the part of a [Store] that holds the pods.
type Pods struct {
	store  *Store
	byUID  map[types.UID]*Pod
	owners byOwner[*corev1.Pod]
	// creating holds the names that [Pods.BeginCreate] was given, each with the pod's UID once that is known.
	creating map[string]types.UID
}

// Transition moves a pod to another phase, provided that it still is as a snapshot showed it.
type Transition struct {
	Pod      types.UID
	From, To Phase
	// Owner, if set, is the pod's. The transition is then refused if the pod has another, or is being transferred.
	Owner types.UID
	// UnusedSince, if set, is the pod's LastUsed. The transition is then also refused if the pod has been used since,
	// or has a reservation.
	UnusedSince time.Time
}

// Get returns a copy of the pod.
func (ps *Pods) Get(uid types.UID) (_ Pod, exists bool) {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	if p := ps.byUID[uid]; p != nil {
		return *p, true
	}
	return Pod{}, false
}

// Changed takes an event of the watch, in which after is nil for a deletion. The objects have passed through [TrimPod].
func (ps *Pods) Changed(before, after *corev1.Pod, now time.Time) {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	if after == nil {
		ps.removeLocked(before.UID)
	} else {
		ps.putLocked(after, now)
	}
	ps.store.noteKeyUseLocked()
	queueOwnersLocked(ps.store, before, after)
}

// Written takes over the API server's answer to a write, so that the next snapshot shows the write although the watch
// may not have. It does not bring back a pod that has gone since.
func (ps *Pods) Written(object *corev1.Pod, now time.Time) {
	TrimPod(object)
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	if ps.byUID[object.UID] != nil {
		ps.putLocked(object, now)
	}
}

// Remove forgets a pod that the API server does not have.
func (ps *Pods) Remove(uid types.UID) {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	ps.removeLocked(uid)
}

// Move makes the transition, and reports whether it could. Staying in a phase is allowed, so that a plan can be repeated.
func (ps *Pods) Move(t Transition, now time.Time) bool {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	p := ps.byUID[t.Pod]
	if p == nil || p.Phase != t.From {
		return false
	}
	if t.Owner != "" && (OwnerOf(p) != t.Owner || p.Transferring) {
		return false
	}
	if !t.UnusedSince.IsZero() && (p.LastUsed.After(t.UnusedSince) || p.Reservations > 0) {
		return false
	}
	return t.To == t.From || ps.moveLocked(p, t.To, now)
}

// Claim gives a generic pod to the caller's cold start, and reports whether it was still free. The caller must end the
// claim with [Pods.Loaded] or [Pods.Discard], and must call [Pods.EndHandOver].
func (ps *Pods) Claim(uid types.UID, now time.Time) bool {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	p := ps.byUID[uid]
	if p == nil || !ps.moveLocked(p, Claimed, now) {
		return false
	}
	p.HandingOver = true
	return true
}

// EndHandOver leaves a claimed pod to its owner's reconciler, which repeats the hand-over if that failed.
func (ps *Pods) EndHandOver(uid types.UID) {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	if p := ps.byUID[uid]; p != nil {
		p.HandingOver = false
		queueOwnersLocked(ps.store, p.Pod)
	}
}

// BeginCreate says that a cold start is about to create a pod of that name, which is then claimed from the first. The
// watch may show the pod before the API server has answered, and it would otherwise look like one that another leader
// left half started. The caller must call [Pods.EndCreate].
func (ps *Pods) BeginCreate(name string) {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	ps.creating[name] = ""
}

// EndCreate takes over the pod that was created. With nil, for a request that failed, it discards the pod if that
// exists all the same.
func (ps *Pods) EndCreate(name string, created *corev1.Pod, now time.Time) {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	defer delete(ps.creating, name)
	uid := ps.creating[name]
	switch {
	case created != nil && uid == "":
		TrimPod(created)
		ps.putLocked(created, now)
	case created == nil && ps.byUID[uid] != nil:
		ps.moveLocked(ps.byUID[uid], Deleting, now)
	}
}

// Loaded lets a claimed pod serve, unless it has been given up meanwhile.
func (ps *Pods) Loaded(uid types.UID, now time.Time) {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	if p := ps.byUID[uid]; p != nil && p.Phase == Claimed {
		p.LoadedAt = now
		p.use(now)
		ps.moveLocked(p, Serving, now)
	}
}

// Discard has a pod deleted at once, whatever its phase, because it is of no use to anyone.
func (ps *Pods) Discard(uid types.UID, now time.Time) {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	if p := ps.byUID[uid]; p != nil {
		ps.moveLocked(p, Deleting, now)
	}
}

// HandOut marks the pods as used, so that they can be named to a router. It fails if one of them has ceased to serve.
func (ps *Pods) HandOut(pods []Pod, now time.Time) bool {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	for _, seen := range pods {
		p := ps.byUID[seen.UID]
		if p == nil || !p.Serves() {
			return false
		}
		p.use(now)
	}
	return true
}

// Reserve holds room for one request until [Pods.Release]. It fails unless the pod serves, and has fewer reservations
// than its capacity. With last, this is the pod's only request, and it begins to drain.
func (ps *Pods) Reserve(uid types.UID, capacity int, last bool, now time.Time) bool {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	p := ps.byUID[uid]
	if p == nil || !p.Serves() || p.Reservations >= capacity {
		return false
	}
	p.Reservations++
	p.use(now)
	if last {
		ps.moveLocked(p, Draining, now)
	}
	return true
}

// Release ends a reservation.
func (ps *Pods) Release(uid types.UID, now time.Time) {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	if p := ps.byUID[uid]; p != nil && p.Reservations > 0 {
		p.Reservations--
		p.use(now)
		wakeOwnersLocked(ps.store, p.Pod)
	}
}

// MarkUsed takes a router's word that the pods have had requests.
func (ps *Pods) MarkUsed(uids []types.UID, now time.Time) {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	for _, uid := range uids {
		if p := ps.byUID[uid]; p != nil {
			p.use(now)
		}
	}
}

// MarkStuck takes a router's word that a pod did not recover from a timeout, and drains it. It returns the pod's name
// if that is news.
func (ps *Pods) MarkStuck(uid types.UID, now time.Time) (name string, news bool) {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	p := ps.byUID[uid]
	if p == nil || p.Stuck || p.Phase == Claimed {
		return "", false
	}
	p.Stuck = true
	ps.moveLocked(p, Draining, now)
	queueOwnersLocked(ps.store, p.Pod)
	return p.Name, true
}

// moveLocked is the one place where a pod's phase changes. It refuses what the table of transitions does not list.
func (ps *Pods) moveLocked(p *Pod, to Phase, now time.Time) bool {
	if !p.Phase.canBecome(to) {
		return false
	}
	p.Phase = to
	p.noteHidden(now)
	wakeOwnersLocked(ps.store, p.Pod)
	if to == Draining || to == Deleting {
		queueOwnersLocked(ps.store, p.Pod)
	}
	return true
}

func (ps *Pods) putLocked(object *corev1.Pod, now time.Time) {
	p := ps.byUID[object.UID]
	if p == nil {
		p = &Pod{Phase: Generic, LastUsed: now}
		ps.byUID[object.UID] = p
		if _, ours := ps.creating[object.Name]; ours {
			ps.creating[object.Name] = object.UID
			p.Phase = Claimed
		}
	} else if order, err := resourceversion.CompareResourceVersion(object.ResourceVersion, p.ResourceVersion); err == nil && order < 0 {
		// The watch is behind our own write.
		return
	}
	// In the other phases this leader is ahead of the labels. So it is with a pod that it has loaded and not yet published.
	followsLabels := p.Phase == Generic || p.Phase == Serving && p.Published()

	before := p.Pod
	p.Pod = object
	ps.owners.replace(before, object)
	ps.store.Functions.noteMemoryKillLocked(*p, before)
	p.WasReachable = p.WasReachable || podstatus.Reachable(object)
	if followsLabels {
		ps.moveLocked(p, phaseOfLabels(*p), now)
	}
	p.noteHidden(now)
	wakeOwnersLocked(ps.store, before, object)
}

func (ps *Pods) removeLocked(uid types.UID) {
	if p := ps.byUID[uid]; p != nil {
		ps.owners.replace(p.Pod, nil)
		delete(ps.byUID, uid)
		wakeOwnersLocked(ps.store, p.Pod)
	}
}

// listLocked returns copies of the owner's pods, oldest first. It first raises their CallLimit to that of the owner, so
// that a call which began under a long timeout is still waited for after the timeout has been lowered.
func (ps *Pods) listLocked(owner types.UID, callLimit time.Duration) []Pod {
	objects := ps.owners.of(owner)
	pods := make([]Pod, len(objects))
	for i, object := range objects {
		p := ps.byUID[object.UID]
		p.CallLimit = max(p.CallLimit, callLimit)
		pods[i] = *p
	}
	return pods
}

// use never moves LastUsed back, although callers read the clock before they get the lock.
func (p *Pod) use(now time.Time) {
	if now.After(p.LastUsed) {
		p.LastUsed = now
	}
}

func (p *Pod) noteHidden(now time.Time) {
	if p.Published() {
		p.HiddenAt = time.Time{}
	} else if p.Phase == Draining {
		p.HiddenAt = cmp.Or(p.HiddenAt, now)
	}
}
