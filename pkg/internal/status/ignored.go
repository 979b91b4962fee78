package status

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// honouredCondition exists, and is false, only while the object sets a field to no effect.
const honouredCondition = "FieldsHonoured"

// Fields returns the paths whose value is true, sorted.
func Fields(paths map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(paths)), func(path string) bool { return !paths[path] })
}

// MergeWithIgnored is [Merge], and also names the fields that the object sets to no effect.
func MergeWithIgnored(object metav1.Object, current []metav1.Condition, ignored []string, wanted ...metav1.Condition) (merged []metav1.Condition, changed bool) {
	if len(ignored) == 0 {
		merged, changed = Merge(object, current, wanted...)
		removed := meta.RemoveStatusCondition(&merged, honouredCondition)
		return merged, changed || removed
	}
	message := "these fields have no effect here: " + strings.Join(ignored, ", ")
	return Merge(object, current, append(slices.Clip(wanted), Condition(honouredCondition, false, "FieldsIgnored", message))...)
}
