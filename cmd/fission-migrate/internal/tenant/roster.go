package tenant

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fission-mt/fission-mt/internal/annotation"
)

// IsRoster reports whether the object lists a console tenant's members and keys. It must move with the tenant, which
// would otherwise fall back to its founder, even to one who has been removed.
func IsRoster(object Object) bool {
	return KindOf(object) == ConfigMaps && object.GetName() == annotation.RosterName && MadeByConsole(object)
}

// RenameStand gives a roster's members of one stand the name that this has in another install. A member's ID begins
// with that name. Elsewhere in the roster's JSON, a quote within a text has a backslash before it, and so cannot match.
func RenameStand(roster Object, from, to string) {
	text, _, _ := unstructured.NestedString(roster.Object, "data", annotation.RosterKey)
	for _, field := range []string{`"id":"`, `"sponsor":"`} {
		text = strings.ReplaceAll(text, field+from+"-", field+to+"-")
	}
	// The object has been validated, so its data is a map.
	_ = unstructured.SetNestedField(roster.Object, text, "data", annotation.RosterKey)
}
