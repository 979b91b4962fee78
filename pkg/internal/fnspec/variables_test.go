package fnspec_test

import (
	"fmt"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
)

func variables(annotation string) ([]agentapi.Object, error) {
	return fnspec.Variables(&fv1.Function{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{fnspec.EnvFromAnnotation: annotation}}})
}

func TestTheAnnotationIsReadAsPeopleWriteIt(t *testing.T) {
	for _, annotation := range []string{
		"configmap/settings secret/db.main",
		"configmap/settings,secret/db.main",
		" ConfigMap/settings, Secret/db.main, ",
		"cm/settings\r\nsecrets/db.main\n",
		"configmaps/settings\u00a0secret/db.main",
	} {
		objects, err := variables(annotation)
		require.NoError(t, err)
		assert.Equal(t, []agentapi.Object{{Kind: agentapi.ConfigMap, Name: "settings"}, {Kind: agentapi.Secret, Name: "db.main"}}, objects, annotation)
	}
}

func TestAnEntryThatNamesNoObjectIsQuoted(t *testing.T) {
	for _, entry := range []string{"db", "secret/", "secret:db", "pod/db", "secret/other/db", "secret/../db", "secret/DB", `["secret/db"]`} {
		_, err := variables("secret/good " + entry)
		assert.ErrorContains(t, err, fmt.Sprintf("fission.io/env-from holds %q", entry))
	}
}

func TestTheAnnotationsEntriesAreBounded(t *testing.T) {
	objects, err := variables(strings.Repeat("cm/a ", 64))
	require.NoError(t, err)
	assert.Len(t, objects, 64)
	_, err = variables(strings.Repeat("cm/a ", 65))
	assert.ErrorContains(t, err, "at most 64")
}
