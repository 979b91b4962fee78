package webhook

import (
	"context"
	"encoding/json"
	"regexp"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// hugeNumber matches the JSON strings that would take minutes to parse as a quantity, such as "1e-99999999".
var hugeNumber = regexp.MustCompile(`"[+-]?(?:[0-9.]{40,}[0-9A-Za-z.+-]*|[0-9.]+[eE][+-]?[0-9]{3,})"`)

// refuseHugeQuantities refuses an object with a quantity that would take minutes to parse. It runs before the object is
// decoded, since that would stall the webhook, and later each role that watches the object.
func refuseHugeQuantities[T any](next admission.Handler) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		if hugeNumber.Match(request.Object.Raw) {
			// The same text is harmless in another field, where it may be a commit's hash. To tell the two apart, this
			// puts a word in its place: decoding then fails only if the field is a quantity.
			var object T
			replaced := hugeNumber.ReplaceAllLiteral(request.Object.Raw, []byte(`"word"`))
			if err := json.Unmarshal(replaced, &object); err != nil {
				return admission.Denied("a quantity is past the limit of 39 digits, and 2 in its exponent")
			}
		}
		return next.Handle(ctx, request)
	}
}
