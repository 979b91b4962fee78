package tenants

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
)

// State is what has become of a caller's tenant.
type State string

// A tenant is Active as soon as its namespace exists, which is before it is ready.
const (
	None      State = "none"
	Active    State = "active"
	Suspended State = "suspended"
	Deleting  State = "deleting"
	// Left is what has become of it for a founder who is no member any more.
	Left State = "left"
)

// State changes nothing. A namespace that is not the caller's counts as none.
func (d *Directory) State(ctx context.Context, who identity.Identity) (State, error) {
	namespace, err := d.Find(who)
	if err == nil && namespace == nil {
		namespace, err = d.fetch(ctx, who)
	}
	switch {
	case errors.Is(err, errNoTenant), err != nil && namespace != nil:
		return None, nil
	case err != nil:
		return "", err
	default:
		return StateOf(namespace), nil
	}
}

// StateOf takes nil for no namespace.
func StateOf(namespace *corev1.Namespace) State {
	switch {
	case namespace == nil:
		return None
	case namespace.DeletionTimestamp != nil:
		return Deleting
	case checkServed(namespace) != nil:
		return Suspended
	default:
		return Active
	}
}
