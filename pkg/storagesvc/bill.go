package storagesvc

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/api"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const billInterval = 5 * time.Second

// bill gives the ledger each tenant's stored bytes, until ctx ends. It writes once an hour, and when they have grown.
func bill(ctx context.Context, tenants *tenancy.Registry[*api.Tenant], meter *store.Meter, writer *records.Writer) {
	var hour time.Time
	var billed map[types.UID]int64
	wait.UntilWithContext(ctx, func(context.Context) {
		now := time.Now()
		if !now.Truncate(time.Hour).Equal(hour) {
			hour = now.Truncate(time.Hour)
			billed = map[types.UID]int64{}
		}
		for tenant := range tenants.All {
			owner := tenant.UID()
			if tenant.Namespace().Annotations[annotation.RestoreArchives] == string(owner) {
				owner = ""
			}
			if stored, _ := meter.StoredBytes(tenant.Name(), owner); stored > billed[tenant.UID()] {
				billed[tenant.UID()] = stored
				writer.StoredBytes(records.Tenant{UID: tenant.UID(), Namespace: tenant.Name()}, now, stored)
			}
		}
	}, billInterval)
}
