// Package timer calls functions on the schedules of the tenants' TimeTriggers.
package timer

import (
	"context"

	"github.com/fission-mt/fission-mt/pkg/internal/triggerrole"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/timer/internal/schedule"
)

// Run serves until ctx ends. Only the leader among the replicas calls functions.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	return triggerrole.Run(ctx, role.Timer, common, cfg.RouterURL, schedule.Subscriber)
}
