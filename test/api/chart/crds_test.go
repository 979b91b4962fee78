package chart_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/fission-mt/fission-mt/test/checkout"
)

// The harness cuts the help texts out of the CRDs line by line. Were it to cut more, every API test would run against
// schemas that no user has.
func TestTheTestsCRDsAreTheChartsButForTheirHelpTexts(t *testing.T) {
	t.Parallel()
	crds := cluster.Dynamic.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	files, err := filepath.Glob(checkout.Path("charts/fission-all/crds/*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		manifest, err := os.ReadFile(file)
		require.NoError(t, err)
		var shipped unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal(manifest, &shipped.Object))
		served, err := crds.Get(t.Context(), shipped.GetName(), metav1.GetOptions{})
		require.NoError(t, err)

		want, _, err := unstructured.NestedSlice(shipped.Object, "spec", "versions")
		require.NoError(t, err)
		require.NotEmpty(t, want)
		dropHelpTexts(want)
		got, _, err := unstructured.NestedSlice(served.Object, "spec", "versions")
		require.NoError(t, err)
		assert.Equal(t, want, got, shipped.GetName())
	}
}

func dropHelpTexts(node any) {
	switch node := node.(type) {
	case map[string]any:
		if _, isText := node["description"].(string); isText {
			delete(node, "description")
		}
		for _, child := range node {
			dropHelpTexts(child)
		}
	case []any:
		for _, child := range node {
			dropHelpTexts(child)
		}
	}
}
