package managed

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
)

// wantedAnnotation holds the digest of what we last wrote. How it is computed must not change: after an upgrade every
// Deployment would be written again, which drops what others have added to its pods and so replaces them.
const wantedAnnotation = "fission.io/wanted"

// hasDrifted reports whether current must be written to become wanted, which needs its digest.
//
// The two are never equal, because the API server fills in defaults and a webhook may inject a sidecar. So current
// need only contain all that wanted sets. That alone would miss a removal. Say that a tenant takes a variable out of
// its Function: the stored Deployment still contains all that is wanted now. This is why wanted carries a digest of
// itself in an annotation. The digest is different now, so current does not contain that annotation.
func hasDrifted[T metav1.Object](current, wanted T, spec func(T) any) bool {
	return !contains(asJSON(comparedFields(current, spec)), asJSON(comparedFields(wanted, spec)))
}

func addDigest[T metav1.Object](wanted T, spec func(T) any) {
	sum := digest.Short(comparedFields(wanted, spec))
	wanted.SetAnnotations(maputil.Merge(wanted.GetAnnotations(), map[string]string{wantedAnnotation: sum}))
}

func comparedFields[T metav1.Object](object T, spec func(T) any) any {
	return []any{spec(object), object.GetLabels(), object.GetAnnotations(), object.GetOwnerReferences()}
}

// asJSON returns the value as maps, slices and scalars, without the fields that are unset.
func asJSON(value any) (decoded any) {
	// API types always encode and decode.
	encoded, _ := json.Marshal(value)
	_ = json.Unmarshal(encoded, &decoded)
	return decoded
}

// contains reports whether have holds all that want sets. A list must hold the wanted items in their order, and may
// have others between them. Semantic.DeepDerivative would not do: it takes a defaulted number for a difference.
func contains(have, want any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := have.(map[string]any)
		for name, value := range want {
			if !contains(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := have.([]any)
		for _, wantedItem := range want {
			for len(items) > 0 && !contains(items[0], wantedItem) {
				items = items[1:]
			}
			if len(items) == 0 {
				return false
			}
			items = items[1:]
		}
		return true
	default:
		return have == want
	}
}
