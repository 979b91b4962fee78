package build

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/fission/fission/pkg/builder"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The hints go by the words of upstream's builder, so this runs that.
func TestACommandThatDoesNotStartGetsAHint(t *testing.T) {
	shared := t.TempDir()
	source := filepath.Join(shared, "source")
	require.NoError(t, os.Mkdir(source, 0o700))
	for name, content := range map[string]string{"zsh.sh": "#!/no/zsh\n", "fails.sh": "#!/bin/sh\necho permission denied; exit 1\n", "text": "text"} {
		require.NoError(t, os.WriteFile(filepath.Join(source, name), []byte(content), 0o700))
	}
	for command, want := range map[string]string{
		"npm install && npm test": "no shell runs the build command",
		"build-it.sh --fast":      `no program "build-it.sh". For a script in the archive, write ./build-it.sh`,
		"./zsh.sh":                "the interpreter that its first line names",
		"./text":                  `"./text" is not a program`,
		"./fails.sh":              "",
	} {
		request, err := json.Marshal(builder.PackageBuildRequest{SrcPkgFilename: "source", BuildCommand: command})
		require.NoError(t, err)
		recorded := httptest.NewRecorder()
		builder.MakeBuilder(logr.Discard(), shared).Handler(recorded, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(request)))
		var reply builder.PackageBuildResponse
		require.NoError(t, json.Unmarshal(recorded.Body.Bytes(), &reply))
		hint := hintFor(command, reply.BuildLogs)
		assert.Contains(t, hint, want, reply.BuildLogs)
		assert.Equal(t, want == "", hint == "", reply.BuildLogs)
	}
}
