package logs

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
)

const (
	// maxStreams of one tenant are open at the API server. The lines of further pods wait on their nodes.
	maxStreams = 500
	// A tenant's pods open their logs at this rate, which leaves most of the client's own to others.
	openRate, openBurst = 20, 100
	// loadTimeout bounds a tenant's first lines' wait for the database.
	loadTimeout = 2 * time.Second
)

var loadRetries = backoff.Exponential{Initial: time.Second, Max: time.Minute}

// Dependencies are the same for all tenants.
type Dependencies struct {
	Source   Source
	Writer   *records.Writer
	Database *pgxpool.Pool
	// OverShare reports whether the tenant holds more of the database's disk than it may.
	OverShare func(types.UID) bool
}

// Tenant is what a collector needs of its tenant.
type Tenant struct {
	records.Tenant
	Profile func() *profile.Profile
	// HasLeft tells a tenant that has been suspended or deleted from one that the next leader will go on with.
	HasLeft func() bool
	// Go runs a goroutine that ends with the tenant.
	Go  func(func(context.Context)) bool
	Log logr.Logger
}

// Collector keeps the output of one tenant's function pods.
type Collector struct {
	Dependencies
	tenant  Tenant
	budget  budget
	streams chan struct{}
	opens   *rate.Limiter

	// loaded is closed after the first attempt to read stored, which is not changed afterwards. Without it a follower
	// reads its log from the beginning, and the database leaves out what it has.
	startLoading func()
	loaded       chan struct{}
	stored       []query.PodProgress
	// unknownUntil is set if that attempt failed. Lines from before then may have been stored, and charged, already.
	unknownUntil time.Time

	mu        sync.Mutex
	followers map[types.UID]*follower
}

// NewCollector starts nothing until the tenant has a pod with a function.
func NewCollector(dependencies Dependencies, tenant Tenant) *Collector {
	c := &Collector{
		Dependencies: dependencies, tenant: tenant, streams: make(chan struct{}, maxStreams), opens: rate.NewLimiter(openRate, openBurst),
		loaded: make(chan struct{}), followers: map[types.UID]*follower{},
	}
	c.startLoading = sync.OnceFunc(func() { tenant.Go(c.load) })
	return c
}

// Update follows the pod's log from its beginning, as that of the function. It never waits.
func (c *Collector) Update(pod *corev1.Pod, function string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.followers[pod.UID]
	if f == nil {
		f = newFollower(c, pod, function)
		c.followers[pod.UID] = f
		c.startLoading()
		defer c.tenant.Go(f.run)
	}
	f.update(containerOf(pod))
}

// Remove says that the pod has gone. What is still on its way of its log is kept.
func (c *Collector) Remove(pod *corev1.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.followers[pod.UID]; f != nil {
		delete(c.followers, pod.UID)
		last := containerOf(pod)
		last.gone = true
		f.update(last)
	}
}

// load reads how far earlier leaders have come. It goes on trying for the volume, which a restart must not give back.
func (c *Collector) load(ctx context.Context) {
	stored, began := query.ForTenant(c.Database, c.tenant.UID), time.Now()
	for attempt := range loadRetries.Attempts(ctx) {
		limited, cancel := context.WithTimeout(ctx, loadTimeout)
		hours, err := stored.LastDaysVolume(limited)
		if err == nil {
			c.budget.restore(hours, time.Now(), c.tenant.Profile().Limits)
		}
		if attempt == 1 {
			var podsErr error
			if c.stored, podsErr = stored.Pods(limited); podsErr != nil {
				c.unknownUntil = began
			}
			close(c.loaded)
		}
		cancel()
		if err == nil {
			return
		}
	}
}

// progressOf returns how far the pod's log has been stored, as far as is known.
func (c *Collector) progressOf(ctx context.Context, pod types.UID) query.PodProgress {
	select {
	case <-c.loaded:
		if at := slices.IndexFunc(c.stored, func(p query.PodProgress) bool { return p.Pod == pod }); at >= 0 {
			return c.stored[at]
		}
	case <-ctx.Done():
	}
	return query.PodProgress{}
}

// withLog calls read with one of the tenant's streams.
func (c *Collector) withLog(ctx context.Context, pod string, options *corev1.PodLogOptions, read func(io.Reader) error) error {
	select {
	case c.streams <- struct{}{}:
		defer func() { <-c.streams }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := c.opens.Wait(ctx); err != nil {
		return err
	}
	log, err := c.Source(ctx, c.tenant.Namespace, pod, options)
	if err != nil {
		return err
	}
	defer log.Close()
	return read(log)
}

// admit returns nil if the line may be stored. A crash's last lines are kept above the rate.
func (c *Collector) admit(line records.Line, limits profile.Limits, isLast bool) *cut {
	now := time.Now()
	if c.OverShare(c.tenant.UID) {
		return &cut{until: now.Add(volumePause), reason: "the namespace's records take more than its share of the database, until some expire"}
	}
	if !isLast {
		if refusal := c.budget.takeLine(line.Time, limits); refusal != nil {
			return refusal
		}
	}
	if line.Time.Before(c.unknownUntil) {
		return nil
	}
	return c.budget.takeBytes(line.Size(), now, limits)
}
