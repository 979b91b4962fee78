package provision

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// tenantKeys writes the Secret with one tenant's keys.
//
// The Secret is watched only while the tenant has pods, because each such watch is the tenant's own. How then does a
// new leader know that a thousand idle tenants have the present keys, without reading a thousand Secrets? Once a
// Secret is written, the digest of its keys goes into an annotation on buildermgr's RoleBinding, and all RoleBindings
// are in one watch. buildermgr reads the same annotation, to replace its builders only once their new keys are there.
type tenantKeys struct {
	handle *tenancy.Tenant
	kube   kubernetes.Interface
	ring   *keys.Ring
	// needed says whether the Secret should be watched. [Provisioner.NeedKeys] sets it, from any goroutine.
	needed atomic.Bool

	// master is the master key of this pass. The digest is that of the tenant's keys that derive from it.
	master keys.Pair
	digest string
	// written is set once this executor has written those keys.
	written bool
	// cache and stopWatch are nil while the Secret is not watched.
	cache     *tenancy.Cache[*corev1.Secret]
	stopWatch func()
}

// readMasterKey fixes the key for one pass, so that the Secret and the pods' fingerprint come from the same one.
func (k *tenantKeys) readMasterKey() {
	configured := k.ring.Configured()
	if bytes.Equal(configured.Current, k.master.Current) && bytes.Equal(configured.Old, k.master.Old) {
		return
	}
	data := keysSecret(configured, k.handle.Name(), k.handle.UID()).Data
	k.master = configured
	k.digest = digest.Full(data)
	k.written = false
}

// annotations are those that buildermgr's RoleBinding has once the keys are written.
func (k *tenantKeys) annotations() map[string]string {
	return map[string]string{wellknown.KeysDigestAnnotation: k.digest}
}

// updateWatch starts or stops the watch of the Secret, as the keys are needed.
func (k *tenantKeys) updateWatch(ctx context.Context) (err error) {
	needed := k.needed.Load()
	switch {
	case needed && k.cache == nil:
		k.cache, k.stopWatch, err = tenancy.WatchUntilStopped(ctx, k.handle, tenancy.Kind[*corev1.Secret]{
			Resource:      "secrets",
			Client:        tenancy.ClientFor(k.kube.CoreV1().Secrets),
			FieldSelector: "metadata.name=" + fv1.TenantAuthKeysSecret,
		}, func(_, _ *corev1.Secret) { k.handle.RequestResync() })
	case !needed && k.cache != nil:
		k.stopWatch()
		k.cache = nil
		k.stopWatch = nil
	}
	return err
}

// ensure writes the Secret unless it is known to be right: from its watch if there is one, and otherwise from our own
// write or from buildermgr's RoleBinding, which may be nil.
func (k *tenantKeys) ensure(ctx context.Context, buildermgrBinding *rbacv1.RoleBinding) error {
	recorded := buildermgrBinding != nil && hasAnnotations(buildermgrBinding, k.annotations())
	if k.cache == nil && (k.written || recorded) {
		return nil
	}
	wanted := keysSecret(k.master, k.handle.Name(), k.handle.UID())
	current := k.cache.Get(wanted.Name)
	if current != nil && !isProvisioned(current) {
		// The admission policy refuses every write that leaves the label off. Without a current object, the apply that
		// restores it comes before the patch of the data.
		current = nil
	}
	if current != nil && maps.EqualFunc(current.Data, wanted.Data, bytes.Equal) {
		return nil
	}
	if err := k.checkNamespaceUID(ctx); err != nil {
		return err
	}
	immutable := func(secret *corev1.Secret) bool { return ptr.Deref(secret.Immutable, false) }
	err := applyOrRecreate(ctx, k.handle, k.kube.CoreV1().Secrets(wanted.Namespace), current, wanted, immutable, "data")
	k.written = err == nil
	return wrapError("Secret", wanted.Name, err)
}

// checkNamespaceUID keeps a tenant's keys out of a later namespace of the same name, which a lagging watch may hide.
func (k *tenantKeys) checkNamespaceUID(ctx context.Context) error {
	namespace, err := k.kube.CoreV1().Namespaces().Get(ctx, k.handle.Name(), metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the namespace: %w", err)
	}
	if namespace.UID != k.handle.UID() {
		return errors.New("the namespace has been deleted and made again")
	}
	return nil
}
