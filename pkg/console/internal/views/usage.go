package views

import (
	"context"
	"strconv"

	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

// Usage counts Fission's objects itself, since the quota controller can overwrite a new count with an old one and
// leave that for minutes. The other lines are as Kubernetes last counted them.
func (r *Reader) Usage(ctx context.Context, t tenants.Tenant) (profile.Usage, error) {
	quota, err := r.store.Quota(ctx, t.Name)
	if err != nil {
		return nil, err
	}
	usage := profile.UsageOf(quota)
	limits := plan.Limits{Profile: r.store.Profile(t.Name).Limits}
	counted := plan.Counted
	if !t.MadeByConsole() {
		// Its ResourceQuota has no room beyond the limits, so kept releases and stand-ins count too.
		counted = ""
	}
	for _, resource := range []plan.Resource{plan.Functions, plan.Packages, plan.HTTPTriggers, plan.TimeTriggers} {
		hard, limited := profile.LimitsOf(quota)[resource.QuotaName()]
		if !limited {
			continue
		}
		found, err := r.store.ListMetadata(ctx, t.Name, resource, counted)
		if err != nil {
			return nil, err
		}
		amount := profile.Amount{Used: strconv.Itoa(len(found)), Limit: hard.String()}
		if limit, field := limits.ProfileLimit(resource); field != "" && int64(limit) < hard.Value() {
			amount.Limit = strconv.Itoa(limit)
		}
		usage[string(resource)] = amount
	}
	return usage, nil
}
