// Package executor provisions tenants and runs their functions' pods.
package executor

import (
	"context"

	"github.com/fission-mt/fission-mt/pkg/role"
)

// Run serves until ctx ends.
func Run(ctx context.Context, common role.Config, _ Config) error {
	<-ctx.Done()
	return common.Validate()
}
