package pods

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
)

const (
	// confirmTimeout is how long a pod that the executor has named is used without the watch showing it.
	confirmTimeout = 2 * time.Second
	// tombstoneTTL is how long an answer of the executor cannot bring back a pod that the watch saw leave.
	tombstoneTTL = time.Minute
)

// dialBackoff is how long a pod gets no request after so many failed connections in a row.
var dialBackoff = backoff.Exponential{Initial: 100 * time.Millisecond, Max: 5 * time.Second}

// endpoint is one pod of one function.
type endpoint struct {
	podstatus.Endpoint
	client *podhttp.Client
	info   *podInfo
	// since is when this router first heard of the pod.
	since time.Time
	// order differs between replicas, so that they do not all fill the same pod first.
	order uint32

	// busy counts the requests that hold a slot, and detached those that have given theirs up but are still open.
	busy, detached int
	// unconfirmedUntil is zero once the watch has shown the pod.
	unconfirmedUntil time.Time
	// dialFailures counts the failed connections in a row, which keep requests from the pod until ejectedUntil.
	dialFailures int
	ejectedUntil time.Time
	// listed is set while the endpoint is in activePods, and used if it belongs in the next report.
	listed, used bool
	closed       bool
}

func (e *endpoint) load() int { return e.busy + e.detached }

// reaches reports whether the endpoint's client will do for the pod. An executor of an earlier release does not say that
// a pod has an agent, so an endpoint that knows of one is never replaced by one that does not.
func (e *endpoint) reaches(known podstatus.Endpoint) bool {
	return e.Address == known.Address && (e.Agent || !known.Agent)
}

// endpointSet is the pods of one function. It learns of them from the watch, and from the executor's answers, which
// are usually a moment ahead. After any change, refresh works out which of them may get a request.
type endpointSet struct {
	spec      *spec
	alarm     *alarm
	infos     *podInfos
	newClient func(podstatus.Endpoint, *podInfo) *podhttp.Client
	// dropped is called when a pod has left the set.
	dropped func()

	byPod      map[types.UID]*endpoint
	tombstones map[podstatus.Endpoint]time.Time
	// reserved holds the open endpoints that are not in the set, because a reservation named their pod before the watch did.
	reserved []*endpoint
	// unresponsive counts, by pod, the recovery checks that keep requests from it.
	unresponsive map[types.UID]int
	// usable holds the endpoints that may get a request now, and next spreads ties among them.
	usable []*endpoint
	next   int
	// outdated is set while all pods run an older generation of the function.
	outdated bool
	// overdue is set while a pod stays only because it is busy, though the watch has not shown it in time.
	overdue bool
	// askedGeneration is the latest generation for which the executor has answered, or could not be reached.
	askedGeneration int64
}

func (s *endpointSet) newEndpoint(known podstatus.Endpoint) *endpoint {
	info := s.infos.hold(known.Pod)
	return &endpoint{Endpoint: known, client: s.newClient(known, info), info: info, since: time.Now(), order: rand.Uint32()} //nolint:gosec // Spreads load; guards nothing.
}

// close lets the requests that the endpoint has sent finish.
func (s *endpointSet) close(e *endpoint) {
	if e.closed {
		return
	}
	e.closed = true
	e.client.Close()
	s.infos.release(e.Pod)
	s.reserved = slices.DeleteFunc(s.reserved, func(other *endpoint) bool { return other == e })
}

// forReservation returns an endpoint for a pod that the executor has reserved. It is closed if the watch has seen the pod leave.
func (s *endpointSet) forReservation(known podstatus.Endpoint, now time.Time) *endpoint {
	if e := s.byPod[known.Pod]; e != nil && e.reaches(known) {
		return e
	}
	e := s.newEndpoint(known)
	s.reserved = append(s.reserved, e)
	if s.hasLeft(known, now) {
		s.close(e)
	}
	return e
}

func (s *endpointSet) hasLeft(known podstatus.Endpoint, now time.Time) bool {
	leftAt, left := s.tombstones[known]
	return left && now.Sub(leftAt) <= tombstoneTTL
}

// confirm adds a pod that the watch shows.
func (s *endpointSet) confirm(known podstatus.Endpoint) {
	delete(s.tombstones, known)
	if e := s.byPod[known.Pod]; e != nil && !e.reaches(known) {
		s.drop(e)
	}
	s.getOrAdd(known).unconfirmedUntil = time.Time{}
}

// offer adds a pod that the executor has named, unless the watch has already seen it leave.
func (s *endpointSet) offer(known podstatus.Endpoint, now time.Time) {
	if s.hasLeft(known, now) || known.Function != s.spec.UID {
		return
	}
	isNew := s.byPod[known.Pod] == nil
	e := s.getOrAdd(known)
	if isNew || !e.unconfirmedUntil.IsZero() {
		e.unconfirmedUntil = now.Add(confirmTimeout)
	}
}

// remove drops a pod that the watch has seen leave.
func (s *endpointSet) remove(known podstatus.Endpoint, now time.Time) {
	if s.tombstones == nil {
		s.tombstones = map[podstatus.Endpoint]time.Time{}
	}
	maps.DeleteFunc(s.tombstones, func(_ podstatus.Endpoint, leftAt time.Time) bool { return now.Sub(leftAt) > tombstoneTTL })
	s.tombstones[known] = now
	for _, e := range slices.Clone(s.reserved) {
		if e.Pod == known.Pod {
			s.close(e)
		}
	}
	if e := s.byPod[known.Pod]; e != nil {
		s.drop(e)
	}
}

func (s *endpointSet) getOrAdd(known podstatus.Endpoint) *endpoint {
	e := s.byPod[known.Pod]
	if e == nil {
		e = s.newEndpoint(known)
		s.byPod[known.Pod] = e
	}
	// The pod of an infinite environment loads one generation after another.
	e.Generation = max(e.Generation, known.Generation)
	return e
}

func (s *endpointSet) drop(e *endpoint) {
	delete(s.byPod, e.Pod)
	s.close(e)
	s.dropped()
}

func (s *endpointSet) dropAll() {
	for _, e := range s.byPod {
		s.drop(e)
	}
	s.usable = nil
}

// closeIfUnused closes an endpoint that is not in the set once its last request has ended. A reserved pod need never
// have been in it.
func (s *endpointSet) closeIfUnused(e *endpoint) {
	if e.load() == 0 && s.byPod[e.Pod] != e {
		s.close(e)
	}
}

// refresh works out which endpoints are usable: those of the newest generation that any pod runs, unless they are
// ejected or held back.
func (s *endpointSet) refresh(now time.Time) {
	s.dropUnconfirmed(now)
	newest := int64(-1)
	for _, e := range s.byPod {
		newest = max(newest, s.spec.rank(e.Generation))
	}
	s.outdated = newest >= 0 && newest < s.spec.Generation
	heldBack := s.awaitsExecutor() || s.outdated && s.spec.newestOnly

	clear(s.usable)
	s.usable = s.usable[:0]
	for _, e := range s.byPod {
		switch {
		case s.unresponsive[e.Pod] > 0:
		case now.Before(e.ejectedUntil):
			s.alarm.setBy(e.ejectedUntil)
		case s.spec.rank(e.Generation) == newest && !heldBack:
			s.usable = append(s.usable, e)
		}
	}
	slices.SortFunc(s.usable, func(a, b *endpoint) int { return cmp.Compare(a.order, b.order) })
}

// dropUnconfirmed drops the pods that the watch has not shown in time. One that has a request stays a little longer,
// and the executor is asked about it: it may have become outdated before it was published, and steady load would keep it.
func (s *endpointSet) dropUnconfirmed(now time.Time) {
	s.overdue = false
	for _, e := range s.byPod {
		switch {
		case e.unconfirmedUntil.IsZero():
		case now.Before(e.unconfirmedUntil):
			s.alarm.setBy(e.unconfirmedUntil)
		case e.load() > 0:
			s.overdue = true
			s.alarm.setBy(now.Add(confirmTimeout / 4))
		default:
			s.drop(e)
		}
	}
}

// dropDisowned drops the overdue pods that are not among all those which the executor has just said to serve.
func (s *endpointSet) dropDisowned(serving []podstatus.Endpoint, now time.Time) {
	for _, e := range s.byPod {
		named := slices.ContainsFunc(serving, func(known podstatus.Endpoint) bool { return known.Pod == e.Pod })
		if !named && !e.unconfirmedUntil.IsZero() && !now.Before(e.unconfirmedUntil) {
			s.drop(e)
		}
	}
}

// awaitsExecutor reports whether outdated pods are held back until the executor has been asked for the new generation.
//
// A user updates a function and calls it at once. The old pods are still ready, but the call should run the new code,
// so it waits. If the executor cannot start the new generation, or cannot be reached, the old pods serve again.
func (s *endpointSet) awaitsExecutor() bool {
	return s.outdated && s.askedGeneration != s.spec.Generation
}

// pickEndpoint returns an endpoint for one more request, or nil. Specialized pods are filled in order, so that the
// spare ones fall idle. A Deployment's pods share the load, as its autoscaler assumes.
func (s *endpointSet) pickEndpoint() (best *endpoint) {
	if len(s.usable) == 0 || s.usable[0].Generation != 0 {
		for _, e := range s.usable {
			if e.busy < s.spec.slots {
				return e
			}
		}
		return nil
	}
	s.next = (s.next + 1) % len(s.usable)
	for i := range s.usable {
		if e := s.usable[(s.next+i)%len(s.usable)]; best == nil || e.load() < best.load() {
			best = e
		}
	}
	return best
}

// countUnresponsive adds to the number of recovery checks that keep requests from the pod.
func (s *endpointSet) countUnresponsive(pod types.UID, change int) {
	if s.unresponsive == nil {
		s.unresponsive = map[types.UID]int{}
	}
	s.unresponsive[pod] += change
	if s.unresponsive[pod] == 0 {
		delete(s.unresponsive, pod)
	}
}

// unresponsivePods lists the pods of the set that are being checked.
func (s *endpointSet) unresponsivePods() (pods []types.UID) {
	for pod := range s.unresponsive {
		if s.byPod[pod] != nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// describe returns the pods that the executor need not name again, and those that take no connection.
func (s *endpointSet) describe(now time.Time) (have, failed []types.UID) {
	have = s.unresponsivePods()
	for _, e := range s.usable {
		have = append(have, e.Pod)
	}
	for _, e := range s.byPod {
		if now.Before(e.ejectedUntil) {
			failed = append(failed, e.Pod)
		}
	}
	return have, failed
}

// hasUsableBesides reports whether a usable pod is not among these.
func (s *endpointSet) hasUsableBesides(pods []types.UID) bool {
	return slices.ContainsFunc(s.usable, func(e *endpoint) bool { return !slices.Contains(pods, e.Pod) })
}
