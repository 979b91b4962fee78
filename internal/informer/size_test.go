package informer

import (
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestTheSizeOfAnObjectCoversItsSpec(t *testing.T) {
	megabyte := strings.Repeat("x", 1<<20)
	assert.Greater(t, sizeOf(&fv1.Environment{Spec: fv1.EnvironmentSpec{Runtime: fv1.Runtime{Image: megabyte}}}), 1<<20)
	assert.Greater(t, sizeOf(&corev1.Pod{Spec: corev1.PodSpec{NodeName: megabyte}}), 1<<20)
}
