package pods

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
)

const (
	reportInterval = time.Second
	reportTimeout  = 5 * time.Second
	// stopTimeout bounds the last report, which delays the end of the process.
	stopTimeout = time.Second
	// reportSize keeps each call well under the executor's limit on a body.
	reportSize = 500
)

// Executor is what [executorapi.Client] does.
type Executor interface {
	Ensure(context.Context, executorapi.PodRequest) ([]podstatus.Endpoint, error)
	Reserve(context.Context, executorapi.PodRequest) (endpoint podstatus.Endpoint, release func(), err error)
	Report(context.Context, executorapi.Activity) error
}

// Options are the same for all tenants.
type Options struct {
	// Name tells the executor which replica reports. It should outlast a restart, and is random if empty.
	Name string
	HTTP podhttp.Options
	// Master gives the keys with which pods' agents are asked.
	Master keys.Source
	// Pods is asked about a pod whose runtime has ended, if the tenant's watch does not show it.
	Pods func(namespace string) PodReader
	// FunctionQueue and TenantQueue limit the requests that wait for a pod.
	FunctionQueue, TenantQueue int
	// ReportInterval is the time between two activity reports. Zero means the second that the executor expects.
	ReportInterval time.Duration
	// PostmortemTimeout is how long a call waits for the kubelet to say why its runtime has ended. Zero means 5 s.
	PostmortemTimeout time.Duration
}

// Fleet is what the balancers of all tenants share: the options, the executor, and the reports to it.
type Fleet struct {
	executor Executor
	options  Options

	mu sync.Mutex
	// active holds the balancers with something to report, and stuck the pods to be replaced.
	active []*Balancer
	stuck  []executorapi.FunctionActivity
}

// NewFleet returns a fleet whose [Fleet.ReportActivity] must be run.
func NewFleet(executor Executor, options Options) *Fleet {
	options.Name = cmp.Or(options.Name, rand.Text())
	options.ReportInterval = cmp.Or(options.ReportInterval, reportInterval)
	options.PostmortemTimeout = cmp.Or(options.PostmortemTimeout, postmortemTimeout)
	return &Fleet{executor: executor, options: options}
}

// ReportActivity tells the executor at each interval which pods are in use, until ctx ends. No request may be under
// way then.
func (f *Fleet) ReportActivity(ctx context.Context, log logr.Logger) {
	for sequence := int64(1); ctx.Err() == nil; sequence++ {
		err := f.reportAll(ctx, sequence)
		if errors.Is(err, executorapi.ErrKeysDiffer) {
			log.Error(err, "cannot report activity")
		} else if err != nil {
			log.V(1).Info("cannot report activity; the next report will include it", "error", err.Error())
		}
		if err != nil {
			// The gap tells the executor that the next report may be older than its last sight of this one.
			sequence++
		}
		sleep(ctx, f.options.ReportInterval)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	// If this fails, draining pods wait for their functions' timeouts until the executor has forgotten the replica.
	_ = f.send(last, executorapi.Activity{Router: f.options.Name, Stopped: true})
}

// reportAll sends one report, in as many parts as it takes. Only the last part names the replica and the sequence
// number, and only if all others arrived, since that tells the executor that it has heard everything.
func (f *Fleet) reportAll(ctx context.Context, sequence int64) error {
	f.mu.Lock()
	balancers := f.active
	f.active = nil
	stuck := f.stuck[:min(len(f.stuck), reportSize)]
	f.stuck = f.stuck[len(stuck):]
	f.mu.Unlock()

	var failed error
	for len(balancers) > reportSize {
		failed = errors.Join(failed, f.report(ctx, balancers[:reportSize], executorapi.Activity{}))
		balancers = balancers[reportSize:]
	}
	last := executorapi.Activity{Stuck: stuck}
	if failed == nil {
		last.Router = f.options.Name
		last.Sequence = sequence
	}
	return errors.Join(failed, f.report(ctx, balancers, last))
}

func (f *Fleet) report(ctx context.Context, balancers []*Balancer, activity executorapi.Activity) error {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	for _, b := range balancers {
		activity.Functions = append(activity.Functions, b.beginReport())
	}
	err := f.send(ctx, activity)
	for _, b := range balancers {
		b.endReport(err == nil)
	}
	return err
}

// send adds what every report says of this replica.
func (f *Fleet) send(ctx context.Context, activity executorapi.Activity) error {
	activity.Authenticates = true
	return f.executor.Report(ctx, activity)
}

// markActive puts the balancer in the next report.
func (f *Fleet) markActive(b *Balancer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.active = append(f.active, b)
}

// markStuck puts one pod in the next report. If that is lost, the caller must repeat it.
func (f *Fleet) markStuck(stuck executorapi.FunctionActivity) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.ContainsFunc(f.stuck, func(other executorapi.FunctionActivity) bool { return other.Pods[0] == stuck.Pods[0] }) {
		f.stuck = append(f.stuck, stuck)
	}
}
