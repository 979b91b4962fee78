package status

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestFieldsHonouredExistsOnlyWhileAFieldIsIgnored(t *testing.T) {
	object, ignored := &metav1.ObjectMeta{}, Fields(map[string]bool{"b": true, "unset": false, "a": true})
	conditions, changed := MergeWithIgnored(object, nil, ignored)
	assert.True(t, changed)
	require.Len(t, conditions, 1)
	assert.Equal(t, metav1.ConditionFalse, conditions[0].Status)
	assert.Equal(t, "these fields have no effect here: a, b", conditions[0].Message)

	_, changed = MergeWithIgnored(object, conditions, ignored)
	assert.False(t, changed)

	conditions, changed = MergeWithIgnored(object, conditions, nil)
	assert.True(t, changed)
	assert.Empty(t, conditions)
}
