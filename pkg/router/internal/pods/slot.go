package pods

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
)

// Slot is one request's place on a pod. It must be given back by one of Release, Detach, Discard and Reacquire.
type Slot struct {
	balancer *Balancer
	endpoint *endpoint
	// endReservation is nil unless the executor has reserved the pod.
	endReservation func()
	retry          retryState
	detached       bool
}

// retryState is what a request has been through.
type retryState struct {
	// since is when it first had to wait.
	since time.Time
	// failed lists the pods that took no connection for it.
	failed []types.UID
}

// Address is the pod's, or empty for the zero Slot.
func (s Slot) Address() string {
	if s.endpoint == nil {
		return ""
	}
	return s.endpoint.Address
}

// IsOnPodNewerThan reports whether the router has heard of the slot's pod only after that time.
func (s Slot) IsOnPodNewerThan(at time.Time) bool {
	return s.endpoint != nil && s.endpoint.since.After(at)
}

// RoundTrip is [podhttp.Client.RoundTrip] for the slot's pod.
func (s Slot) RoundTrip(r *http.Request, caller podhttp.Caller) (*http.Response, error) {
	return s.endpoint.client.RoundTrip(r, caller)
}

// Release gives the slot to the next request. It does nothing for the zero Slot.
func (s Slot) Release() {
	b, e := s.balancer, s.endpoint
	if e == nil {
		return
	}
	if s.endReservation != nil {
		s.endReservation()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.detached {
		e.detached--
		b.endpoints.closeIfUnused(e)
		return
	}
	e.dialFailures = 0
	b.vacateLocked(e)
}

// Detach gives the slot to the next request, but has the pod reported as active until the result is released. It is
// for a WebSocket, which stays open without keeping other clients from the pod.
func (s Slot) Detach() Slot {
	s.balancer.mu.Lock()
	s.endpoint.detached++
	s.balancer.mu.Unlock()
	s.Release()
	return Slot{balancer: s.balancer, endpoint: s.endpoint, detached: true}
}

// Discard releases a slot whose pod took no connection, and keeps requests from that pod for a while.
func (s Slot) Discard() {
	if s.endReservation != nil {
		s.endReservation()
	}
	b, e := s.balancer, s.endpoint
	now := time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	// Requests that fail together count as one failure.
	if !now.Before(e.ejectedUntil) {
		e.dialFailures++
		e.ejectedUntil = now.Add(dialBackoff.Delay(e.dialFailures))
		b.search.reset()
		b.refreshLocked(now)
	}
	b.vacateLocked(e)
}

// Reacquire discards the slot and acquires another, ahead of the requests that have not had one yet.
func (s Slot) Reacquire(ctx context.Context) (Slot, error) {
	s.Discard()
	s.retry.failed = append(s.retry.failed, s.endpoint.Pod)
	return s.balancer.acquire(ctx, s.retry)
}
