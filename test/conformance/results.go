package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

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
