package agentapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

func secret(values map[string]string) agentapi.Object {
	object := agentapi.Object{Kind: agentapi.Secret, Name: "db", Data: map[string][]byte{}}
	for key, value := range values {
		object.Data[key] = []byte(value)
	}
	return object
}

func TestVariablesAreExactAndTheLaterHolds(t *testing.T) {
	exact := map[string]string{
		"EMPTY": "", "a.b-c_1": " a=b \r\n", "1ST": "\ufeffcafe\u0301 😀", "LONGEST": strings.Repeat("x", 128<<10-len("LONGEST=")-1),
	}
	variables, err := agentapi.Variables([]agentapi.Object{secret(map[string]string{"EMPTY": "overridden\x00"}), secret(exact)})
	require.NoError(t, err)
	assert.Equal(t, exact, variables)
}

func TestAnInvalidVariableIsNamedWithoutItsValue(t *testing.T) {
	many := map[string]string{}
	for i := range 4 {
		many[fmt.Sprint("A", i)] = strings.Repeat("x", 128<<10-len("A0=")-1)
	}
	_, err := agentapi.Variables([]agentapi.Object{secret(many)})
	require.NoError(t, err)
	many["KEY"] = "hunter2"

	for words, data := range map[string]map[string]string{
		"NUL":                  {"KEY": "hunter2\x00"},
		"not UTF-8":            {"KEY": "hunter2\xe9"},
		"UTF-16":               {"KEY": "\xff\xfeh\x00"},
		"shorter than 128 KiB": {"KEY": "hunter2" + strings.Repeat("x", 128<<10-len("KEY=hunter2"))},
		"512 KiB in all":       many,
		"only letters":         {"KEY=A": "hunter2"},
	} {
		_, err := agentapi.Variables([]agentapi.Object{secret(data)})
		require.True(t, agentapi.HasCode(err, agentapi.InvalidVariable), words)
		assert.Regexp(t, `^the key "KEY.*" of the Secret "db" .*`+words, err.Error())
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
