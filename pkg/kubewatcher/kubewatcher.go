// Package kubewatcher calls functions with the changes that the tenants' KubernetesWatchTriggers ask for.
package kubewatcher

import (
	"context"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/kubewatcher/internal/subscription"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Run serves until ctx ends. Only the leader among the replicas calls functions.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	p, err := process.New("kubewatcher", common)
	if err != nil {
		return err
	}
	caller, err := invoke.NewCaller("kubewatcher", cfg.RouterURL, p.Master, int64(p.Memory), invoke.NewTransport(), p.Metrics)
	if err != nil {
		return err
	}
	defer caller.Drain()
	term := process.Term{Subscribers: []tenancy.NamespaceSubscriber{subscription.Subscriber(p, caller)}, Alongside: caller.BeginTerm}
	return p.Run(ctx, func(ctx context.Context) error {
		return p.LeadTenants(ctx, func() process.Term { return term })
	})
}
