package recordstore

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
)

// These reads add to replies that are made from the cluster's objects, and so give up soon. They have accounts of their
// own, so that they do not wait behind a search or an export.

const lastRuns = 5

// LastRuns returns the newest calls of the function by each of the schedules.
func (c *Client) LastRuns(ctx context.Context, tenant types.UID, function string, schedules []string) (map[string][]query.Invocation, error) {
	ctx, cancel := context.WithTimeout(ctx, extraTimeout)
	defer cancel()
	return Tenant(ctx, c, AccountOf(tenant)+"/extras", tenant, func(ctx context.Context, t query.Tenant) (map[string][]query.Invocation, error) {
		return t.LastRuns(ctx, function, schedules, lastRuns)
	})
}

// Month returns the tenants' usage in this month, in UTC.
func (c *Client) Month(ctx context.Context, tenants []types.UID) (map[types.UID]records.Usage, error) {
	ctx, cancel := context.WithTimeout(ctx, extraTimeout)
	defer cancel()
	return read(ctx, c, Operators+"/extras", func(ctx context.Context) (map[types.UID]records.Usage, error) {
		return query.ForOperator(c.pool).UsageSince(ctx, StartOfMonth(time.Now()), tenants)
	})
}

// LiveTenants returns all that the recorder has seen, and has not seen deleted.
func (c *Client) LiveTenants(ctx context.Context) (tenants []types.UID, _ error) {
	known, err := All(ctx, c, func(ctx context.Context, all query.Operator) ([]query.KnownTenant, error) {
		return all.Tenants(ctx, records.Active, records.Suspended)
	})
	for _, tenant := range known {
		tenants = append(tenants, tenant.TenantUID)
	}
	return tenants, err
}

// StartOfMonth is in UTC.
func StartOfMonth(at time.Time) time.Time {
	year, month, _ := at.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}
