// Package router is the role that takes HTTP requests to the pods of tenants' functions.
package router

import (
	"context"

	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// Run serves until ctx ends.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	if err := cfg.validate(); err != nil {
		return err
	}
	p, err := process.New("router", common)
	if err != nil {
		return err
	}
	return p.Run(ctx)
}
