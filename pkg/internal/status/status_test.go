package status_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

func TestLongMessagesAreCutBetweenCharacters(t *testing.T) {
	assert.Equal(t, strings.Repeat("€", 682), status.Condition("Ready", false, "Why", strings.Repeat("€", 5000)).Message)
}

func TestMergeReportsOnlyRealChangesAndKeepsOthers(t *testing.T) {
	object, ready := &metav1.ObjectMeta{Generation: 1}, status.Condition("Ready", true, "Fine", "")
	first, changed := status.Merge(object, []metav1.Condition{{Type: "Foreign"}}, ready)
	assert.True(t, changed)
	require.Len(t, first, 2)
	_, changed = status.Merge(object, first, ready)
	assert.False(t, changed)

	object.Generation = 2
	second, changed := status.Merge(object, first, ready)
	assert.True(t, changed)
	assert.Equal(t, int64(2), second[1].ObservedGeneration)
	assert.Equal(t, first[1].LastTransitionTime, second[1].LastTransitionTime)
	assert.Equal(t, int64(1), first[1].ObservedGeneration, "the cached object is untouched")
}

type patcher struct {
	err          error
	patch        string
	subresources []string
}

func (p *patcher) Patch(_ context.Context, _ string, _ types.PatchType, data []byte, _ metav1.PatchOptions, subresources ...string) (any, error) {
	p.patch, p.subresources = string(data), subresources
	return nil, p.err
}

func TestPatchIsConditionalAndForgivesADeletion(t *testing.T) {
	object := &metav1.ObjectMeta{Name: "x", ResourceVersion: "7"}
	client := &patcher{err: apierrors.NewNotFound(schema.GroupResource{}, "x")}
	require.NoError(t, status.Patch(t.Context(), client, object, map[string]any{"field": 1}))
	assert.JSONEq(t, `{"metadata":{"resourceVersion":"7"},"status":{"field":1}}`, client.patch)
	assert.Equal(t, []string{"status"}, client.subresources)

	client.err = apierrors.NewConflict(schema.GroupResource{}, "x", assert.AnError)
	assert.True(t, apierrors.IsConflict(status.Patch(t.Context(), client, object, nil)))
}
