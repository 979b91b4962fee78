package logs

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
)

func TestALinesInvocationAndLevelAreFound(t *testing.T) {
	for text, want := range map[string]string{
		"plain":                             " info",
		"[4f1c9a] charged 12 EUR":           "4f1c9a info",
		"[a%20b] ERROR:root:failed":         "a b error",
		"[4f1c9a] ":                         "4f1c9a info",
		"[4f1c9a]":                          " info",
		"[ERROR] at load":                   " error",
		"[id] [warn] slow":                  "id warning",
		"[1, 2] is a list":                  " info",
		"[id] no error found":               "id info",
		"[id] TypeError: x is undefined":    "id error",
		"Traceback (most recent call last)": " error",
		"PHP Fatal error: out of memory":    " error",
		"2027-01-02 10:00:00 DEBUG cache":   " debug",
		"time=now level=warn msg=error":     " warning",
		"INFO retrying after an ERROR":      " info",
		`{"requestId":"r1","level":"warn"}`: "r1 warning",
		`{"requestId":7,"level":50}`:        " error",
		`{"level":-1e300}`:                  " debug",
		`{"severity":"CRITICAL"}`:           " error",
		`{"message":"ERROR"}`:               " info",
		`[id] {broken`:                      "id info",
	} {
		invocation, level := new(parser).parse(text)
		assert.Equal(t, want, invocation+" "+level.String(), text)
	}
}

func TestAStackTraceHasTheLevelOfItsFirstLine(t *testing.T) {
	var p parser
	var levels []string
	for _, text := range []string{"[a] the function failed: boom (RuntimeError)", "[a] \tfrom line 2", "[a]   at main", "[b]   indented", "[b] plain"} {
		_, level := p.parse(text)
		levels = append(levels, level.String())
	}
	assert.Equal(t, []string{"error", "error", "error", "info", "info"}, levels)
}

func TestTheVolumeComesBackOverADayAndOutlastsARestart(t *testing.T) {
	limits, now := profile.Limits{LogMiBPerDay: 24}, time.Now()
	var b budget
	b.restore([]query.HourVolume{{Hour: now.Add(-3 * time.Hour), Bytes: 20 << 20}, {Hour: now.Add(-time.Hour), Bytes: 5 << 20}}, now, limits)
	assert.Nil(t, b.takeBytes(2<<20, now, limits))
	assert.NotNil(t, b.takeBytes(1000, now, limits))
	assert.Nil(t, b.takeBytes(1<<20-1, now.Add(time.Hour), limits))
	assert.NotNil(t, b.takeBytes(1000, now.Add(time.Hour), limits))
}

func TestOnlyAnEndThatNobodyAskedForIsLogged(t *testing.T) {
	deleted := time.Now().Truncate(time.Second)
	for _, row := range []struct {
		code     int32
		after    time.Duration
		isLogged bool
	}{{1, -time.Second, true}, {1, 0, true}, {1, time.Second, false}, {0, -time.Second, false}, {143, 0, false}} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.NewTime(deleted.Add(10 * time.Second))), DeletionGracePeriodSeconds: new(int64(10))}}
		ended := &corev1.ContainerStateTerminated{ExitCode: row.code, FinishedAt: metav1.NewTime(deleted.Add(row.after))}
		assert.Equal(t, row.isLogged, describeExit(pod, ended) != "", row)
		assert.NotEmpty(t, describeExit(&corev1.Pod{}, ended), row)
	}
}
