package workload_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-mt/fission-mt/pkg/internal/workload"
)

func TestEveryObjectNameFits(t *testing.T) {
	labels, containers := map[string]bool{}, map[string]bool{}
	objects := []string{"a", "a.b", "a-b", "fetcher", strings.Repeat("a", 63), strings.Repeat("a", 64), strings.Repeat("a.", 126) + "a", strings.Repeat("a.", 126) + "b"}
	for _, name := range objects {
		assert.Empty(t, validation.IsValidLabelValue(workload.LabelValue(name)), name)
		assert.Empty(t, validation.IsDNS1123Label(workload.ContainerName(name)), name)
		assert.Empty(t, validation.IsDNS1035Label(workload.Name("pool", name, workload.Hash(name))), name)
		labels[workload.LabelValue(name)], containers[workload.ContainerName(name)] = true, true
	}
	assert.Len(t, labels, len(objects))
	assert.Len(t, containers, len(objects))
	assert.NotContains(t, containers, workload.FetcherContainer)
	assert.Equal(t, "a.b", workload.LabelValue("a.b"))
}
