package main

import (
	"context"
	"debug/buildinfo"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/fission-mt/fission-mt/deploy/runtimes/go/gobuild/serve"
	"github.com/fission-mt/fission-mt/deploy/runtimes/go/layout"
)

// compiled runs the executable that the Go builder made of a function.
type compiled struct {
	container      *container
	stdout, stderr *stream
	worker         *worker
	transport      http.Transport
}

func newCompiled(c *container) (language, error) {
	c.logs.shortenWith(shortenGoTrace)
	stdout, stderr, err := c.logs.followPipes()
	return &compiled{container: c, stdout: stdout, stderr: stderr}, err
}

func (c *compiled) load(ctx context.Context, request loadRequest) (http.RoundTripper, error) {
	program, err := findExecutable(request.Filepath)
	if err != nil {
		return nil, err
	}
	folder := filepath.Dir(program)
	if _, err := exec.LookPath(program); err != nil {
		// Only a zip keeps a file's mode, and the package may be read-only.
		program, err = executableCopy(program)
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.Remove(program) }()
	}
	c.worker, err = c.start(ctx, program, folder, request)
	if err != nil {
		return nil, err
	}
	go c.container.stopWith(c.worker)
	c.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return c.worker.dial(ctx) }
	// A panic closes the connection. If that were a reused one, the transport would call the function again.
	c.transport.DisableKeepAlives = true
	c.transport.DisableCompression = true
	return c, nil
}

func (c *compiled) RoundTrip(r *http.Request) (*http.Response, error) {
	// The headers are a copy already, which ReverseProxy has made.
	r.Header.Set(serve.CallHeader, callOf(r).key)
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
		for _, name := range append([]string{layout.SpareExecutable, layout.Executable}, layout.Names(folder)...) {
			candidates = append(candidates, filepath.Join(folder, name))
		}
	} else if err := layout.CheckEncoding(codePath, layout.LoneFile); err != nil {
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

// start returns once the program has initialized its packages and found the entry point.
func (c *compiled) start(ctx context.Context, program, folder string, request loadRequest) (*worker, error) {
	ready, signal, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = ready.Close() }()
	cmd := exec.Command(program)
	cmd.Dir = folder
	cmd.Env = cmd.Environ()
	for name, value := range request.Variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	// Of two with the same name, the later one holds.
	cmd.Env = append(cmd.Env, serve.EntryPointVariable+"="+request.FunctionName, c.container.logs.variable())
	cmd.ExtraFiles = []*os.File{signal}
	recorded := c.container.logs.record(c.stderr)
	defer recorded()
	w, err := startWorker(cmd, c.stdout, c.stderr)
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
		return nil, errors.New(describeFailedStart(recorded(), ended))
	}
	return w, nil
}
