package provision

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

var triggerWritersBackoff = backoff.Exponential{Initial: 50 * time.Millisecond, Max: 2 * time.Second}

// triggerWriters are the roles that alone may write their triggers' status. In a removal they need their rights until
// they have marked those as suspended.
func triggerWriters() []grantee {
	writers := []grantee{router}
	for _, name := range role.Names(role.Trigger) {
		writers = append(writers, grantee(name))
	}
	return writers
}

// allBut returns a field selector for the RoleBindings of all other grantees.
func allBut(spared ...grantee) string {
	var terms []fields.Selector
	for _, g := range spared {
		terms = append(terms, fields.OneTermNotEqualSelector("metadata.name", g.binding()))
	}
	return fields.AndSelectors(terms...).String()
}

// hasTriggerWriter reports whether any of those roles still has its condition on the Namespace.
func hasTriggerWriter(namespace *corev1.Namespace) bool {
	return slices.ContainsFunc(triggerWriters(), func(g grantee) bool {
		phase, _ := tenancy.Published(namespace, string(g))
		return phase != ""
	})
}

// awaitTriggerWriters waits until each has taken its condition off the Namespace, which a role does when its own
// removal has ended. It gives up without an error, since rights must not outlast a tenant for as long as a role is down.
// It does not end its turn, or a thousand removals would run ahead of those roles and all ask at once.
func (p *Provisioner) awaitTriggerWriters(ctx context.Context, former *corev1.Namespace) error {
	if !hasTriggerWriter(former) {
		return nil
	}
	_, err := poll(ctx, triggerWritersBackoff, p.cfg.Timings.TriggerWriters, func() (bool, error) {
		now, err := p.cfg.Kube.CoreV1().Namespaces().Get(ctx, former.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		// If the label is back, so are the conditions, and the tenant is waiting for this removal to end.
		stillFormer := now.UID == former.UID && now.DeletionTimestamp == nil && !p.cfg.Tenancy.Wants(now)
		return !hasTriggerWriter(now) || !stillFormer, nil
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("waiting for the other roles: %w", err)
	}
	return nil
}
