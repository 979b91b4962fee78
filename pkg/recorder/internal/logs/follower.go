package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

const (
	// lastLines are read after a crash even of a pod whose lines are being dropped.
	lastLines = 20
	// overlap is how long before its last line a log is opened again. See [rawLine].
	overlap = time.Second
	// exitTimeout is how long a stream may stay open after its container has ended. It ends by itself, unless the
	// kubelet has given us the next container's.
	exitTimeout = 3 * time.Second
	// goneTimeout is the same for a pod that has gone. Its last lines may be waiting for the database.
	goneTimeout = 10 * time.Minute
	// settleTime lets the pod's status say why a stream has ended, before it is opened again.
	settleTime = 2 * time.Second
)

var (
	errCut        = errors.New("the pod's lines are being dropped")
	reopenRetries = backoff.Exponential{Initial: 250 * time.Millisecond, Max: 30 * time.Second}
)

// follower keeps one pod's log.
type follower struct {
	collector *Collector
	// blank is a line with what all of the pod's have in common.
	blank  records.Line
	parser parser

	// stored is the position of the last line that was handed to the writer, and exits the number of exits.
	stored time.Time
	exits  int
	// resumeAt is zero unless lines are being dropped, and then is the position from which they may be kept again.
	resumeAt time.Time
	// unread says that the pod may have printed lines that were neither stored nor marked as dropped.
	unread bool

	changed chan struct{}
	mu      sync.Mutex
	latest  container
	// closeStream ends the stream that is open, if any.
	closeStream context.CancelFunc
}

func newFollower(c *Collector, pod *corev1.Pod, function string) *follower {
	return &follower{
		collector: c, blank: records.Line{Function: function, Pod: pod.Name, PodUID: pod.UID},
		changed: make(chan struct{}, 1), closeStream: func() {},
	}
}

func (f *follower) update(now container) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.latest
	if now.exits == before.exits {
		// A later status no longer tells when the pod's deletion began, and so whether this exit came before that.
		now.lastExit = before.lastExit
	}
	switch {
	case now == before:
		return
	case now.gone:
		time.AfterFunc(goneTimeout, f.closeStream)
	case now.exits > before.exits && now.restarted:
		time.AfterFunc(exitTimeout, f.closeStream)
	}
	f.latest = now
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// next returns the container's status, and the context for reading its log.
func (f *follower) next(ctx context.Context) (container, context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	select {
	case <-f.changed:
	default:
	}
	f.closeStream()
	ctx, f.closeStream = context.WithCancel(ctx)
	return f.latest, ctx
}

// run returns once the pod has gone, or ctx has ended.
func (f *follower) run(ctx context.Context) {
	// The context of the last stream would otherwise stay until the tenant's ends.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	progress := f.collector.progressOf(ctx, f.blank.PodUID)
	f.stored = progress.LoggedUntil
	f.exits = progress.Exits
	f.unread = true
	for failures := 0; ctx.Err() == nil; {
		c, reading := f.next(ctx)
		var pause <-chan time.Time
		switch {
		case c.exits > f.exits:
			f.recordExit(ctx, reading, c)
			continue
		case c.gone:
			if !c.startedAt.IsZero() {
				f.markUnread(ctx, time.Now().Truncate(time.Microsecond))
			}
			return
		case c.startedAt.IsZero():
		case time.Now().Before(f.resumeAt):
			pause = time.After(time.Until(f.resumeAt))
		default:
			err := f.follow(ctx, reading, c)
			if errors.Is(err, errCut) {
				continue
			}
			pause = time.After(settleTime)
			if err == nil {
				failures = 0
			} else {
				failures++
				f.logFailure(ctx, err, failures)
				pause = time.After(reopenRetries.Delay(failures))
			}
		}
		select {
		case <-f.changed:
		case <-pause:
		case <-ctx.Done():
		}
	}
	if f.unread && f.collector.tenant.HasLeft() {
		f.mark(ctx, after(f.stored, time.Now().Truncate(time.Microsecond)), "Lines may be missing here: the tenant was suspended while the pod was running")
	}
}

func (f *follower) logFailure(ctx context.Context, err error, failures int) {
	// The first few are usual, as when a pod goes while its log is being opened.
	if failures%10 == 5 && ctx.Err() == nil {
		f.collector.tenant.Log.Error(err, "cannot read a pod's log", "pod", f.blank.Pod)
	}
}

// follow reads the running container's log until that ends.
func (f *follower) follow(ctx, reading context.Context, c container) error {
	options := &corev1.PodLogOptions{Container: c.name, Follow: true}
	if time.Since(f.resumeAt) < rateWindow {
		// No more could be kept, and the kubelet need not go through all of a flood to find them.
		options.TailLines = new(int64(linesPerWindow(f.collector.tenant.Profile().Limits)) + 1)
	}
	// The last stored line must come again, unless it was an earlier container's.
	expectsLast := f.resumeAt.IsZero() && f.stored.After(c.startedAt.Add(time.Second))
	err := f.read(ctx, reading, options, func(first rawLine) {
		if expectsLast && first.position.Sub(f.stored) > time.Microsecond {
			f.mark(ctx, first.position.Add(-time.Microsecond), "Lines may be missing here: the node no longer had them when they were read")
		}
	})
	f.unread = err != nil && !errors.Is(err, errCut)
	return err
}

// recordExit reads the rest of a container that has ended, and says how it did.
func (f *follower) recordExit(ctx, reading context.Context, c container) {
	crashed, ended := c.lastExit.text != "", c.lastExit.at
	if ended.IsZero() {
		// The kubelet gives no time for a container that it has lost sight of, as in an eviction.
		ended = time.Now().Truncate(time.Microsecond)
	}
	if crashed || f.unread {
		if f.readRest(ctx, reading, c) == nil {
			f.unread = false
		}
		f.markUnread(ctx, ended)
	}
	f.exits = c.exits
	if crashed {
		line := f.platformLine(after(f.stored, ended), records.LevelError, c.lastExit.text)
		line.Exit = c.exits
		_ = f.collector.Writer.AwaitLine(ctx, f.collector.tenant.Tenant, line)
	}
}

// readRest reads an ended container's log. If its lines are being dropped, it still reads the last ones.
func (f *follower) readRest(ctx, reading context.Context, c container) error {
	if f.resumeAt.IsZero() {
		if err := f.read(ctx, reading, &corev1.PodLogOptions{Container: c.name, Previous: c.restarted}, func(rawLine) {}); !errors.Is(err, errCut) {
			return err
		}
	}
	last := &corev1.PodLogOptions{Container: c.name, Previous: c.restarted, TailLines: new(int64(lastLines))}
	if err := f.read(ctx, reading, last, func(rawLine) {}); !errors.Is(err, errCut) {
		return err
	}
	return nil
}

// read stores the lines that have not been yet. It returns nil at the log's end. first sees the first line before that.
func (f *follower) read(ctx, reading context.Context, options *corev1.PodLogOptions, first func(rawLine)) error {
	isLast := !options.Follow && options.TailLines != nil
	from := f.stored
	if !isLast && f.resumeAt.After(from) {
		from = f.resumeAt
	}
	options.Timestamps = true
	if !from.IsZero() {
		options.SinceTime = new(metav1.NewTime(from.Add(-overlap)))
	}
	return f.collector.withLog(reading, f.blank.Pod, options, func(log io.Reader) error {
		lines := newStream(log)
		for count := 0; ; count++ {
			raw, err := lines.next()
			isEndless := errors.Is(err, errEndlessLine)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil && !isEndless {
				return err
			}
			if count == 0 {
				first(raw)
			}
			if raw.position.After(from) {
				if err := f.store(ctx, raw, isLast); err != nil {
					return err
				}
			}
			if isEndless {
				return f.cutEndless(ctx, raw.position)
			}
		}
	})
}

func (f *follower) store(ctx context.Context, raw rawLine, isLast bool) error {
	limits := f.collector.tenant.Profile()
	line := f.blank
	line.Time = raw.position
	line.Retention = limits.LogRetention.Duration
	line.Invocation, line.Level = f.parser.parse(raw.text)
	line.Text = raw.text
	if raw.dropped > 0 {
		line.Text += fmt.Sprintf(" [%d more bytes were dropped]", raw.dropped)
	}
	if refusal := f.collector.admit(line, limits.Limits, isLast); refusal != nil {
		return f.cut(ctx, raw.position, *refusal)
	}
	if err := f.collector.Writer.AwaitLine(ctx, f.collector.tenant.Tenant, line); err != nil {
		return err
	}
	f.stored = raw.position
	f.resumeAt = time.Time{}
	return nil
}

// cut drops the lines from that position on, and marks the place unless the log ends with such a mark already.
func (f *follower) cut(ctx context.Context, from time.Time, c cut) error {
	if f.resumeAt.IsZero() {
		f.mark(ctx, from, "Lines are dropped from here to the next one that is shown: "+c.reason)
	}
	f.resumeAt = c.until
	return errCut
}

// cutEndless leaves the rest of a line that has no end, and goes on behind its beginning.
func (f *follower) cutEndless(ctx context.Context, position time.Time) error {
	endless := cut{until: position.Add(rateWindow), reason: fmt.Sprintf("a line has more than %d MiB", maxReadBytes>>20)}
	if f.stored.After(position) {
		// An earlier reading has marked it.
		f.resumeAt = endless.until
	}
	return f.cut(ctx, after(f.stored, position), endless)
}

func (f *follower) markUnread(ctx context.Context, ended time.Time) {
	if f.unread {
		f.unread = false
		f.mark(ctx, after(f.stored, ended), "Lines may be missing here: the pod ended before its log could be read to the end")
	}
}

// mark takes the place of the pod's lines up to that position.
func (f *follower) mark(ctx context.Context, position time.Time, text string) {
	// It fails only if there is no room, and the follower is to stop.
	_ = f.collector.Writer.AwaitLine(ctx, f.collector.tenant.Tenant, f.platformLine(position, records.LevelWarning, text))
	f.stored = position
}

func (f *follower) platformLine(position time.Time, level records.Level, text string) records.Line {
	line := f.blank
	line.Time = position
	line.Platform = true
	line.Level = level
	line.Text = text
	line.Retention = f.collector.tenant.Profile().LogRetention.Duration
	return line
}
