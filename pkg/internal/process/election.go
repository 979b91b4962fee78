package process

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"

	"github.com/fission-mt/fission-mt/internal/watchdog"
	"github.com/fission-mt/fission-mt/pkg/role"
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

// Election is one replica's part in choosing its role's leader, through the Lease fission-mt-<role>.
type Election struct {
	log     logr.Logger
	leases  coordinationv1.LeasesGetter
	lease   metav1.ObjectMeta
	timings leaseTimings
	// identity survives a restart of the container, which therefore need not wait for its own lease to expire.
	identity string

	// leader is the identity of the last holder that was seen.
	leader   atomic.Pointer[string]
	leading  prometheus.Gauge
	watchdog watchdog.Watchdog
}

func newElection(roleName string, cfg role.Config) (*Election, error) {
	timings := newLeaseTimings(cfg.LeaseDuration)
	// A client of its own, so that neither a burst of other requests nor one that hangs costs the lease.
	config := withProtobuf(cfg.Kube)
	config.Timeout = timings.requestTimeout
	leases, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making the client for Leases: %w", err)
	}
	return &Election{
		log:      cfg.Log,
		leases:   leases,
		lease:    metav1.ObjectMeta{Namespace: cfg.Tenancy.InstallNamespace, Name: "fission-mt-" + roleName},
		timings:  timings,
		identity: cfg.PodName + "_" + cfg.PodIP,
		leading:  prometheus.NewGauge(prometheus.GaugeOpts{Name: "fission_leader", Help: "Whether this replica holds its role's Lease."}),
	}, nil
}

// Lead campaigns until ctx ends or work fails, and runs work during each
// term that it wins. A lost lease ends the term, not the process. The lease is handed over only after work
// has returned.
func (e *Election) Lead(ctx context.Context, work func(context.Context) error) error {
	for ctx.Err() == nil {
		if err := e.campaign(ctx, work); err != nil {
			return err
		}
	}
	return nil
}

// OtherLeader returns the IP address of the leader, if one is known and it is another replica.
func (e *Election) OtherLeader() (ip string, known bool) {
	leader := e.leader.Load()
	if leader == nil || *leader == "" || *leader == e.identity {
		return "", false
	}
	_, ip, _ = strings.Cut(*leader, "_")
	return ip, true
}

func (e *Election) campaign(ctx context.Context, work func(context.Context) error) error {
	won := make(chan context.Context, 1)
	lock := &resourcelock.LeaseLock{
		LeaseMeta:  e.lease,
		Client:     e.leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: e.identity},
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
		LeaseDuration: e.timings.duration,
		RenewDeadline: e.timings.renewDeadline,
		RetryPeriod:   e.timings.retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(held context.Context) { won <- held },
			OnStoppedLeading: func() {},
			OnNewLeader:      func(identity string) { e.leader.Store(&identity) },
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
			e.release(ctx, lock)
		}
	}()

	select {
	case held := <-won:
		working.Store(true)
		context.AfterFunc(held, end)
		e.log.Info("began to lead", "lease", lock.Describe())
		defer e.log.Info("ceased to lead", "lease", lock.Describe())
		e.leading.Set(1)
		defer e.leading.Set(0)
		defer e.watchdog.BeginAfter(term, "the work of a term that has ended")()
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
func (e *Election) release(ctx context.Context, lock resourcelock.Interface) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), e.timings.renewDeadline)
	defer cancel()
	// A renewal that was cancelled may still arrive.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := lock.Get(ctx)
		if err != nil || record.HolderIdentity != e.identity {
			return err
		}
		record.HolderIdentity = ""
		return lock.Update(ctx, *record)
	})
	if err != nil {
		e.log.Error(err, "cannot hand over the lease; it will expire")
	}
}
