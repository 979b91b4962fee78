package failure

import (
	"errors"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// minMasked is the length from which a text is masked. A shorter one would also be found in line numbers and plain words.
const minMasked = 4

// Mask replaces the values of the Secrets among the objects in a runtime's error. Code that fails to parse a variable
// quotes it, and the message goes into conditions and replies, which show no Secret otherwise.
//
// It goes line by line, since an interpreter prints a value's line breaks in its own way. It cannot find a value that
// the code has changed.
func Mask(err error, objects []agentapi.Object) error {
	typed, ok := errors.AsType[*agentapi.Error](err)
	if !ok {
		return err
	}
	type secret struct{ key, text string }
	var quoted []secret
	for _, object := range objects {
		for key, value := range object.Data {
			for line := range strings.Lines(string(value)) {
				if line = strings.TrimSpace(line); object.Kind == agentapi.Secret && len(line) >= minMasked && strings.Contains(err.Error(), line) {
					quoted = append(quoted, secret{key, line})
				}
			}
		}
	}
	if len(quoted) == 0 {
		return err
	}
	// One value may begin with another.
	slices.SortFunc(quoted, func(a, b secret) int { return len(b.text) - len(a.text) })
	var pairs []string
	for _, s := range quoted {
		pairs = append(pairs, s.text, "[secret "+s.key+"]")
	}
	return New(typed.Code, "%s", strings.NewReplacer(pairs...).Replace(err.Error()))
}
