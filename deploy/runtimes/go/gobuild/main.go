// Command gobuild is the Go builder's build command. It compiles the source at SRC_PKG,
// with a generated main function, into the static executable DEPLOY_PKG/function, and puts the source's other files beside it.
//
//nolint:gosec // The paths are those that the image and Fission's builder set.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/fission-mt/fission-mt/deploy/runtimes/go/layout"
)

// defaultModule is the import path of a source that has no go.mod.
const defaultModule = "function"

// All output goes to stdout: Fission's builder reads stderr only after stdout ends, so a full stderr would block.
func main() {
	source := os.Getenv("SRC_PKG")
	output := openOutput(source)
	if err := run(source, os.Getenv("DEPLOY_PKG"), output); err != nil {
		_, _ = fmt.Fprintln(output, "build failed:", err)
		os.Exit(1)
	}
}

func run(source, target string, output io.Writer) error {
	if !filepath.IsAbs(source) || !filepath.IsAbs(target) {
		return errors.New("SRC_PKG and DEPLOY_PKG must be set to absolute paths")
	}
	// Builds run one at a time, because several linkers at once would exceed the pod's memory.
	lock, err := os.Open(os.TempDir())
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if err := seedCache(os.Getenv("GO_SEED_CACHE"), os.Getenv("GOCACHE")); err != nil {
		return fmt.Errorf("copy the compiled standard library: %w", err)
	}

	// The supervisor knows the function's own frames in a trace by the form of this path.
	scratch, err := os.MkdirTemp("", "build")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	w := workspace{dir: filepath.Join(scratch, "src", defaultModule), env: []string{"CGO_ENABLED=0", "GOWORK=off"}, output: output}
	if err := w.copyFrom(source); err != nil {
		return err
	}
	module, err := w.chooseModule(scratch)
	if err != nil {
		return err
	}
	if err := addMain(&w, module); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), w.dir, "."))
	}
	if info, err := os.Stat(source); err == nil && info.IsDir() {
		if err := copyData(layout.Root(source), target); err != nil {
			return err
		}
	}
	executable := filepath.Join(target, layout.Executable)
	if exists(executable) {
		executable = filepath.Join(target, layout.SpareExecutable)
	}
	_, _ = fmt.Fprintln(output, "compiling")
	return w.goCommand("build", "-buildvcs=false", "-ldflags=-s -w", "-o", executable, ".")
}

// seedCache starts the build cache, which must be writable, as a copy of the image's.
func seedCache(seed, cache string) error {
	if _, err := os.Stat(cache); err == nil || seed == "" {
		return nil
	}
	partial := cache + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.CopyFS(partial, os.DirFS(seed))); err != nil {
		return err
	}
	return os.Rename(partial, cache)
}
