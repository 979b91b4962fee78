// Package maputil merges labels and annotations.
package maputil

import "maps"

// Merge returns a new map of all entries. Later maps win.
func Merge(layers ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}
