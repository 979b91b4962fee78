package webhook

import (
	"fmt"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/cronspec"
)

// cronRule refuses a schedule that the timer would refuse or misread, so that its author hears of it at once.
type cronRule struct{}

func (cronRule) Validate(trigger *fv1.TimeTrigger) error {
	if err := cronspec.Check(trigger.Spec.Cron); err != nil {
		return fmt.Errorf("cron %.100q: %w", trigger.Spec.Cron, err)
	}
	return nil
}
