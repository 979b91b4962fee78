package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

type suite struct {
	dir, pattern string
	parallel     int
}

// run returns the tests' results. A test that fails is no error.
func (s suite) run(ctx context.Context) (results, error) {
	log, err := os.Create(filepath.Join(s.dir, "suite.log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.CommandContext(ctx, "go", "tool", "test2json", filepath.Join(s.dir, "suite"),
		"-test.v=test2json", "-test.timeout=35m", "-test.parallel="+strconv.Itoa(s.parallel), "-test.run="+s.pattern)
	// The suite embeds its test data, so it runs anywhere.
	cmd.Dir, cmd.Stderr = s.dir, os.Stderr
	cmd.Env = append(os.Environ(), "LOG_DIR="+s.dir,
		"FISSION_TEST_REGISTRY="+registryAddress, "FISSION_TEST_REGISTRY_INCLUSTER="+registryAddress)
	// The suite is a grandchild, so an interrupt has to end the whole group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	events, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	got, err := readResults(events, log, os.Stdout)
	if err != nil {
		return nil, errors.Join(err, cmd.Cancel(), cmd.Wait())
	}
	if err := cmd.Wait(); err != nil && !got.failedUnder("") {
		return nil, fmt.Errorf("the suite broke off, see %s: %w", log.Name(), err)
	}
	return got, nil
}

type outcome string

// The values are test2json's actions.
const (
	unfinished outcome = ""
	passed     outcome = "pass"
	failed     outcome = "fail"
	skipped    outcome = "skip"
)

type result struct {
	outcome outcome
	output  string
}

// results are by the test's full name.
type results map[string]result

func readResults(events io.Reader, log, progress io.Writer) (results, error) {
	got := results{}
	for decoder := json.NewDecoder(events); ; {
		var event struct {
			Action, Test, Output string
			Elapsed              float64
		}
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return got, nil
		} else if err != nil {
			return nil, fmt.Errorf("read the suite's events: %w", err)
		}
		if _, err := io.WriteString(log, event.Output); err != nil {
			return nil, err
		}
		if event.Test == "" {
			continue
		}
		r := got[event.Test]
		r.output += event.Output
		if end := outcome(event.Action); end == passed || end == failed || end == skipped {
			r.outcome = end
			_, _ = fmt.Fprintf(progress, "%s %4.0f s  %s\n", end, event.Elapsed, event.Test)
		}
		got[event.Test] = r
	}
}

func (r results) failedUnder(prefix string) bool {
	for name, test := range r {
		if test.outcome == failed && strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

func (r results) count(subtests bool) string {
	n := map[outcome]int{}
	for name, test := range r {
		if strings.Contains(name, "/") == subtests {
			n[test.outcome]++
		}
	}
	return fmt.Sprintf("%d passed, %d failed, %d skipped", n[passed], n[failed], n[skipped])
}
