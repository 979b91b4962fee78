package agent_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/testtree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

func TestABuildsLogIsItsLastWholeLines(t *testing.T) {
	pod := newBuilderPod(t).start()
	read := func(source string) (string, error) {
		var log agentapi.BuildLog
		err := pod.callWith(t.Context(), podKey, agentapi.BuildLogPath, agentapi.BuildLogRequest{Filename: source}, &log)
		return string(log.Lines), err
	}
	// Each of these bytes would take six in a JSON string.
	line := strings.Repeat("\x01", 999) + "\n"
	testtree.Tree{"short.log": "one\ntw", "long.log": strings.Repeat(line, 500), "link.log": testtree.Link + "short.log"}.Write(t, pod.CodeDir)
	require.NoError(t, syscall.Mkfifo(pod.CodeDir+"/pipe.log", 0o600))

	for source, want := range map[string]string{"silent": "", "short": "one\n", "long": strings.Repeat(line, agentapi.MaxBuildLogBytes/len(line))} {
		got, err := read(source)
		require.NoError(t, err, source)
		assert.Equal(t, want, got, source)
	}
	for source, want := range map[string]string{"link": "not a plain file", "pipe": "not a plain file", "../short": "cannot be a name"} {
		_, err := read(source)
		assert.ErrorContains(t, err, want, source)
	}
}
