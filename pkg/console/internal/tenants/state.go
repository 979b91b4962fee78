package tenants

import (
	"context"
	"errors"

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
	case namespace.DeletionTimestamp != nil:
		return Deleting, nil
	case checkServed(namespace) != nil:
		return Suspended, nil
	default:
		return Active, nil
	}
}
