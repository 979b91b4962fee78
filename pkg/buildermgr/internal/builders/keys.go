package builders

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

var errNoGrant = errors.New("the RoleBinding fission-tenant-buildermgr does not exist")

// GrantSeen notes which keys the executor has written in the namespace, and has its builders replaced if those are new.
//
// Our own copy of the master key would not tell. After a rotation the executor takes a while to get to each tenant, and
// a pod that we started before that would read the old keys and keep them.
func (f *Factory) GrantSeen(namespace string, grant *rbacv1.RoleBinding) {
	if grant == nil {
		f.keys.Delete(namespace)
		return
	}
	written := grant.Annotations[wellknown.KeysDigestAnnotation]
	before, _ := f.keys.Swap(namespace, written)
	if before == written {
		return
	}
	if fleet, ok := f.fleets.Get(namespace); ok {
		fleet.queueAll()
	}
}

// credentials returns the pod annotation that replaces a builder when its keys change, or when its account is made anew.
func (f *Factory) credentials(account *corev1.ServiceAccount) (string, error) {
	keys, granted := f.keys.Load(account.Namespace)
	if !granted {
		return "", errNoGrant
	}
	return digest.Full(keys, account.UID), nil
}
