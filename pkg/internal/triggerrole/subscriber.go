package triggerrole

import (
	"context"
	"math"
	"sync"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Limit returns how many triggers of one kind the tenant may have, given what its profile says. Static namespaces
// have no limit.
func Limit(tenant *tenancy.Tenant, ofProfile int) int {
	if tenant.Static() {
		return math.MaxInt
	}
	return ofProfile
}

// Subscriber returns a subscriber that calls add for each new tenant. It calls the function that add returns whenever
// that tenant's profile may have changed. It calls remove for each former tenant, whose triggers that must mark as suspended.
func Subscriber(part string, remove func(context.Context, *tenancy.Tenant) error,
	add func(context.Context, *tenancy.Tenant) (resync func(), err error),
) tenancy.NamespaceSubscriber {
	var resyncs sync.Map
	return tenancy.Subscriber{
		Part:   part,
		Remove: remove,
		Add: func(ctx context.Context, tenant *tenancy.Tenant) error {
			resync, err := add(ctx, tenant)
			if err == nil {
				resyncs.Store(tenant, resync)
				tenant.Defer(func() { resyncs.Delete(tenant) })
			}
			return err
		},
		Resync: func(_ context.Context, tenant *tenancy.Tenant) error {
			if resync, found := resyncs.Load(tenant); found {
				resync.(func())()
			}
			return nil
		},
	}
}
