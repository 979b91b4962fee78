package builders

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

func TestABuilderIsReplacedForNewKeysOrANewAccountButNotForAnUpgrade(t *testing.T) {
	withCredentials := func(credentials string) *appsv1.Deployment {
		deployment := &appsv1.Deployment{}
		deployment.Spec.Template.Annotations = map[string]string{wellknown.CredentialsAnnotation: credentials}
		return deployment
	}
	keys := keysDigests{full: "0123456789abcdef", short: "0123456789"}
	// This is what the releases that had only the short digest stored for these keys and this account.
	const earlier = "a27f258da7"
	assert.Equal(t, earlier, keysDigests{short: keys.short}.credentials("account", withCredentials(earlier)), "before the executor is upgraded")
	assert.Equal(t, earlier, keys.credentials("account", withCredentials(earlier)), "after it is")
	assert.Len(t, keys.credentials("successor", withCredentials(earlier)), 64)
	assert.Len(t, keysDigests{full: "other", short: "other"}.credentials("account", withCredentials(earlier)), 64)

	full := keys.credentials("account", nil)
	assert.Equal(t, full, keys.credentials("account", withCredentials(full)))
	colliding := keysDigests{full: "0123456789fedcba", short: keys.short}
	assert.NotEqual(t, full, colliding.credentials("account", withCredentials(full)))
}
