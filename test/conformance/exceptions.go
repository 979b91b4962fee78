package main

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

//go:embed exceptions.yaml
var exceptionsFile []byte

// exception is a test that may not pass. exceptions.yaml explains the fields.
type exception struct {
	Outcome  outcome `json:"outcome"`
	Says     string  `json:"says"`
	Needs    string  `json:"needs"`
	Internal string  `json:"internal"`
	Disabled bool    `json:"disabledUpstream"`
}

func parseExceptions(text []byte) (map[string]exception, error) {
	var listed map[string]exception
	if err := yaml.UnmarshalStrict(text, &listed); err != nil {
		return nil, fmt.Errorf("exceptions.yaml: %w", err)
	}
	for name, e := range listed {
		explained := (e.Needs == "") != (e.Internal == "") || e.Disabled && e.Outcome == skipped
		if (e.Outcome != failed && e.Outcome != skipped) || e.Says == "" || !explained {
			return nil, fmt.Errorf("exceptions.yaml: %s must have `outcome` (fail or skip), `says`, and one of `needs` and `internal`", name)
		}
	}
	return listed, nil
}

// compare returns every difference between the results and the list. Only a whole run must reach every listed test.
func compare(got results, listed map[string]exception, whole bool) []string {
	var problems []string
	report := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	if len(got) == 0 {
		report("no test ran")
	}
	for name, test := range got {
		e, isListed := listed[name]
		switch {
		case test.outcome == unfinished:
			report("%s: did not finish", name)
		case isListed && test.outcome != e.Outcome:
			report("%s: %s, but listed as %s", name, test.outcome, e.Outcome)
		case isListed && !strings.Contains(test.output, e.Says):
			report("%s: %s, but its output lacks %q", name, test.outcome, e.Says)
		// A test fails with its subtests, which are compared themselves.
		case !isListed && test.outcome != passed && !got.failedUnder(name+"/"):
			report("%s: %s, and not listed", name, test.outcome)
		}
	}
	for name := range listed {
		if _, ran := got[name]; whole && !ran {
			report("%s: listed, but did not run", name)
		}
	}
	slices.Sort(problems)
	return problems
}
