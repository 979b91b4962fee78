package builders

import (
	"errors"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
)

var errNoGrant = errors.New("the RoleBinding fission-tenant-buildermgr does not exist")

// GrantSeen notes which keys the executor has written in the namespace, and has its builders replaced if those are new.
// The master key would not tell: the executor reaches each tenant in its turn, and a pod that started before that
// would keep the old keys.
func (f *Factory) GrantSeen(namespace string, grant *rbacv1.RoleBinding) {
	if grant == nil {
		f.keys.Delete(namespace)
		return
	}
	digest := grant.Annotations[annotation.Keys]
	if before, _ := f.keys.Swap(namespace, digest); before == digest {
		return
	}
	if fleet, ok := f.fleets.Get(namespace); ok {
		fleet.queueAll()
	}
}
