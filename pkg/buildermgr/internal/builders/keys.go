package builders

import (
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

var errNoGrant = errors.New("the RoleBinding fission-tenant-buildermgr does not exist")

// keysDigests are the two digests of a tenant's keys that the executor puts on our RoleBinding once it has written them.
type keysDigests struct{ full, short string }

// GrantSeen notes which keys the executor has written in the namespace, and has its builders replaced if those are new.
//
// Our own copy of the master key would not tell. After a rotation the executor takes a while to get to each tenant, and
// a pod that we started before that would read the old keys and keep them.
func (f *Factory) GrantSeen(namespace string, grant *rbacv1.RoleBinding) {
	if grant == nil {
		f.keys.Delete(namespace)
		return
	}
	digests := keysDigests{full: grant.Annotations[wellknown.KeysDigestAnnotation], short: grant.Annotations[annotation.Keys]}
	before, _ := f.keys.Swap(namespace, digests)
	if before == digests {
		return
	}
	if fleet, ok := f.fleets.Get(namespace); ok {
		fleet.queueAll()
	}
}

func (f *Factory) keysOf(namespace string) (digests keysDigests, granted bool) {
	value, _ := f.keys.Load(namespace)
	digests, granted = value.(keysDigests)
	return digests, granted
}

// credentials returns the pod annotation that replaces a builder when its keys change, or when its account, and with it
// its token, is made anew. The Deployment may be nil.
//
// Earlier releases stored a short digest there. A builder that has the one for the present keys and account keeps it,
// so that an upgrade does not replace its pod. It gets the full digest with the next change of either.
func (d keysDigests) credentials(account types.UID, current *appsv1.Deployment) string {
	earlier := digest.Short([]any{d.short, account})
	if current != nil && current.Spec.Template.Annotations[wellknown.CredentialsAnnotation] == earlier {
		return earlier
	}
	return digest.Full(d.full, d.short, account)
}
