//nolint:gosec // The paths are those that the image and Fission's builder set.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/fission-mt/fission-mt/deploy/runtimes/go/layout"
)

// workspace is a copy of the source, which the build may change.
type workspace struct {
	dir string
	env []string
	// output gets what the go command prints.
	output io.Writer
}

func (w *workspace) copyFrom(source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return os.CopyFS(w.dir, os.DirFS(layout.Root(source)))
	}
	code, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(w.dir, 0o750), os.WriteFile(filepath.Join(w.dir, "main.go"), code, 0o600))
}

func (w *workspace) holds(name string) bool { return exists(filepath.Join(w.dir, name)) }

// chooseModule decides where imports come from, and returns the source's own import path.
func (w *workspace) chooseModule(gopath string) (string, error) {
	switch {
	case w.holds("go.mod"):
		mode := "-mod=mod"
		if w.holds("vendor/modules.txt") {
			mode = "-mod=vendor"
		}
		w.env = append(w.env, "GOFLAGS="+os.Getenv("GOFLAGS")+" "+mode)
		return w.readModule()
	case w.holds("vendor"):
		w.env = append(w.env, "GO111MODULE=off", "GOPATH="+gopath)
		return defaultModule, nil
	}
	w.env = append(w.env, "GOFLAGS="+os.Getenv("GOFLAGS")+" -mod=mod")
	_, err := w.goOutput("mod", "init", defaultModule)
	return defaultModule, err
}

func (w *workspace) readModule() (string, error) {
	// The go command accepts a BOM in source files, but not in these.
	for _, name := range []string{"go.mod", "go.sum"} {
		file := filepath.Join(w.dir, name)
		if text, err := os.ReadFile(file); err == nil {
			if err := os.WriteFile(file, []byte(strings.TrimPrefix(string(text), "\ufeff")), 0o600); err != nil {
				return "", err
			}
		}
	}
	return w.goOutput("list", "-m")
}

func (w *workspace) command(args []string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = w.dir
	cmd.Env = append(cmd.Environ(), w.env...)
	return cmd
}

func (w *workspace) goCommand(args ...string) error {
	cmd := w.command(args)
	cmd.Stdout, cmd.Stderr = w.output, w.output
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("go %s: %w", args[0], err)
	}
	return nil
}

// goListing returns what `go list` prints. That command is the one that downloads modules, so its progress is shown.
func (w *workspace) goListing(args ...string) (string, error) {
	cmd := w.command(append([]string{"list"}, args...))
	cmd.Stderr = w.output
	listing, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go list: %w", err)
	}
	return string(listing), nil
}

func (w *workspace) goOutput(args ...string) (string, error) {
	output, err := w.command(args).Output()
	if failure, ran := errors.AsType[*exec.ExitError](err); ran {
		return "", errors.New(strings.TrimSpace(string(failure.Stderr)))
	}
	return strings.TrimSpace(string(output)), err
}
