package process

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
)

const defaultLeaseDuration = 15 * time.Second

// leaseTimings all follow from the Lease's duration.
type leaseTimings struct {
	duration time.Duration
	// renewDeadline is when a leader that cannot renew stops working: well before a successor may begin.
	renewDeadline time.Duration
	retryPeriod   time.Duration
	// requestTimeout leaves room for three tries within renewDeadline.
	requestTimeout time.Duration
}

func newLeaseTimings(duration time.Duration) leaseTimings {
	duration = cmp.Or(duration, defaultLeaseDuration)
	renewDeadline := duration * 2 / 3
	return leaseTimings{duration: duration, renewDeadline: renewDeadline, retryPeriod: duration / 15, requestTimeout: renewDeadline / 3}
}

// Lead campaigns for the Lease fission-mt-<role> until ctx ends or work fails, and runs work during each
// term that it wins. A lost lease ends the term, not the process. The lease is handed over only after work
// has returned.
func (p *Process) Lead(ctx context.Context, work func(context.Context) error) error {
	for ctx.Err() == nil {
		if err := p.campaign(ctx, work); err != nil {
			return err
		}
	}
	return nil
}

// OtherLeader returns the IP address of the leader, if one is known and it is another replica.
func (p *Process) OtherLeader() (ip string, known bool) {
	leader := p.leader.Load()
	if leader == nil || *leader == "" || *leader == p.identity() {
		return "", false
	}
	_, ip, _ = strings.Cut(*leader, "_")
	return ip, true
}

// identity survives a restart of the container, which therefore need not wait for its own lease to expire.
func (p *Process) identity() string { return p.cfg.PodName + "_" + p.cfg.PodIP }

func (p *Process) campaign(ctx context.Context, work func(context.Context) error) error {
	won := make(chan context.Context, 1)
	lock := &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: p.cfg.Tenancy.InstallNamespace, Name: "fission-mt-" + p.name},
		Client:     p.leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: p.identity()},
	}
	term, end := context.WithCancel(ctx)
	defer end()
	var working atomic.Bool
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: observedLock{lock, func() {
			if working.Load() {
				end()
			}
		}},
		LeaseDuration: p.lease.duration,
		RenewDeadline: p.lease.renewDeadline,
		RetryPeriod:   p.lease.retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(held context.Context) { won <- held },
			OnStoppedLeading: func() {},
			OnNewLeader:      func(identity string) { p.leader.Store(&identity) },
		},
	})
	if err != nil {
		return fmt.Errorf("setting up leader election: %w", err)
	}

	electing, resign := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		elector.Run(electing)
	}()
	defer func() {
		resign()
		<-ended
		if elector.IsLeader() {
			p.release(ctx, lock)
		}
	}()

	select {
	case held := <-won:
		working.Store(true)
		context.AfterFunc(held, end)
		p.Log.Info("began to lead", "lease", lock.Describe())
		defer p.Log.Info("ceased to lead", "lease", lock.Describe())
		p.leading.Set(1)
		defer p.leading.Set(0)
		defer p.watchdog.BeginAfter(term, "the work of a term that has ended")()
		return work(term)
	case <-ended:
	case <-ctx.Done():
	}
	return nil
}

// observedLock tells when another replica holds the lease, as after it was deleted. The elector takes that for a
// failed renewal, and would go on leading until its deadline.
type observedLock struct {
	resourcelock.Interface
	taken func()
}

func (l observedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != "" && record.HolderIdentity != l.Identity() {
		l.taken()
	}
	return record, raw, err
}

// release spares the successor the wait for the lease to expire. The elector's ReleaseOnCancel would try this
// before it ends the term, and so keep a leader that is cut off at work beside its successor.
func (p *Process) release(ctx context.Context, lock resourcelock.Interface) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.lease.renewDeadline)
	defer cancel()
	// A renewal that was cancelled may still arrive.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := lock.Get(ctx)
		if err != nil || record.HolderIdentity != p.identity() {
			return err
		}
		record.HolderIdentity = ""
		return lock.Update(ctx, *record)
	})
	if err != nil {
		p.Log.Error(err, "cannot hand over the lease; it will expire")
	}
}
