package harness

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
)

// Logs holds what was logged at the default level, a line of JSON for each call.
type Logs struct{ lines }

// newLogs returns logs that are shown under the title if the test fails. They can be written after it has ended.
func newLogs(t testing.TB, title string) *Logs {
	logs := &Logs{}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("logs of %s:\n%s", title, strings.Join(logs.Matching(), "\n"))
		}
	})
	return logs
}

func (l *Logs) logger() logr.Logger {
	return funcr.NewJSON(l.add, funcr.Options{LogTimestamp: true, TimestampFormat: "15:04:05.000"})
}

type lines struct {
	mu  sync.Mutex
	all []string
}

func (l *lines) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, line)
}

// Matching returns the lines so far that contain all the fragments.
func (l *lines) Matching(fragments ...string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.all), func(line string) bool {
		return slices.ContainsFunc(fragments, func(fragment string) bool { return !strings.Contains(line, fragment) })
	})
}

// Await waits for a line that contains all the fragments.
func (l *lines) Await(t testing.TB, fragments ...string) {
	t.Helper()
	Eventually(t, func(collect *assert.CollectT) {
		assert.NotEmpty(collect, l.Matching(fragments...), "no line has %q", fragments)
	})
}
