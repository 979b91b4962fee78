package routeclaim

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// everyone stands for all tenants, in a claim that would have to list more than maxUnloaded.
	everyone    = "*"
	maxUnloaded = 16
)

// claim is the leader's decision that a trigger has an area. It names the area, and holds it until the leader takes
// the claim away, so a trigger that is edited away and back finds nobody there in between. The tags are for a [Record].
type claim struct {
	Area
	// Since is finer than a condition's own time, which counts seconds.
	Since time.Time `json:"since"`
	// Unloaded has the UIDs of the tenants whose triggers the leader could not read then. See prevails.
	Unloaded []types.UID `json:"unloaded,omitempty"`

	// UnloadedV1 is set in place of Unloaded until a claim of version 1 is migrated.
	UnloadedV1 []string `json:"unseen,omitempty"`
	// messageV1 is empty unless the trigger's status also has the claim in version 1, for older routers.
	messageV1 string
}

// claimKey identifies a claim in any of its forms.
type claimKey struct {
	area  Area
	since int64
}

func (c claim) key() claimKey { return claimKey{c.Area, c.Since.UnixNano()} }

func (c claim) equal(other claim) bool {
	return c.key() == other.key() && c.messageV1 == other.messageV1 &&
		slices.Equal(c.Unloaded, other.Unloaded) && slices.Equal(c.UnloadedV1, other.UnloadedV1)
}

// missed reports whether the leader gave the claim without knowing the owner's.
func (c claim) missed(o *Owner) bool {
	return slices.Contains(c.Unloaded, o.uid) || slices.Contains(c.Unloaded, everyone) || c.missedV1(o.name, o.uid)
}
