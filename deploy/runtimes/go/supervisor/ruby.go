package main

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
)

// ruby runs worker.rb, which takes each call in a thread. Its first request has the variable FISSION_LOAD.
type ruby struct{ *worker }

func startRuby(scripts string, c *container) (language, error) {
	stdout, stderr, err := c.logs.followPipes()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("ruby", "--encoding=UTF-8", filepath.Join(scripts, "worker.rb")) //nolint:gosec // The image names the folder.
	cmd.Env = append(os.Environ(), c.logs.variable())
	w, err := startWorker(cmd, stdout, stderr)
	if err != nil {
		return nil, err
	}
	go c.stopWith(w)
	return ruby{w}, nil
}

func (r ruby) load(ctx context.Context, request loadRequest) (http.RoundTripper, error) {
	selected, err := selectSources(request.Filepath, request.FunctionName, ".rb")
	if err != nil {
		return nil, err
	}
	order := struct {
		selection
		Variables map[string]string `json:"variables,omitempty"`
	}{selected, request.Variables}
	_, err = gateway{worker: r.worker, fixed: map[string]string{"FISSION_LOAD": "1"}}.load(ctx, order)
	return gateway{worker: r.worker}, err
}
