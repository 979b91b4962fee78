package kube

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

// podInterval is how often a follower looks for new pods. It reads each from its start, so no line is lost meanwhile.
const podInterval = time.Second

// invocationPrefix is how the runtimes mark a line that is not JSON.
var invocationPrefix = regexp.MustCompile(`^\[([\w.:/+=@%-]{16,})\] `)

// Logs shows the last lines of the function's present pods, the oldest first. Pods' lines have no level.
func (c *Cluster) Logs(ctx context.Context, function string, filter api.LogFilter, show func(api.LogLine) error) error {
	_, err := c.showLastLines(ctx, function, filter, show)
	return err
}

// podLog is the log of one pod's runtime, and how far it has been read.
type podLog struct {
	pod, container string
	readTo         time.Time
}

func (c *Cluster) showLastLines(ctx context.Context, function string, filter api.LogFilter, show func(api.LogLine) error) (map[string]podLog, error) {
	logs, err := c.podLogs(ctx, function, filter)
	if err != nil {
		return nil, err
	}
	var lines []api.LogLine
	for pod, log := range logs {
		query := url.Values{}
		if filter.Tail > 0 && filter.Search == "" && filter.Invocation == "" {
			query.Set("tailLines", strconv.Itoa(filter.Tail))
		}
		err := c.read(ctx, &log, query, filter, func(line api.LogLine) { lines = append(lines, line) })
		// A pod may have gone since it was listed.
		if err != nil && failure.KindOf(err) != failure.Other {
			return nil, err
		}
		logs[pod] = log
	}
	slices.SortStableFunc(lines, func(a, b api.LogLine) int { return a.Time.Compare(b.Time) })
	if filter.Tail > 0 {
		lines = lines[max(0, len(lines)-filter.Tail):]
	}
	for _, line := range lines {
		if err := show(line); err != nil {
			return nil, err
		}
	}
	return logs, nil
}

// FollowLogs goes on to show new lines, also of new pods, until the context ends.
func (c *Cluster) FollowLogs(ctx context.Context, function string, filter api.LogFilter, show func(api.LogLine) error) error {
	// Each pod's log is either in idle, or with the goroutine that streams it.
	idle, err := c.showLastLines(ctx, function, filter, show)
	if err != nil {
		return err
	}
	streaming := map[string]bool{}
	lines, ended := make(chan api.LogLine), make(chan podLog)
	var streams sync.WaitGroup
	defer streams.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	for poll := time.After(0); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case line := <-lines:
			if err := show(line); err != nil {
				return err
			}
		case log := <-ended:
			delete(streaming, log.pod)
			idle[log.pod] = log
		case <-poll:
			poll = time.After(podInterval)
			present, err := c.podLogs(ctx, function, filter)
			if err != nil && failure.KindOf(err) == failure.Unavailable {
				continue
			} else if err != nil {
				return err
			}
			for pod, log := range present {
				if earlier, known := idle[pod]; known {
					log = earlier
				}
				if !streaming[pod] {
					streaming[pod] = true
					streams.Go(func() { c.stream(ctx, log, filter, lines, ended) })
				}
			}
			clear(idle)
		}
	}
}

// stream gives the log back when it ends, for whatever cause. If its pod is still there, the next poll takes it up again.
func (c *Cluster) stream(ctx context.Context, log podLog, filter api.LogFilter, lines chan<- api.LogLine, ended chan<- podLog) {
	_ = c.read(ctx, &log, url.Values{"follow": {"true"}}, filter, func(line api.LogLine) {
		select {
		case lines <- line:
		case <-ctx.Done():
		}
	})
	select {
	case ended <- log:
	case <-ctx.Done():
	}
}

// podLogs returns, by pod, those that have begun.
func (c *Cluster) podLogs(ctx context.Context, function string, filter api.LogFilter) (map[string]podLog, error) {
	var pods corev1.PodList
	query := url.Values{"labelSelector": {"functionName=" + function}}
	if err := c.exchange(ctx, http.MethodGet, namespacePath(c.Namespace)+"/pods?"+query.Encode(), nil, &pods); err != nil {
		return nil, err
	}
	logs := map[string]podLog{}
	for _, pod := range pods.Items {
		// The runtime comes first, before the agent and any sidecar.
		if pod.Status.Phase != corev1.PodPending && len(pod.Spec.Containers) > 0 {
			logs[pod.Name] = podLog{pod: pod.Name, container: pod.Spec.Containers[0].Name, readTo: filter.After}
		}
	}
	return logs, nil
}

// read passes on the lines after log.readTo that the filter chooses, and moves that on.
func (c *Cluster) read(ctx context.Context, log *podLog, query url.Values, filter api.LogFilter, found func(api.LogLine)) error {
	query.Set("container", log.container)
	query.Set("timestamps", "true")
	// Kubernetes takes only whole seconds, and so sends some lines again.
	after := log.readTo
	if !after.IsZero() {
		query.Set("sinceTime", after.UTC().Format(time.RFC3339))
	}
	body, err := c.open(ctx, http.MethodGet, namespacePath(c.Namespace)+"/pods/"+log.pod+"/log?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	for reader := bufio.NewReader(body); ; {
		raw, err := reader.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return failure.New(failure.Unavailable, "reading the log of %s: %w", log.pod, err)
		}
		if line, ok := parseLine(log.pod, raw); ok && line.Time.After(after) {
			log.readTo = line.Time
			if matches(line, filter) {
				found(line)
			}
		}
		if err != nil {
			return nil
		}
	}
}

func parseLine(pod, raw string) (line api.LogLine, ok bool) {
	stamp, text, _ := strings.Cut(strings.TrimRight(raw, "\r\n"), " ")
	at, err := time.Parse(time.RFC3339Nano, stamp)
	line = api.LogLine{Time: at, Pod: pod, Source: "function", Text: text}
	var structured struct {
		RequestID string `json:"requestId"`
	}
	if prefix := invocationPrefix.FindStringSubmatch(text); prefix != nil {
		line.Invocation = prefix[1]
	} else if json.Unmarshal([]byte(text), &structured) == nil {
		line.Invocation = structured.RequestID
	}
	return line, err == nil
}

func matches(line api.LogLine, filter api.LogFilter) bool {
	return strings.Contains(strings.ToLower(line.Text), strings.ToLower(filter.Search)) && (filter.Invocation == "" || filter.Invocation == line.Invocation)
}
