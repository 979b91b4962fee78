package invoke

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// AwaitPath, on a router's internal listener, takes a signed POST of an [Await] in JSON. It answers 200 with an
// [Awaited] as soon as no call that arrives at that replica can miss the change, or after [AwaitTimeoutSeconds].
const (
	AwaitPath           = "/fission-await"
	AwaitTimeoutSeconds = 10
)

// Await names writes that the API server has stored.
type Await struct {
	Namespace    string    `json:"namespace"`
	NamespaceUID types.UID `json:"namespaceUID"`
	Functions    []Written `json:"functions,omitempty"`
	// Triggers are HTTPTriggers. One that is public must also be served, or have been refused.
	Triggers []Written `json:"triggers,omitempty"`
}

// Validate refuses what no replica could ever show.
func (a Await) Validate() error {
	if a.Namespace == "" || a.NamespaceUID == "" {
		return errors.New("namespace and namespaceUID must be set")
	}
	for _, written := range slices.Concat(a.Functions, a.Triggers) {
		if written.Name == "" || written.UID == "" {
			return errors.New("each object must have a name and a uid")
		}
		if version := written.ResourceVersion; version != "" {
			if _, err := resourceversion.CompareResourceVersion(version, version); err != nil {
				return fmt.Errorf("%s: %w", written.Name, err)
			}
		}
	}
	return nil
}

// Written is one version of an object. A later version satisfies it too, and so does the object's later deletion.
type Written struct {
	Name            string    `json:"name"`
	UID             types.UID `json:"uid"`
	ResourceVersion string    `json:"resourceVersion,omitempty"`
	// Deleted asks that the object with that UID be gone.
	Deleted bool `json:"deleted,omitempty"`
}

// Awaited is the answer to an [Await].
type Awaited struct {
	// Shown is false if the time ran out.
	Shown bool `json:"shown"`
	// Refusal says why one of the triggers is not served, if that is so.
	Refusal string `json:"refusal,omitempty"`
}
