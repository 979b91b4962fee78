package views

import (
	"context"

	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// CheckFunction returns a 404 unless the tenant has the function.
func (r *Reader) CheckFunction(ctx context.Context, t tenants.Tenant, name string) error {
	_, err := r.function(ctx, t, name)
	return err
}

// BuildLog returns that of the release that the function runs.
func (r *Reader) BuildLog(ctx context.Context, t tenants.Tenant, name string) (string, error) {
	_, pkg, err := r.withPackage(ctx, t, name)
	if err != nil {
		return "", err
	}
	return pkg.Status.BuildLog, nil
}
