package subprocess

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/internal/backoff"
)

// Output runs cmd and returns its trimmed standard output. A failure carries all that it printed.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		printed := strings.TrimSpace(stdout.String() + stderr.String())
		return "", fmt.Errorf("%s %s: %w\n%s", filepath.Base(cmd.Path), Quote(cmd.Args[1:]...), err, printed)
	}
	return strings.TrimSpace(stdout.String()), nil
}

// Run is Output for commands whose output matters only if they fail.
func Run(cmd *exec.Cmd) error {
	_, err := Output(cmd)
	return err
}

// Await calls check until it passes. If time runs out, the error is the last complete check's.
func Await(ctx context.Context, what string, limit time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("gave up after %s", limit))
	defer cancel()
	polls := backoff.Exponential{Initial: 10 * time.Millisecond, Max: 300 * time.Millisecond}
	var last error
	for range polls.Attempts(ctx) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
	}
	return fmt.Errorf("waiting for %s: %w: %w", what, context.Cause(ctx), last)
}

// Quote writes words so that a POSIX shell reads them back unchanged.
func Quote(words ...string) string {
	plain := regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	quoted := make([]string, len(words))
	for i, word := range words {
		if !plain.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
