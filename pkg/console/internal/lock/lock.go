// Package lock has mutexes that all replicas of the console share. Each is a Lease in the install namespace.
//
// A lock is never renewed. Its holder finishes by [Held.Until], and three seconds later the lock is free whether or
// not it was released. So a replica that dies holds up the others for a known time.
package lock

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
)

const (
	// MaxHold is how long a holder may work. The rest of the lifetime is for its last request to arrive, and for the
	// clocks of two nodes to differ.
	MaxHold  = lifetime - 3*time.Second
	lifetime = 20 * time.Second

	noteAnnotation = "fission-console/note"

	pollInterval = 40 * time.Millisecond
	writeTimeout = 5 * time.Second
)

// Locker takes locks.
type Locker struct {
	Leases client.LeaseInterface
	// Holder names the replica, for whoever looks at a Lease.
	Holder string
	Clock  clock.PassiveClock
}

// Held is a lock until it is released.
type Held struct {
	leases client.LeaseInterface
	lease  *coordinationv1.Lease
	// Until is the end of the holder's term, as a deadline for contexts.
	Until time.Time
	// Note is what the last holder that released the lock has left on it.
	Note string
}

// Expiry returns when the lock's holder loses it, if it has one.
func Expiry(lease *coordinationv1.Lease) (at time.Time, held bool) {
	if ptr.Deref(lease.Spec.HolderIdentity, "") == "" || lease.Spec.AcquireTime == nil {
		return time.Time{}, false
	}
	return lease.Spec.AcquireTime.Add(lifetime), true
}

// NoteOf returns the last note that was left on the lock.
func NoteOf(lease *coordinationv1.Lease) string { return lease.Annotations[noteAnnotation] }

// Acquire waits for the lock until ctx ends. The Lease gets the name, labels and owners of meta.
func (l Locker) Acquire(ctx context.Context, meta metav1.ObjectMeta) (*Held, error) {
	for {
		held, err := l.tryAcquire(ctx, meta)
		lostRace := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
		if held != nil || err != nil && !lostRace {
			return held, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait.Jitter(pollInterval, 2)):
		}
	}
}

// tryAcquire returns neither a lock nor an error while another holds it.
func (l Locker) tryAcquire(ctx context.Context, meta metav1.ObjectMeta) (*Held, error) {
	lease, err := l.Leases.Get(ctx, meta.Name, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: meta.Name}}
	} else if err != nil {
		return nil, err
	}
	until := time.Now().Add(MaxHold)
	now := l.Clock.Now()
	if expiry, held := Expiry(lease); held && now.Before(expiry) {
		return nil, nil
	}
	lease.Labels = meta.Labels
	lease.OwnerReferences = meta.OwnerReferences
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity:       &l.Holder,
		AcquireTime:          new(metav1.NewMicroTime(now)),
		LeaseDurationSeconds: new(int32(lifetime / time.Second)),
	}
	// A write that is cancelled may arrive all the same, and would lock everyone out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	if missing {
		lease, err = l.Leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		lease, err = l.Leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err != nil {
		return nil, err
	}
	return &Held{leases: l.Leases, lease: lease, Until: until, Note: NoteOf(lease)}, nil
}

// Release frees the lock and leaves the note on it, even if ctx has ended. It fails with a conflict if the lock has
// run out and another has taken it.
func (h *Held) Release(ctx context.Context, note string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	h.lease.Annotations = map[string]string{noteAnnotation: note}
	h.lease.Spec = coordinationv1.LeaseSpec{}
	_, err := h.leases.Update(ctx, h.lease, metav1.UpdateOptions{})
	return err
}
