// Package triggerrole is what the trigger roles, such as the timer, have in common: how they start, how they follow a
// tenant's limit on triggers, and how they write their triggers' conditions.
//
// A new trigger role passes a [NewSubscriber] to [Run]. For each tenant, its subscriber watches the triggers, gives each
// a [delivery.Outbox], and records what it has sent with package checkpoint. The timer is the smaller example.
// [role.All] says where else a role must be listed.
package triggerrole

import (
	"context"

	"github.com/fission-mt/fission-mt/pkg/internal/delivery"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// NewSubscriber returns a role's part of each tenant, which calls functions through the caller.
type NewSubscriber func(*process.Process, *delivery.Caller) tenancy.NamespaceSubscriber

// Run runs the role of that name until ctx ends. Only the leader among its replicas follows the tenants.
func Run(ctx context.Context, name string, common role.Config, routerURL string, newSubscriber NewSubscriber) error {
	p, err := process.New(name, common)
	if err != nil {
		return err
	}
	caller, err := delivery.NewCaller(name, routerURL, p.Master, int64(p.Memory), delivery.NewTransport(), p.Metrics)
	if err != nil {
		return err
	}
	defer caller.Drain()
	term := process.Term{
		Subscribers: []tenancy.NamespaceSubscriber{newSubscriber(p, caller)},
		Alongside:   func(ctx context.Context, _ *tenancy.Manager) { caller.BeginTerm(ctx) },
	}
	return p.Run(ctx, func(ctx context.Context) error {
		return p.LeadTenants(ctx, func() process.Term { return term })
	})
}
