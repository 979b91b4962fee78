package tenant

import (
	"fmt"
	"strings"
)

// Count says how many objects of each kind there are, as in "secrets: 1, functions: 3".
func Count(objects []Object) string {
	counts := map[*Kind]int{}
	for _, object := range objects {
		counts[KindOf(object)]++
	}
	var parts []string
	for _, kind := range Kinds {
		if counts[kind] > 0 || kind == Functions {
			parts = append(parts, fmt.Sprintf("%s: %d", kind.Resource.Resource, counts[kind]))
		}
	}
	return strings.Join(parts, ", ")
}
