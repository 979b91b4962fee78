package subprocess

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func startSleeper(t *testing.T) (Daemon, Identity) {
	daemon := Daemon{Name: "sleeper", Dir: t.TempDir()}
	require.NoError(t, daemon.Start(exec.CommandContext(t.Context(), "sleep", "600")))
	id, err := daemon.Identity()
	require.NoError(t, err)
	return daemon, id
}

func TestKillEndsADaemonAndCanBeRepeated(t *testing.T) {
	daemon, id := startSleeper(t)
	require.NoError(t, Kill(t.Context(), id))
	assert.False(t, id.Running())
	_, err := daemon.Identity()
	require.ErrorContains(t, err, daemon.Log())
	require.NoError(t, Kill(t.Context(), id))
}

func TestAProcessThatInheritedAnIDIsLeftAlone(t *testing.T) {
	daemon, bystander := startSleeper(t)
	for _, stale := range []Identity{
		{PID: bystander.PID, StartTick: "1", Boot: bystander.Boot},
		{PID: bystander.PID, StartTick: bystander.StartTick, Boot: "an earlier boot"},
	} {
		record, err := json.Marshal(stale)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(daemon.record(), record, 0o600))
		_, err = daemon.Identity()
		require.Error(t, err)

		require.NoError(t, Kill(t.Context(), stale))
		assert.Never(t, func() bool { return !bystander.Running() }, 100*time.Millisecond, 10*time.Millisecond)
	}
}

func TestADamagedRecordNamesNoProcess(t *testing.T) {
	daemon := Daemon{Name: "damaged", Dir: t.TempDir()}
	for _, record := range []string{"", "{", "1", "{}", `{"pid":-1}`} {
		require.NoError(t, os.WriteFile(daemon.record(), []byte(record), 0o600))
		_, err := daemon.Identity()
		require.Error(t, err, record)
	}
}

func TestStartTick(t *testing.T) {
	stat := func(state, threads string) []byte {
		return []byte("7 (a) Z (b) " + state + strings.Repeat(" 0", 16) + " " + threads + " 0 4242 0")
	}
	for _, line := range [][]byte{stat("S", "1"), stat("Z", "3")} {
		tick, err := startTick(line)
		require.NoError(t, err)
		assert.Equal(t, "4242", tick)
	}
	_, err := startTick(stat("Z", "1"))
	require.ErrorIs(t, err, os.ErrProcessDone)
	_, err = startTick([]byte("7 (a) S"))
	require.Error(t, err)
}

func TestAwaitReportsTheCauseAndNotTheDeadline(t *testing.T) {
	cause := errors.New("still starting")
	calls := 0
	err := Await(t.Context(), "the server", 100*time.Millisecond, func(ctx context.Context) error {
		if calls++; calls == 1 {
			return cause
		}
		<-ctx.Done()
		return ctx.Err()
	})
	require.ErrorIs(t, err, cause)
	require.ErrorContains(t, err, "waiting for the server")
}

func TestQuoteSurvivesAShell(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", "$HOME", "`id`", "*", "a\nb", "~"}
	out, err := Output(exec.CommandContext(t.Context(), "sh", "-c", "printf '%s|' "+Quote(words...)))
	require.NoError(t, err)
	assert.Equal(t, strings.Join(words, "|")+"|", out)
}
