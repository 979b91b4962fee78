// Package timer calls functions for the tenants' triggers.
package timer

import (
	"context"

	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// Run serves until ctx ends.
func Run(ctx context.Context, common role.Config, _ Config) error {
	p, err := process.New("timer", common)
	if err != nil {
		return err
	}
	return p.Run(ctx, func(ctx context.Context) error {
		return p.LeadTenants(ctx, func() process.Term { return process.Term{} })
	})
}
