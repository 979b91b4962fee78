package functions

import (
	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Change names a write of a Function, so that a replica can tell whether its watches have brought it.
type Change struct {
	Tenant     types.UID `json:"tenant"`
	Function   string    `json:"function"`
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
	Deleted    bool      `json:"deleted,omitempty"`
	// Trigger and TriggerUID are those of the HTTPTrigger that was made with the Function, if one was.
	Trigger    string    `json:"trigger,omitempty"`
	TriggerUID types.UID `json:"triggerUID,omitempty"`
}

func changeOf(t *tenants.Tenant, fn *fv1.Function) Change {
	return Change{Tenant: t.UID, Function: fn.Name, UID: fn.UID, Generation: fn.Generation}
}
