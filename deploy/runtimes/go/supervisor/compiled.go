package main

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/deploy/runtimes/go/gobuild/serve"
	"github.com/fission-mt/fission-mt/deploy/runtimes/go/layout"
)

// compiled runs the executable that the Go builder made of a function.
type compiled struct {
	workerLost func(error)
	worker     *worker
	transport  http.Transport
}

func (c *compiled) load(ctx context.Context, codePath, entryPoint string) (http.RoundTripper, error) {
	program, err := findExecutable(codePath)
	if err != nil {
		return nil, err
	}
	if _, err := exec.LookPath(program); err != nil {
		// Only a zip keeps a file's mode, and the fetcher's volume may be read-only.
		program, err = executableCopy(program)
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.Remove(program) }()
	}
	c.worker, err = startFunction(ctx, program, entryPoint)
	if err != nil {
		return nil, err
	}
	go func() { c.workerLost(c.worker.wait()) }()
	c.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return c.worker.dial(ctx) }
	// A panic closes the connection. If that were a reused one, the transport would call the function again.
	c.transport.DisableKeepAlives = true
	c.transport.DisableCompression = true
	return c, nil
}

func (c *compiled) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set(serve.CallerHeader, r.RemoteAddr)
	return c.transport.RoundTrip(r)
}

func (c *compiled) stop() {
	if c.worker != nil {
		c.worker.stop()
	}
}

func findExecutable(codePath string) (string, error) {
	candidates := []string{codePath}
	info, err := os.Stat(codePath)
	if err != nil {
		return "", err
	}
	if info.IsDir() {
		folder := layout.Root(codePath)
		candidates = nil
		for _, name := range layout.Names(folder) {
			candidates = append(candidates, filepath.Join(folder, name))
		}
	} else if err := layout.CheckEncoding(codePath); err != nil {
		return "", err
	}
	for _, file := range candidates {
		info, err := buildinfo.ReadFile(file)
		if err != nil {
			continue
		}
		if slices.Contains(info.Settings, debug.BuildSetting{Key: "-buildmode", Value: "plugin"}) {
			return "", errors.New("the package is a plugin from the stock Go builder; build it again with this runtime's builder")
		}
		return file, nil
	}
	return "", errors.New("the package holds no Go executable; give the code as a source archive, in an environment that has the Go builder")
}

func executableCopy(program string) (string, error) {
	original, err := os.Open(program)
	if err != nil {
		return "", err
	}
	defer func() { _ = original.Close() }()
	duplicate, err := os.CreateTemp("", "function")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(duplicate, original)
	return duplicate.Name(), errors.Join(err, duplicate.Chmod(0o700), duplicate.Close())
}

// startFunction returns once the program has initialized its packages and found the entry point.
func startFunction(ctx context.Context, program, entryPoint string) (*worker, error) {
	ready, signal, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = ready.Close() }()
	var stderr firstOutput
	cmd := exec.Command(program)
	cmd.Env = append(os.Environ(), serve.EntryPointVariable+"="+entryPoint)
	cmd.Stderr = io.MultiWriter(os.Stderr, &stderr)
	cmd.ExtraFiles = []*os.File{signal}
	w, err := startWorker(cmd)
	_ = signal.Close()
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = ready.Close() })()
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		if ctx.Err() != nil {
			w.stop()
		}
		ended := w.wait()
		return nil, errors.New(strings.TrimSpace(fmt.Sprintf("%s%v", stderr.start.Bytes(), ended)))
	}
	return w, nil
}

// firstOutput keeps the start of a stream that goes on for the pod's life.
type firstOutput struct{ start bytes.Buffer }

func (o *firstOutput) Write(p []byte) (int, error) {
	o.start.Write(p[:min(len(p), 16<<10-o.start.Len())])
	return len(p), nil
}
