package profile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

func TestAQuotaIsReadAsPeopleTypeIt(t *testing.T) {
	want := corev1.ResourceList{"pods": resource.MustParse("0"), "count/functions.fission.io": resource.MustParse("5")}
	for _, text := range []string{
		"pods=0,count/functions.fission.io=5",
		" pods=0, count/functions.fission.io=5,",
		"pods=0\r\ncount/functions.fission.io=5\r\n",
	} {
		have, err := profile.ParseQuota(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, have, text)
	}
}

func TestABadEntryOfAQuotaIsQuoted(t *testing.T) {
	for _, entry := range []string{"pods", "pods=", "=5", "pods=many", "pods=-1", "pods:5", "pod=5", "pods=1.5", "count/=1", "limit.cpu=1", "pods=5;secrets=1"} {
		_, err := profile.ParseQuota("limits.cpu=1," + entry)
		assert.ErrorContains(t, err, `"`+entry+`"`)
	}
}
