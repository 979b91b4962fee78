package naming_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

func TestEveryObjectNameFits(t *testing.T) {
	labels, containers := map[string]bool{}, map[string]bool{}
	objects := []string{"a", "a.b", "a-b", "fetcher", strings.Repeat("a", 63), strings.Repeat("a", 64), strings.Repeat("a.", 126) + "a", strings.Repeat("a.", 126) + "b"}
	for _, name := range objects {
		assert.Empty(t, validation.IsValidLabelValue(naming.LabelValue(name)), name)
		assert.Empty(t, validation.IsDNS1123Label(naming.ContainerName(name)), name)
		assert.Empty(t, validation.IsDNS1035Label(naming.DNSLabel("pool", name, digest.Short(name))), name)
		labels[naming.LabelValue(name)], containers[naming.ContainerName(name)] = true, true
	}
	assert.Len(t, labels, len(objects))
	assert.Len(t, containers, len(objects))
	assert.NotContains(t, containers, wellknown.AgentContainer)
	assert.Equal(t, "a.b", naming.LabelValue("a.b"))
}
