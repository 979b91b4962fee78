package apply

import (
	"encoding/json"
	"strings"
)

// Operation is one step of a JSON patch. If one fails, the API server applies none.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// JSONPatch encodes operations whose values are strings or API types.
func JSONPatch(operations []Operation) []byte {
	// Those always encode.
	patch, _ := json.Marshal(operations)
	return patch
}

// LabelPath is the path of a label in an [Operation].
func LabelPath(key string) string { return "/metadata/labels/" + strings.ReplaceAll(key, "/", "~1") }

// AnnotationPath is the path of an annotation in an [Operation].
func AnnotationPath(key string) string {
	return "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1")
}
