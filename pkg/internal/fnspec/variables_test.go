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
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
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

func env(annotation string) ([]agentapi.Object, error) {
	return fnspec.Env(&fv1.Function{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{wellknown.EnvAnnotation: annotation}}})
}

func TestAFunctionsOwnVariablesAreExact(t *testing.T) {
	objects, err := env(`{"A": " é\n", "EMPTY": ""}`)
	require.NoError(t, err)
	data := map[string][]byte{"A": []byte(" é\n"), "EMPTY": {}}
	assert.Equal(t, []agentapi.Object{{Kind: agentapi.Annotation, Name: "fission.io/env", Data: data}}, objects)

	for _, annotation := range []string{"", "\n", "{}"} {
		objects, err := env(annotation)
		require.NoError(t, err)
		assert.Empty(t, objects)
	}
}

func TestWhatIsWrongWithAFunctionsOwnVariablesIsNamed(t *testing.T) {
	for _, row := range []struct{ annotation, words string }{
		{`A=b`, "is not JSON"},
		{`{"A": "b"} {}`, "is not JSON"},
		{`["A=b"]`, "must be a JSON object"},
		{`null`, "must be a JSON object"},
		{`{"PORT": 80}`, `"PORT" a value that is not a string`},
		{`{"PORT": null}`, `"PORT" a value that is not a string`},
		{`{"A B": ""}`, `"A B" .* only letters`},
		{`{"": ""}`, "only letters"},
		{`{"A": "\u0000"}`, `"A" .* NUL`},
		{`{"A": "` + strings.Repeat("x", fnspec.MaxEnvBytes) + `"}`, "at most 64 KiB"},
	} {
		_, err := env(row.annotation)
		require.True(t, agentapi.HasCode(err, agentapi.InvalidVariable), row.words)
		assert.ErrorContains(t, err, wellknown.EnvAnnotation)
		assert.Regexp(t, row.words, err.Error())
	}
}
