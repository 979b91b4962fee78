// Package timer calls functions on the schedules of the tenants' TimeTriggers.
package timer

import (
	"context"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/pkg/timer/internal/schedule"
)

// Run serves until ctx ends. Only the leader among the replicas calls functions.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	p, err := process.New("timer", common)
	if err != nil {
		return err
	}
	caller, err := invoke.NewCaller("timer", cfg.RouterURL, p.Master, int64(p.Memory), invoke.NewTransport(), p.Metrics)
	if err != nil {
		return err
	}
	defer caller.Drain()
	term := process.Term{Subscribers: []tenancy.NamespaceSubscriber{schedule.Subscriber(p, caller)}, Alongside: caller.BeginTerm}
	return p.Run(ctx, func(ctx context.Context) error {
		return p.LeadTenants(ctx, func() process.Term { return term })
	})
}
