package profile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

func TestAQuotaIsReadAsPeopleTypeIt(t *testing.T) {
	want := corev1.ResourceList{"pods": resource.MustParse("0"), "count/functions.fission.io": resource.MustParse("5")}
	for _, text := range []string{
		"pods=0,count/functions.fission.io=5",
		"pods=0,functions=5",
		"PODS=0,Functions=5,Count/Functions.fission.io=5",
		" pods=0, count/functions.fission.io=5,",
		"pods=0\r\ncount/functions.fission.io=5\r\n",
	} {
		have, err := profile.ParseQuota(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, have, text)
	}
}

func TestABadEntryOfAQuotaIsQuoted(t *testing.T) {
	for _, entry := range []string{
		"pods", "pods=", "=5", "pods=many", "pods=-1", "pods:5", "pod=5", "pods=1.5", "count/=1", "limit.cpu=1", "pods=5;secrets=1",
		"function=5", "count/function.fission.io=5", "functions=0.5", "limits.cpu=2", "deployments.apps=1",
	} {
		_, err := profile.ParseQuota("limits.cpu=1," + entry)
		assert.ErrorContains(t, err, `"`+entry+`"`)
	}
}

// format writes a quota as an annotation would, with the short names in order.
func format(quota corev1.ResourceList) string {
	var entries []string
	for name, limit := range quota {
		entries = append(entries, profile.ShortName(name)+"="+limit.String())
	}
	slices.Sort(entries)
	return strings.Join(entries, ",")
}

func quotaOf(t *testing.T, ofProfile, overrides string) corev1.ResourceList {
	set, err := profile.Parse("default: {quota: {" + ofProfile + "}}")
	require.NoError(t, err)
	quota, err := set[profile.DefaultName].QuotaOf(&corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{annotation.Quota: overrides}},
	})
	require.NoError(t, err)
	return quota
}

func TestEveryNameThatUsageShowsOverridesItsLine(t *testing.T) {
	for _, line := range []corev1.ResourceName{
		"count/functions.fission.io", "count/packages.fission.io", "count/httptriggers.fission.io", "count/timetriggers.fission.io",
		"count/environments.fission.io", "count/deployments.apps", "count/secrets", "pods", "limits.cpu", "requests.memory",
		"requests.hugepages-2Mi", "requests.example.com/GPU", "gold.storageclass.storage.k8s.io/requests.storage",
	} {
		assert.Equal(t, corev1.ResourceList{line: resource.MustParse("2")}, quotaOf(t, string(line)+": 1", profile.ShortName(line)+"=2"))
	}
	assert.Equal(t, corev1.ResourceList{"count/httptriggers.fission.io": resource.MustParse("1")}, quotaOf(t, "httpTriggers: 1", ""))
}

func TestWhatAFunctionNeedsRisesWithFunctions(t *testing.T) {
	const usual = "functions: 20, packages: 40, httptriggers: 20"
	for _, row := range []struct{ ofProfile, annotation, want string }{
		{usual, "functions=50", "functions=50,httptriggers=50,packages=100"},
		{usual, "count/functions.fission.io=50", "functions=50,httptriggers=50,packages=100"},
		{usual, "functions=50,httptriggers=5", "functions=50,httptriggers=5,packages=100"},
		{usual, "packages=40,functions=50", "functions=50,httptriggers=50,packages=40"},
		{usual, "functions=5", "functions=5,httptriggers=20,packages=40"},
		{"functions: 20, packages: 500", "functions=50", "functions=50,packages=500"},
		{"functions: 20, httptriggers: 0", "functions=20", "functions=20,httptriggers=0"},
		{"httptriggers: 3", "functions=50", "functions=50,httptriggers=3"},
	} {
		assert.Equal(t, row.want, format(quotaOf(t, row.ofProfile, row.annotation)), row)
	}
}

func TestAQuotaWithRoomForReleasesRecordsTheTenantsOwnLimits(t *testing.T) {
	for own, want := range map[string]string{
		"functions=20,packages=40,pods=3": "functions=104,packages=324,pods=3",
		"functions=0":                     "functions=64",
		"functions=9P,packages=1":         "functions=200000000000064,packages=1100000000000065",
		"packages=40,pods=3":              "pods=3",
		"pods=3":                          "pods=3",
	} {
		limits, err := profile.ParseQuota(own)
		require.NoError(t, err)
		hard, annotation := profile.WithRoomForReleases(limits)
		assert.Equal(t, want, format(hard))
		assert.Equal(t, own, format(profile.LimitsOf(&corev1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{profile.LimitsAnnotation: annotation}},
			Spec:       corev1.ResourceQuotaSpec{Hard: hard},
		})))
	}
}
