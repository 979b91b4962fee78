package webhook

import (
	"context"
	"encoding/json"
	"regexp"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// hugeNumber matches the JSON strings that would take minutes to parse as a quantity, such as "1e-99999999".
var hugeNumber = regexp.MustCompile(`"[+-]?(?:[0-9.]{40,}[0-9A-Za-z.+-]*|[0-9.]+[eE][+-]?[0-9]{3,})"`)

// refuseHugeQuantities runs before the object is decoded, here and then by each role that watches it.
func refuseHugeQuantities[T any](next admission.Handler) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		if hugeNumber.Match(request.Object.Raw) {
			// The same text is harmless elsewhere, as a commit's hash may be. Only a quantity cannot be a word.
			var object T
			if json.Unmarshal(hugeNumber.ReplaceAllLiteral(request.Object.Raw, []byte(`"word"`)), &object) != nil {
				return admission.Denied("a quantity is past the limit of 39 digits, and 2 in its exponent")
			}
		}
		return next.Handle(ctx, request)
	}
}
