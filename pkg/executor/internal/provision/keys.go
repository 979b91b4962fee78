package provision

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// followMasterKey fixes the key for one pass, so that the Secret and the pods' fingerprint come from the same one.
func (t *tenant) followMasterKey() {
	now := t.master.Configured()
	if bytes.Equal(now.Current, t.masterKey.Current) && bytes.Equal(now.Old, t.masterKey.Old) {
		return
	}
	t.masterKey, t.keysWritten = now, false
	t.keysDigest = digest.Short(keysSecret(now, t.handle.Name(), t.handle.UID()).Data)
}

func (t *tenant) watchKeys(ctx context.Context) (err error) {
	switch needed := t.needsKeys.Load(); {
	case needed && t.secrets == nil:
		t.secrets, t.stopSecrets, err = tenancy.WatchUntilStopped(ctx, t.handle, tenancy.Kind[*corev1.Secret]{
			Resource:      "secrets",
			Client:        tenancy.ClientFor(t.kube.CoreV1().Secrets),
			FieldSelector: "metadata.name=" + fv1.TenantAuthKeysSecret,
		}, func(_, _ *corev1.Secret) { t.handle.RequestResync() })
	case !needed && t.secrets != nil:
		t.stopSecrets()
		t.secrets, t.stopSecrets = nil, nil
	}
	return err
}

func (t *tenant) writeKeys(ctx context.Context) error {
	last := t.cachedBinding(t.handle.Name(), buildermgr)
	if t.secrets == nil && (t.keysWritten || last != nil && last.Annotations[annotation.Keys] == t.keysDigest) {
		return nil
	}
	client := t.kube.CoreV1().Secrets(t.handle.Name())
	wanted := keysSecret(t.masterKey, t.handle.Name(), t.handle.UID())
	intact := func(secret *corev1.Secret) bool {
		return secret != nil && maps.EqualFunc(secret.Data, wanted.Data, bytes.Equal) && isProvisioned(secret)
	}
	cached := t.secrets.Get(wanted.Name)
	if intact(cached) {
		return nil
	}
	if err := t.confirmIdentity(ctx); err != nil {
		return err
	}
	current, err := obtain(ctx, t.handle, client, cached, wanted)
	switch {
	case err != nil, intact(current):
	case current.Immutable != nil && *current.Immutable:
		err = replace(ctx, t.handle, client, current, wanted)
	default:
		repaired := current.DeepCopy()
		repaired.Data, repaired.Labels = wanted.Data, maputil.Merge(current.Labels, wanted.Labels)
		_, err = client.Update(ctx, repaired, metav1.UpdateOptions{})
	}
	t.keysWritten = err == nil
	return describe("Secret", wanted, err)
}

// confirmIdentity keeps a tenant's keys out of a successor of the same name, which a lagging watch may hide.
func (t *tenant) confirmIdentity(ctx context.Context) error {
	namespace, err := t.kube.CoreV1().Namespaces().Get(ctx, t.handle.Name(), metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the namespace: %w", err)
	}
	if namespace.UID != t.handle.UID() {
		return errors.New("the namespace has been deleted and made again")
	}
	return nil
}
