package objects

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestAnEnvironmentsNameSaysWhatItHolds(t *testing.T) {
	memory := func(size string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(size)}
	}
	resources := corev1.ResourceRequirements{Requests: memory("32Mi"), Limits: memory("128Mi")}
	languages := Languages{
		"python": {Image: "python", BuilderImage: "pip", PoolSize: 2, Resources: resources},
		"go":     {Image: "go", BuilderImage: "compiler", PoolSize: 1, Resources: resources},
		"php":    {},
	}
	for name, want := range map[string]string{
		"python-env":       `32Mi of 128Mi, pool 2, builder ""`,
		"python-env-512mi": `128Mi of 512Mi, pool 2, builder ""`,
		"python-env-1gi":   `256Mi of 1Gi, pool 0, builder ""`,
		"python-build":     `32Mi of 128Mi, pool 0, builder "pip"`,
		"go-env":           `32Mi of 128Mi, pool 1, builder "compiler"`,
		"go-env-256mi":     `64Mi of 256Mi, pool 1, builder ""`,
	} {
		spec := languages.Environment("tenant", name).Spec
		assert.Equal(t, want, fmt.Sprintf("%s of %s, pool %d, builder %q",
			spec.Resources.Requests.Memory(), spec.Resources.Limits.Memory(), spec.Poolsize, spec.Builder.Image), name)
		assert.Equal(t, name, SizedEnvironment(languages.Unsized(name)))
	}
	for _, operators := range []string{"python", "php-env", "own-env-256mi", "python-env-256", "python-env-large"} {
		assert.Empty(t, languages.Of(operators), operators)
	}
}
