package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	crashReport = `{"error":"the parser ran out of stack or memory: the file is nested too deeply or too large"}`
	loggedBytes = 1 << 10
)

type interpreter struct {
	command     []string
	outputBytes int64
}

// parse needs one process, and one more for what follows each file that ends a process.
func (i interpreter) parse(ctx context.Context, files []json.RawMessage) ([]json.RawMessage, error) {
	reports := make([]json.RawMessage, 0, len(files))
	for len(reports) < len(files) {
		more, err := i.runOnce(ctx, files[len(reports):])
		if err != nil {
			return nil, err
		}
		reports = append(reports, more...)
	}
	return reports, nil
}

// runOnce reports on at least the first file.
func (i interpreter) runOnce(ctx context.Context, files []json.RawMessage) ([]json.RawMessage, error) {
	var input bytes.Buffer
	for _, file := range files {
		if err := json.Compact(&input, file); err != nil {
			return nil, err
		}
		input.WriteByte('\n')
	}
	scratch, err := os.MkdirTemp("", "lint")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	output := &head{room: i.outputBytes}
	log := &head{room: loggedBytes}
	process := exec.CommandContext(ctx, i.command[0], i.command[1:]...) //nolint:gosec // No part of it comes from a request.
	process.Dir = scratch
	process.Stdin = &input
	process.Stdout = output
	process.Stderr = log
	// The PHP script has a child, which must end with it.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	process.WaitDelay = time.Second
	exit := process.Run()

	lines, started := bytes.CutPrefix(output.content, []byte("ready\n"))
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case output.cut:
		return nil, fmt.Errorf("the script printed more than %d bytes", i.outputBytes)
	case !started:
		return nil, errors.Join(fmt.Errorf("the script did not start: %s", log.content), exit)
	}
	var reports []json.RawMessage
	for line := range bytes.Lines(lines) {
		if len(reports) == len(files) || !json.Valid(line) {
			break
		}
		reports = append(reports, line)
	}
	if len(reports) == len(files) {
		return reports, nil
	}
	if exit == nil {
		return nil, fmt.Errorf("the script reported on %d of %d files: %s", len(reports), len(files), log.content)
	}
	slog.Warn("a file ended the interpreter", "exit", exit, "log", string(log.content))
	return append(reports, json.RawMessage(crashReport)), nil
}

// head stores the start of a stream and discards the rest.
type head struct {
	content []byte
	room    int64
	cut     bool
}

func (h *head) Write(data []byte) (int, error) {
	fits := min(int64(len(data)), h.room)
	h.content = append(h.content, data[:fits]...)
	h.room -= fits
	h.cut = h.cut || fits < int64(len(data))
	return len(data), nil
}
