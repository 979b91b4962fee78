package pods

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

const (
	reportInterval = time.Second
	reportTimeout  = 5 * time.Second
	// stopTimeout bounds the last report, which delays the end of the process.
	stopTimeout = time.Second
	// reportSize keeps each call well under the executor's limit on a body.
	reportSize = 500
)

// ReportActivity tells the executor once a second which pods are in use, until ctx ends. No request may be under way then.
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
		pause(ctx, reportInterval)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	// If this fails, retiring pods wait for their functions' timeouts until the executor has forgotten the replica.
	_ = f.executor.Report(last, executorapi.Activity{Router: f.options.Name, Stopped: true})
}

// reportAll sends one report, in as many parts as it takes.
func (f *Fleet) reportAll(ctx context.Context, sequence int64) error {
	f.mu.Lock()
	balancers := f.active
	stuck := f.stuck[:min(len(f.stuck), reportSize)]
	f.active, f.stuck = nil, f.stuck[len(stuck):]
	f.mu.Unlock()

	var failed error
	for len(balancers) > reportSize {
		failed = errors.Join(failed, f.report(ctx, balancers[:reportSize], executorapi.Activity{}))
		balancers = balancers[reportSize:]
	}
	last := executorapi.Activity{Stuck: stuck}
	if failed == nil {
		last.Router, last.Sequence = f.options.Name, sequence
	}
	return errors.Join(failed, f.report(ctx, balancers, last))
}

func (f *Fleet) report(ctx context.Context, balancers []*Balancer, activity executorapi.Activity) error {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	for _, p := range balancers {
		activity.Functions = append(activity.Functions, p.activity())
	}
	err := f.executor.Report(ctx, activity)
	for _, p := range balancers {
		p.reported(err == nil)
	}
	return err
}

func (f *Fleet) enlist(p *Balancer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.active = append(f.active, p)
}

// reportStuck puts the pod in the next report. If that is lost, the caller must repeat it.
func (p *Balancer) reportStuck(pod types.UID) {
	p.mu.Lock()
	stuck := executorapi.FunctionActivity{Function: p.spec.Function, Pods: []types.UID{pod}}
	p.mu.Unlock()
	f := p.tenant.fleet
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.ContainsFunc(f.stuck, func(other executorapi.FunctionActivity) bool { return other.Pods[0] == pod }) {
		f.stuck = append(f.stuck, stuck)
	}
}

func (p *Balancer) occupy(e *endpoint) {
	e.busy++
	e.used = true
	if !e.listed {
		e.listed = true
		if p.active = append(p.active, e); len(p.active) == 1 {
			p.tenant.fleet.enlist(p)
		}
	}
}

// activity includes pods that have left but still have a request, which the executor lets finish.
func (p *Balancer) activity() executorapi.FunctionActivity {
	p.mu.Lock()
	defer p.mu.Unlock()
	activity := executorapi.FunctionActivity{Function: p.spec.Function}
	for _, e := range p.active {
		activity.Pods = append(activity.Pods, e.Pod)
		e.used = e.load() > 0
	}
	return activity
}

// reported keeps for the next report what was used since this one, and what the executor has not heard.
func (p *Balancer) reported(heard bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active = slices.DeleteFunc(p.active, func(e *endpoint) bool {
		e.listed = e.used || !heard && !e.retired.Load()
		return !e.listed
	})
	if len(p.active) > 0 {
		p.tenant.fleet.enlist(p)
	}
}
