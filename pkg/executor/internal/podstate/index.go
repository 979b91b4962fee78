package podstate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// OwnerOf is the UID of the Function that the object belongs to, or else of the Environment.
func OwnerOf(object metav1.Object) types.UID {
	return types.UID(cmp.Or(object.GetLabels()[fv1.FUNCTION_UID], object.GetLabels()[fv1.ENVIRONMENT_UID]))
}

// byOwner groups objects by [OwnerOf], and within that by their own UID.
type byOwner[T tenancy.Object] map[types.UID]map[types.UID]T

// replace takes nil for an object that did not exist before, or does not afterwards.
func (index byOwner[T]) replace(before, after T) {
	var none T
	if before != none {
		owner := OwnerOf(before)
		delete(index[owner], before.GetUID())
		if len(index[owner]) == 0 {
			delete(index, owner)
		}
	}
	if after != none {
		owner := OwnerOf(after)
		if index[owner] == nil {
			index[owner] = map[types.UID]T{}
		}
		index[owner][after.GetUID()] = after
	}
}

// of returns the owner's objects, oldest first.
func (index byOwner[T]) of(owner types.UID) []T {
	return slices.SortedFunc(maps.Values(index[owner]), func(a, b T) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), strings.Compare(a.GetName(), b.GetName()))
	})
}
