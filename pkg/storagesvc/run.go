// Package storagesvc keeps the archives of Packages, on a volume or in S3, and prunes those that none refers to.
package storagesvc

import (
	"context"

	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// Run serves archives until ctx ends.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	if _, err := cfg.parse(); err != nil {
		return err
	}
	proc, err := process.New("storagesvc", common)
	if err != nil {
		return err
	}
	return proc.Run(ctx)
}
