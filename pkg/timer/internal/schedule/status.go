package schedule

import (
	"context"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/checkpoint"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

// report writes the conditions of one trigger.
func (s *scheduler) report(ctx context.Context, name string) (time.Duration, error) {
	s.forgetReportedSkip(name)
	trigger, wanted := s.conditions(name)
	if trigger == nil {
		s.reporter.Forget(name)
	}
	if len(wanted) == 0 {
		return 0, nil
	}
	return s.reporter.Report(ctx, trigger, trigger.Status.Conditions, wanted)
}

func (s *scheduler) reportAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range s.entries {
		s.reports.Add(name)
	}
}

// forgetReportedSkip takes a skip out of the checkpoint once the trigger's status shows it.
func (s *scheduler) forgetReportedSkip(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[name]
	if e != nil && e.job != nil && e.job.unreported.Tick != 0 && e.job.outbox.SkipsReported(e.trigger.Status.Conditions) {
		e.job.unreported = skip{}
		s.writer.SaveWithin(saveDelay)
	}
}

// conditions returns the trigger, or nil if it is gone, and the conditions that it should have, if they are known yet.
//
// A trigger is Scheduled only once the checkpoint knows it. If the status came first and this leader were killed, the
// next would take the trigger for one that another program has been firing, and pass over its first ticks.
func (s *scheduler) conditions(name string) (*fv1.TimeTrigger, []metav1.Condition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[name]
	if e == nil {
		return nil, nil
	}
	var scheduled metav1.Condition
	switch err := s.writer.Err(); {
	case e.refusal.Reason != "":
		scheduled = e.refusal
	case err != nil:
		scheduled = status.Condition(fv1.TimeTriggerConditionScheduled, false, checkpoint.ReasonFailed, "ticks wait, since the timer "+err.Error())
	case e.job != nil && e.job.recorded:
		scheduled = status.Condition(fv1.TimeTriggerConditionScheduled, true, fv1.TimeTriggerReasonCronRegistered, "fires at "+e.job.cron)
	default:
		return e.trigger, nil
	}
	ready := scheduled
	ready.Type = fv1.TimeTriggerConditionReady
	if e.job == nil {
		return e.trigger, []metav1.Condition{scheduled, ready}
	}
	return e.trigger, append([]metav1.Condition{scheduled}, e.job.outbox.Conditions(ready, e.trigger.Status.Conditions)...)
}
