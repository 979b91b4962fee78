package subprocess

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Daemon is a process that outlives its starter. Its record and its log are files in Dir.
type Daemon struct {
	Name string
	Dir  string
}

// Log is the file that takes the daemon's output.
func (d Daemon) Log() string { return filepath.Join(d.Dir, d.Name+".log") }

func (d Daemon) record() string { return filepath.Join(d.Dir, d.Name+".pid") }

// Start runs cmd in a session of its own and records its identity.
func (d Daemon) Start(cmd *exec.Cmd) error {
	log, err := os.OpenFile(d.Log(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd.Dir = "/"
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", d.Name, err)
	}
	id, err := Identify(cmd.Process.Pid)
	go func() { _ = cmd.Wait() }()
	if err != nil {
		return d.exited()
	}
	record, err := json.Marshal(id)
	if err == nil {
		err = os.WriteFile(d.record(), record, 0o600)
	}
	if err != nil {
		return errors.Join(err, id.signal(os.Kill))
	}
	return nil
}

// Identity returns the daemon's process, or an error if it does not run.
func (d Daemon) Identity() (Identity, error) {
	var id Identity
	record, err := os.ReadFile(d.record())
	if err == nil {
		err = json.Unmarshal(record, &id)
	}
	if err != nil || !id.Running() {
		return Identity{}, d.exited()
	}
	return id, nil
}

func (d Daemon) exited() error {
	return fmt.Errorf("%s is not running; its log is %s", d.Name, d.Log())
}
