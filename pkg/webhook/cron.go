package webhook

import (
	"fmt"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/cronspec"
)

// cronRule refuses the schedules that the timer would, so that their author hears of it at once.
type cronRule struct{}

func (cronRule) Validate(trigger *fv1.TimeTrigger) error {
	if _, err := cronspec.Parse(trigger.Spec.Cron, trigger.CreationTimestamp.Time); err != nil {
		return fmt.Errorf("cron %.100q: %w", trigger.Spec.Cron, err)
	}
	return nil
}
