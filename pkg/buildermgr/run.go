// Package buildermgr gives each Package its status, and builds those that have source.
package buildermgr

import (
	"context"

	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// Run serves the tenants, whenever this replica leads, until ctx ends.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	if err := cfg.validate(); err != nil {
		return err
	}
	proc, err := process.New("buildermgr", common)
	if err != nil {
		return err
	}
	return proc.Run(ctx, func(ctx context.Context) error {
		return proc.LeadTenants(ctx, func() process.Term { return process.Term{} })
	})
}
