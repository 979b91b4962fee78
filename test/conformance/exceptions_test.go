package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryDifferenceFromTheListIsReported(t *testing.T) {
	got, err := readResults(strings.NewReader(`
		{"Test": "Passes", "Action": "pass"}
		{"Test": "Fails", "Action": "fail"}
		{"Test": "Skips", "Action": "skip"}
		{"Test": "Hangs", "Action": "run"}
		{"Test": "NowPasses", "Action": "pass"}
		{"Test": "OtherCause", "Action": "fail"}
		{"Test": "Parent/listed", "Action": "output", "Output": "no route to host"}
		{"Test": "Parent/listed", "Action": "fail"}
		{"Test": "Parent", "Action": "fail"}
		{"Action": "fail"}`), io.Discard, io.Discard)
	require.NoError(t, err)
	offline := exception{Outcome: failed, Says: "no route"}
	listed := map[string]exception{"NowPasses": offline, "OtherCause": offline, "Parent/listed": offline, "Renamed": offline}

	assert.Equal(t, []string{
		"Fails: fail, and not listed",
		"Hangs: did not finish",
		"NowPasses: pass, but listed as fail",
		`OtherCause: fail, but its output lacks "no route"`,
		"Renamed: listed, but did not run",
		"Skips: skip, and not listed",
	}, compare(got, listed, true))
	assert.Equal(t, "2 passed, 3 failed, 1 skipped", got.count(false))
	assert.Equal(t, []string{"no test ran"}, compare(results{}, listed, false))
}

func TestAnExceptionNeedsOneReason(t *testing.T) {
	for _, text := range []string{
		`T: {outcome: fail, says: x}`,
		`T: {outcome: fail, says: x, flaky: true}`,
		`T: {outcome: fail, says: x, disabledUpstream: true}`,
		`T: {outcome: fail, says: x, needs: a, internal: b}`,
		`T: {outcome: fail, needs: a}`,
		`T: {outcome: pass, says: x, needs: a}`,
	} {
		_, err := parseExceptions([]byte(text))
		assert.Error(t, err, text)
	}
}

func TestTheManualNamesEveryException(t *testing.T) {
	listed, err := parseExceptions(exceptionsFile)
	require.NoError(t, err)
	manual, err := os.ReadFile("../../doc/compatibility.md")
	require.NoError(t, err)
	for name := range listed {
		assert.Contains(t, string(manual), "`"+name+"`", "doc/compatibility.md lacks %s", name)
	}
}
