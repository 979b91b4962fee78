package pods

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

const (
	reportEvery   = time.Second
	reportTimeout = 5 * time.Second
	// reportSize keeps each call well under the executor's limit on a body.
	reportSize = 500
)

// ReportActivity tells the executor which pods are in use, once a second while any is, until ctx ends.
func (f *Fleet) ReportActivity(ctx context.Context, log logr.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.stirred:
		}
		f.mu.Lock()
		pools := f.active
		f.active = nil
		f.mu.Unlock()

		for batch := range slices.Chunk(pools, reportSize) {
			if err := f.report(ctx, batch); errors.Is(err, executorapi.ErrKeysDiffer) {
				log.Error(err, "cannot report activity")
			} else if err != nil {
				log.V(1).Info("cannot report activity; the next report will include it", "error", err.Error())
			}
		}
		pause(ctx, reportEvery)
	}
}

func (f *Fleet) report(ctx context.Context, pools []*Pool) error {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	var activity executorapi.Activity
	for _, p := range pools {
		activity.Functions = append(activity.Functions, p.activity())
	}
	err := f.executor.Report(ctx, activity)
	for _, p := range pools {
		p.reported(err == nil)
	}
	return err
}

func (f *Fleet) enlist(p *Pool) {
	f.mu.Lock()
	f.active = append(f.active, p)
	f.mu.Unlock()
	select {
	case f.stirred <- struct{}{}:
	default:
	}
}

func (p *Pool) occupy(e *endpoint) {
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
func (p *Pool) activity() executorapi.FunctionActivity {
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
func (p *Pool) reported(heard bool) {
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
