package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/fission-mt/fission-mt/pkg/internal/database"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
	"github.com/fission-mt/fission-mt/pkg/internal/records/recordstest"
	"github.com/fission-mt/fission-mt/test/postgres"
)

var server postgres.Server

func TestMain(m *testing.M) {
	defer server.Close()
	m.Run()
}

// node stands in for a kubelet, so that a test can choose each line's time and when a stream breaks. The end-to-end
// tests have a real one. Its streams end with the lines that it has.
type node struct {
	*testing.T
	pool      *pgxpool.Pool
	tenant    records.Tenant
	profile   profile.Profile
	pod       *corev1.Pod
	began     time.Time
	suspended atomic.Bool

	mu                sync.Mutex
	current, previous []string
	// breakAfter makes the next stream fail after so many bytes.
	breakAfter int64
	down       bool
}

func newNode(t *testing.T) *node {
	t.Parallel()
	profiles, _ := profile.Parse("")
	n := &node{
		T: t, pool: recordstest.Open(t, server.Database(t)), tenant: recordstest.NewTenant("a"), profile: *profiles[profile.DefaultName],
		began: time.Now().Add(-time.Hour).Truncate(time.Minute), pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "f-1", UID: uuid.NewUUID()}},
	}
	n.pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "node", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(n.began)}},
	}}
	return n
}

func (n *node) print(after time.Duration, texts ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, text := range texts {
		n.current = append(n.current, n.began.Add(after).Format(time.RFC3339Nano)+" "+text)
	}
}

// restart ends the container, and starts the next.
func (n *node) restart(after time.Duration, ended corev1.ContainerStateTerminated) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.previous, n.current = n.current, nil
	ended.FinishedAt = metav1.NewTime(n.began.Add(after))
	status := &n.pod.Status.ContainerStatuses[0]
	status.RestartCount++
	status.LastTerminationState.Terminated = &ended
	status.State.Running = &corev1.ContainerStateRunning{StartedAt: ended.FinishedAt}
}

func (n *node) open(_ context.Context, _, _ string, options *corev1.PodLogOptions) (io.ReadCloser, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.down {
		return nil, errors.New("the node is down")
	}
	lines := n.current
	if options.Previous {
		lines = n.previous
	}
	if options.TailLines != nil {
		lines = lines[max(0, len(lines)-int(*options.TailLines)):]
	}
	var log strings.Builder
	for _, line := range lines {
		stamp, _, _ := strings.Cut(line, " ")
		if at, _ := time.Parse(time.RFC3339Nano, stamp); options.SinceTime == nil || !at.Before(options.SinceTime.Truncate(time.Second)) {
			log.WriteString(line)
		}
	}
	var content io.Reader = strings.NewReader(log.String())
	if n.breakAfter > 0 {
		content = io.MultiReader(io.LimitReader(content, n.breakAfter), iotest.ErrReader(io.ErrUnexpectedEOF))
		n.breakAfter = 0
	}
	return io.NopCloser(content), nil
}

// lead runs a recorder's collector until stop is called. It asks progress how far earlier ones have come.
func (n *node) lead(progress *pgxpool.Pool) (c *Collector, stop func()) {
	writer, stopWriter := recordstest.Start(n, n.pool, logr.Discard())
	ctx, cancel := context.WithCancel(n.Context())
	var running sync.WaitGroup
	c = NewCollector(Dependencies{Source: n.open, Writer: writer, Database: progress, OverShare: func(types.UID) bool { return false }}, Tenant{
		Tenant: n.tenant, Profile: func() *profile.Profile { return &n.profile }, HasLeft: n.suspended.Load,
		Go: func(work func(context.Context)) bool {
			running.Go(func() { work(ctx) })
			return true
		},
	})
	c.Update(n.pod, "f")
	stop = func() {
		cancel()
		running.Wait()
		stopWriter()
	}
	n.Cleanup(stop)
	return c, stop
}

// unreadable is a database that answers no query, since it has no schema.
func (n *node) unreadable() *pgxpool.Pool {
	pool, err := database.Open(server.Database(n), 1)
	require.NoError(n, err)
	n.Cleanup(pool.Close)
	return pool
}

func (n *node) stored(t require.TestingT) (lines []query.LogLine) {
	for next := (query.LogQuery{Function: "f", Limit: 100}); ; {
		page, err := query.ForTenant(n.pool, n.tenant.UID).Logs(n.Context(), next)
		require.NoError(t, err)
		lines = append(page.Lines, lines...)
		if next.Cursor = page.Earlier; next.Cursor == "" {
			return lines
		}
	}
}

// await waits for exactly these lines. Of the platform's it takes the first words, after a "!".
func (n *node) await(want ...string) {
	n.Helper()
	require.EventuallyWithT(n, func(c *assert.CollectT) {
		var got []string
		for i, line := range n.stored(c) {
			if line.Source == "platform" && i < len(want) && strings.Contains(line.Text, strings.TrimPrefix(want[i], "!")) {
				line.Text = "!" + strings.TrimPrefix(want[i], "!")
			}
			got = append(got, line.Text)
		}
		assert.Equal(c, want, got)
	}, 20*time.Second, 10*time.Millisecond)
}

func TestNoLineIsLostOrRepeatedByABrokenStreamOrANewLeader(t *testing.T) {
	n := newNode(t)
	// Equal lines at one time, and one of stderr's that is stamped a moment before the one that it follows.
	n.print(5*time.Second, "same\n", "same\n", "same\n")
	n.print(5*time.Second-time.Millisecond, "stderr\r\n")
	n.breakAfter = int64(len(n.current[0])*2 + 25)
	_, stop := n.lead(n.pool)
	n.await("same", "same", "same", "stderr")
	stop()

	n.print(5*time.Second, "same\n")
	_, stop = n.lead(n.pool)
	n.await("same", "same", "same", "stderr", "same")
	stop()

	// This leader cannot learn how far the others came.
	n.print(6*time.Second, "last\n")
	n.lead(n.unreadable())
	n.await("same", "same", "same", "stderr", "same", "last")
}

func TestACrashThatNoLeaderSawHasItsLastLineAndItsCauseOnce(t *testing.T) {
	n := newNode(t)
	n.print(2500*time.Millisecond, "no newline")
	n.restart(2*time.Second, corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"})
	n.print(3*time.Second, "started again\n")
	_, stop := n.lead(n.pool)
	n.await("no newline", "!ran out of memory", "started again")
	stop()

	collector, _ := n.lead(n.unreadable())
	n.print(4*time.Second, "bye\n")
	n.restart(5*time.Second, corev1.ContainerStateTerminated{ExitCode: 3})
	collector.Update(n.pod, "f")
	n.await("no newline", "!ran out of memory", "started again", "bye", "!exited with status 3")
}

func TestWhatIsOverTheRateIsMarkedAndACrashsLastLinesAreKept(t *testing.T) {
	n := newNode(t)
	n.profile.LogLinesPerSecond = 1
	ten := slices.Repeat([]string{"x"}, 10)
	n.print(time.Second, slices.Repeat([]string{"x\n"}, 500)...)
	n.print(11*time.Second, "next window\n")
	for i := range time.Duration(500) {
		n.print(21*time.Second+i*time.Millisecond, "x\n")
	}
	collector, _ := n.lead(n.pool)
	want := slices.Concat(ten, []string{"!more than 10 lines in 10s", "next window"}, ten, []string{"!more than 10 lines in 10s"})
	n.await(want...)

	n.print(22*time.Second, "last words\n")
	n.restart(23*time.Second, corev1.ContainerStateTerminated{ExitCode: 1})
	collector.Update(n.pod, "f")
	n.await(slices.Concat(want, slices.Repeat([]string{"x"}, lastLines-1), []string{"last words", "!exited with status 1"})...)
}

func TestALongLineIsShortenedAndTheVolumeIsKept(t *testing.T) {
	n := newNode(t)
	n.profile.LogMiBPerDay = 1
	n.print(time.Second, slices.Repeat([]string{strings.Repeat("x", 100_000) + "\n"}, 20)...)
	kept := maxLineBytes - strings.Index(n.current[0], "x")
	n.lead(n.pool)
	line := fmt.Sprintf("%s [%d more bytes were dropped]", strings.Repeat("x", kept), 100_000-kept)
	n.await(append(slices.Repeat([]string{line}, 15), "!more than 1 MiB in a day")...)
}

func TestLinesThatCannotBeHadAreMarkedAsMissing(t *testing.T) {
	n := newNode(t)
	n.print(5*time.Second, "before\n")
	_, stop := n.lead(n.pool)
	n.await("before")
	stop()

	// The kubelet has rotated the file.
	n.current = nil
	n.print(time.Minute, "after\n")
	_, stop = n.lead(n.pool)
	n.await("before", "!the node no longer had them", "after")
	stop()

	n.down = true
	collector, _ := n.lead(n.pool)
	collector.Remove(n.pod)
	n.await("before", "!the node no longer had them", "after", "!the pod ended before its log could be read")
}

func TestStoredLinesThatAreReadAgainUseUpNoVolume(t *testing.T) {
	n := newNode(t)
	n.profile.LogMiBPerDay = 2
	long := strings.Repeat("x", 60_000)
	n.print(time.Second, slices.Repeat([]string{long + "\n"}, 20)...)
	_, stop := n.lead(n.pool)
	n.await(slices.Repeat([]string{long}, 20)...)
	stop()

	// Over several days a pod prints more than one day's volume.
	n.profile.LogMiBPerDay = 1
	n.print(2*time.Second, "new\n")
	n.lead(n.unreadable())
	n.await(append(slices.Repeat([]string{long}, 20), "new")...)
}

func TestTheLastLinesOfAFloodThatEndedUnseenAreKept(t *testing.T) {
	n := newNode(t)
	n.profile.LogLinesPerSecond = 1
	for i := range time.Duration(100) {
		n.print(i*time.Millisecond, "x\n")
	}
	n.restart(time.Second, corev1.ContainerStateTerminated{ExitCode: 1})
	n.lead(n.pool)
	n.await(slices.Concat(slices.Repeat([]string{"x"}, 10), []string{"!are dropped"}, slices.Repeat([]string{"x"}, lastLines), []string{"!exited"})...)
}

func TestOddOutputStopsNothing(t *testing.T) {
	n := newNode(t)
	// The rest of a line that began before the reading has no time but what the function gives it.
	n.current = []string{n.began.In(time.FixedZone("", 23*3600)).Format(time.RFC3339) + " odd zone\n", "no time\n"}
	n.print(time.Second, strings.Repeat("x", 2*maxReadBytes)+"\n")
	n.print(12*time.Second, "after\n")
	n.lead(n.pool)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		lines := n.stored(c)
		require.Len(c, lines, 4)
		assert.Equal(c, []string{"odd zone", "after"}, []string{lines[0].Text, lines[3].Text})
		assert.Contains(c, lines[2].Text, "a line has more than 2 MiB")
	}, 20*time.Second, 10*time.Millisecond)
}

func TestAnEvictionIsLoggedThoughItHasNoTime(t *testing.T) {
	n := newNode(t)
	n.pod.Status.Reason, n.pod.Status.Message = "Evicted", "The node was low on memory."
	n.pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137}}
	n.lead(n.pool)
	n.await("!Evicted. The node was low on memory.")
}

func TestASuspensionIsMarkedAndAChangeOfLeaderIsNot(t *testing.T) {
	n := newNode(t)
	n.print(time.Second, "before\n")
	_, stop := n.lead(n.pool)
	n.await("before")
	stop()

	n.down = true
	for _, suspended := range []bool{false, true} {
		n.suspended.Store(suspended)
		_, stop = n.lead(n.pool)
		stop()
	}
	n.await("before", "!the tenant was suspended")
}
