// Package lock lets the console's replicas take turns, through Leases. A lock is never renewed: its holder
// finishes by [Held.Until], soon after which the lock is free.
package lock

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"
)

const (
	// term leaves a holder's last request, and the clocks of two nodes, 3 s before the lock runs out.
	term     = lifetime - 3*time.Second
	lifetime = 20 * time.Second

	noteAnnotation = "fission-console/note"

	poll         = 40 * time.Millisecond
	writeTimeout = 5 * time.Second
)

// Locker takes locks in the install namespace.
type Locker struct {
	Leases client.LeaseInterface
	// Holder names the replica, for whoever looks at a Lease.
	Holder string
}

// Held is a lock until it is released.
type Held struct {
	leases client.LeaseInterface
	lease  *coordinationv1.Lease
	// Until is the end of the holder's term.
	Until time.Time
	// Note is the last one that an earlier holder wrote.
	Note string
}

// RunsOut returns when the lock's holder loses it, if it has one.
func RunsOut(lease *coordinationv1.Lease) (at time.Time, held bool) {
	if ptr.Deref(lease.Spec.HolderIdentity, "") == "" || lease.Spec.AcquireTime == nil {
		return time.Time{}, false
	}
	return lease.Spec.AcquireTime.Add(lifetime), true
}

// NoteOf returns the last note that was written on the lock.
func NoteOf(lease *coordinationv1.Lease) string { return lease.Annotations[noteAnnotation] }

// Acquire waits for the lock until ctx ends. The Lease gets the name, labels and owners of meta.
func (l Locker) Acquire(ctx context.Context, meta metav1.ObjectMeta) (*Held, error) {
	for {
		held, err := l.try(ctx, meta)
		if held != nil || err != nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return held, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait.Jitter(poll, 2)):
		}
	}
}

func (l Locker) try(ctx context.Context, meta metav1.ObjectMeta) (*Held, error) {
	lease, err := l.Leases.Get(ctx, meta.Name, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: meta.Name}}
	} else if err != nil {
		return nil, err
	}
	now := time.Now()
	if at, held := RunsOut(lease); held && now.Before(at) {
		return nil, nil
	}
	lease.Labels, lease.OwnerReferences = meta.Labels, meta.OwnerReferences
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
	return &Held{leases: l.Leases, lease: lease, Until: now.Add(term), Note: NoteOf(lease)}, nil
}

// WriteNote leaves the note on the lock and keeps the lock, so the next holder gets the note even if this one dies.
func (h *Held) WriteNote(ctx context.Context, note string) error {
	h.lease.Annotations = map[string]string{noteAnnotation: note}
	lease, err := h.leases.Update(ctx, h.lease, metav1.UpdateOptions{})
	if err == nil {
		h.lease = lease
	}
	return err
}

// Release frees the lock, unless another has taken it over, and leaves the note on it. It does so even if ctx has ended.
func (h *Held) Release(ctx context.Context, note string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	err := h.free(ctx, h.lease.DeepCopy(), note)
	if !apierrors.IsConflict(err) {
		return err
	}
	// The write in the way may be our own note, whose answer was lost.
	current, readErr := h.leases.Get(ctx, h.lease.Name, metav1.GetOptions{})
	if readErr != nil || !equality.Semantic.DeepEqual(current.Spec, h.lease.Spec) {
		return errors.Join(err, readErr)
	}
	return h.free(ctx, current, note)
}

func (h *Held) free(ctx context.Context, lease *coordinationv1.Lease, note string) error {
	lease.Annotations, lease.Spec = map[string]string{noteAnnotation: note}, coordinationv1.LeaseSpec{}
	_, err := h.leases.Update(ctx, lease, metav1.UpdateOptions{})
	return err
}
