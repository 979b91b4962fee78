package process

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"
	"time"
)

// With the chart's preStop delay, these fit into the pod's termination grace period.
const (
	defaultQuietPeriod = 2 * time.Second
	maxDrainDelay      = 5 * time.Second
	// drainTimeout is what the requests under way get to finish.
	drainTimeout = 60 * time.Second

	drainPoll = 20 * time.Millisecond
)

// serveAndDrain runs serve, which must shut down gracefully when its context ends, and adds what net/http's shutdown lacks.
//
// That shutdown closes kept-alive connections under clients that are about to use them. So when ctx ends, each response
// first tells its client to close. The listener closes only after quietPeriod (2 s if zero) without a request, which
// shows that those clients have moved on. That shutdown also does not wait for upgraded connections, and this does.
func serveAndDrain(ctx context.Context, handler http.Handler, quietPeriod time.Duration, serve func(context.Context, http.Handler) error) error {
	d := &drain{next: handler, stopping: ctx, quietPeriod: cmp.Or(quietPeriod, defaultQuietPeriod), epoch: time.Now()}
	listening, closeListener := context.WithCancel(context.WithoutCancel(ctx))
	defer closeListener()
	served := make(chan error, 1)
	go func() { served <- serve(listening, d) }()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	awaitWithin(maxDrainDelay, func() bool { return time.Since(d.epoch) >= time.Duration(d.busyUntil.Load()) })
	closeListener()
	awaitWithin(drainTimeout, func() bool { return d.underWay.Load() == 0 })
	return <-served
}

type drain struct {
	next        http.Handler
	stopping    context.Context
	quietPeriod time.Duration
	underWay    atomic.Int64
	// busyUntil counts from epoch, which keeps it on the monotonic clock.
	epoch     time.Time
	busyUntil atomic.Int64
}

func (d *drain) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.underWay.Add(1)
	defer d.underWay.Add(-1)
	if !r.Close {
		d.expectMore()
		defer d.expectMore()
	}
	if d.stopping.Err() != nil && r.Header["Upgrade"] == nil {
		w.Header().Set("Connection", "close")
	}
	d.next.ServeHTTP(w, r)
}

func (d *drain) expectMore() { d.busyUntil.Store(int64(time.Since(d.epoch) + d.quietPeriod)) }

func awaitWithin(limit time.Duration, done func() bool) {
	for giveUp := time.Now().Add(limit); !done() && time.Now().Before(giveUp); {
		time.Sleep(drainPoll)
	}
}
