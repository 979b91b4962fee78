package e2e

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// retired has the names of the namespaces whose tests have ended, as its keys.
var retired sync.Map

// retire takes the label off a namespace, which ends its functions' pods, and has it deleted once all tests have ended.
// To delete one, Kubernetes goes through every kind of object again and again until the last pod is gone, which would
// slow down the tests that still run.
func retire(t testing.TB, name string) {
	t.Helper()
	retired.Store(name, nil)
	unlabel := fmt.Appendf(nil, `{"metadata": {"labels": {%q: null}}}`, tenancy.ManagedLabel)
	_, err := kube.CoreV1().Namespaces().Patch(context.Background(), name, types.MergePatchType, unlabel, metav1.PatchOptions{})
	if !apierrors.IsNotFound(err) {
		assert.NoError(t, err)
	}
}

func deleteRetired() error {
	for name := range retired.Range {
		err := kube.CoreV1().Namespaces().Delete(context.Background(), name.(string), metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting the namespace %s: %w", name, err)
		}
	}
	return nil
}
