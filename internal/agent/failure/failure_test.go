package failure_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

func TestAReportHasTheInnerCodeAndTheOuterMessage(t *testing.T) {
	wrapped := fmt.Errorf("cannot download: %w", failure.New(agentapi.Refused, "404\x07"))
	assert.Equal(t, &agentapi.Error{Code: agentapi.Refused, Message: "cannot download: 404"}, failure.Report(wrapped, 100))
	assert.Equal(t, &agentapi.Error{Code: agentapi.Internal, Message: "the pod's volume is full: write a: no space left on device"},
		failure.Report(&fs.PathError{Op: "write", Path: "a", Err: syscall.ENOSPC}, 100))
}

func TestAReportFillsItsRoomAndNoMore(t *testing.T) {
	for _, character := range []string{"x", "é", "<", "\n", `"`, "😀", "\u2028"} {
		report := failure.Report(failure.New(agentapi.LoadFailed, "%s", strings.Repeat(character, 5000)), 4096)
		encoded, err := json.Marshal(report)
		require.NoError(t, err)
		assert.LessOrEqual(t, len(encoded), 4096)
		assert.Greater(t, len(encoded), 4096-6)
		assert.Equal(t, " [...]", strings.TrimLeft(report.Message, character))
	}
}

func TestAServersWordsBecomePlainText(t *testing.T) {
	const trace = "main.py, line 3, in <module>\n\tif a <b> c:\n\n  ^"
	for body, expected := range map[string]string{
		trace + "\n":                     trace,
		"\x1b[31mred\x1b[0m\r\nnext\x00": "red\nnext",
		"caf\xe9":                        "caf\ufffd",
		"<!doctype html>\n<html lang=en>\n<title>500 Error</title>\n<style>p {}</style><h1>Oops</h1>\n<p>It &quot;failed&quot;.</p>": "500 Error\nOops\nIt \"failed\".",
		"<!DOCTYPE html><body><pre>SyntaxError: x<br> &nbsp;at f (&lt;anonymous&gt;)</pre><script>a<b</script></body>":               "SyntaxError: x\n  at f (<anonymous>)",
		strings.Repeat("é", 100): strings.Repeat("é", 49) + " [...]",
	} {
		assert.Equal(t, expected, failure.Words(strings.NewReader(body), 99))
	}
}
