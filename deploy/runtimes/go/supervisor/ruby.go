package main

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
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
	if !selected.Lone && !selected.FileNamed {
		selected.Files = slices.DeleteFunc(selected.Files, isRubyTest)
	}
	order := struct {
		selection
		Variables map[string]string `json:"variables,omitempty"`
	}{selected, request.Variables}
	_, err = gateway{worker: r.worker, fixed: map[string]string{"FISSION_LOAD": "1"}}.load(ctx, order)
	return gateway{worker: r.worker}, err
}

// The name of a test, and the line by which it loads its framework. The console's lint has the same patterns.
var (
	rubyTestName = regexp.MustCompile(`^(test|spec)_|_(test|spec)\.rb$`)
	rubyTestLine = regexp.MustCompile(`RSpec\.|require\w*\W+(minitest|test/unit|rspec|spec_helper|test_helper)\b`)
)

// isRubyTest finds a test that lies beside the code. The name alone does not tell: ab_test.rb may be the function.
func isRubyTest(file string) bool {
	if !rubyTestName.MatchString(filepath.Base(file)) {
		return false
	}
	code, _ := os.ReadFile(file) // Ruby reports a file that cannot be read.
	return rubyTestLine.Match(code)
}
