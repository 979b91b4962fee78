// Package subprocess runs commands and detached daemons, and ends processes
// without ever signalling one that merely inherited a recorded id.
package subprocess

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// Identity names one process for good: ids are reused, but not within one clock tick of one boot.
type Identity struct {
	PID       int    `json:"pid"`
	StartTick string `json:"startTick"`
	Boot      string `json:"boot"`
}

// Identify returns the identity of the running process that has this id now.
func Identify(pid int) (Identity, error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return Identity{}, err
	}
	tick, err := startTick(stat)
	if err != nil {
		return Identity{}, fmt.Errorf("process %d: %w", pid, err)
	}
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return Identity{}, err
	}
	return Identity{PID: pid, StartTick: tick, Boot: strings.TrimSpace(string(boot))}, nil
}

func startTick(stat []byte) (string, error) {
	// Fields are counted from the end of the command's name, which may hold spaces and parentheses.
	const state, threads, start = 0, 17, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= start {
		return "", errors.New("malformed stat line")
	}
	// A zombie's other threads may still hold its sockets and namespaces.
	if fields[state] == "Z" && fields[threads] == "1" {
		return "", os.ErrProcessDone
	}
	return fields[start], nil
}

// Running reports whether this very process still runs.
func (id Identity) Running() bool {
	now, err := Identify(id.PID)
	return err == nil && now == id
}

func (id Identity) signal(signal os.Signal) error {
	// The handle is a pidfd, taken before the check, so the id cannot change hands in between.
	handle, err := os.FindProcess(id.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if !id.Running() {
		return nil
	}
	if err := handle.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("signal process %d: %w", id.PID, err)
	}
	return nil
}

// Kill ends those of the processes that still run, and waits until they are gone.
func Kill(ctx context.Context, ids ...Identity) error { return end(ctx, os.Kill, ids) }

// Interrupt is [Kill] for processes that must clean up first.
func Interrupt(ctx context.Context, ids ...Identity) error { return end(ctx, os.Interrupt, ids) }

func end(ctx context.Context, signal os.Signal, ids []Identity) error {
	for _, id := range ids {
		if err := id.signal(signal); err != nil {
			return err
		}
	}
	return Await(ctx, "processes to exit", 30*time.Second, func(context.Context) error {
		for _, id := range ids {
			if id.Running() {
				return fmt.Errorf("process %d still runs", id.PID)
			}
		}
		return nil
	})
}

// Matching returns the running processes that match accepts, given their folder in /proc.
func Matching(match func(procDir string) bool) ([]Identity, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var ids []Identity
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// Identified first: if the id changes hands before the match, the identity is of a dead process.
		if id, err := Identify(pid); err == nil && match("/proc/"+entry.Name()) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}
