package tenant

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestMembersFollowTheirStandToItsNewName(t *testing.T) {
	const others = `{"id":"dev-2","name":"\"id\":\"test-"}`
	data := map[string]any{"roster.json": `[{"id":"test-1","sponsor":"test-1"},` + others + `]`}
	RenameStand(&unstructured.Unstructured{Object: map[string]any{"data": data}}, "test", "prod")
	assert.JSONEq(t, `[{"id":"prod-1","sponsor":"prod-1"},`+others+`]`, data["roster.json"].(string))
}
