package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os/exec"
	"sync/atomic"
	"syscall"
)

// worker is a process that accepts connections on its standard input, as a FastCGI application does.
type worker struct {
	cmd     *exec.Cmd
	address string
	exited  chan struct{}
	stopped atomic.Bool
}

func startWorker(cmd *exec.Cmd, stdout, stderr *stream) (*worker, error) {
	// An abstract socket, which no function that empties /tmp can remove.
	w := &worker{cmd: cmd, address: "@fission-" + rand.Text(), exited: make(chan struct{})}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: w.address})
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.Close() }()

	cmd.Stdin = socket
	cmd.Stdout = stdout.workerEnd
	cmd.Stderr = stderr.workerEnd
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // ProcessState tells the same.
		close(w.exited)
	}()
	return w, nil
}

func (w *worker) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", w.address)
}

// wait blocks until the process ends, and says how it did.
func (w *worker) wait() error {
	<-w.exited
	return fmt.Errorf("the function's process ended: %s", w.cmd.ProcessState)
}

// wasKilled reports whether the process, which has ended, got SIGKILL from another than the supervisor.
func (w *worker) wasKilled() bool {
	return w.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL && !w.stopped.Load()
}

func (w *worker) stop() {
	w.stopped.Store(true)
	_ = syscall.Kill(-w.cmd.Process.Pid, syscall.SIGKILL) // Fails only if the group is gone.
	<-w.exited
}
