package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/fission-mt/fission-mt/deploy/runtimes/go/gobuild/serve"
)

const (
	// maxLine is where a line without an end is broken.
	maxLine = 1 << 20
	// maxRequestID is the router's limit. The stock router has none, and a call's key must fit in a frame.
	maxRequestID = 192
)

// logs passes on what a worker prints, line by line, and ties each line to its call. It finds the call in one of three ways:
//
//  1. The worker puts the text in a frame that names the call: see [serve.LogMarkVariable]. Go and Ruby do so.
//  2. The kernel names the process that wrote, and that process, or an ancestor, has sent a frame. PHP does so when a call begins.
//  3. Only one call is in progress. The streams are read out whenever a call begins or ends, so the text was written during it.
//
// A line that none of these explains gets no ID. Nor does one from a known process that is older than the call:
// an earlier call has left that running.
type logs struct {
	// mark begins a frame. It is random, so that no caller's text can pass for one.
	mark string

	mu        sync.Mutex
	streams   []*stream
	begun     uint64
	calls     map[string]*call
	byProcess map[int]*call
	// outside has the text of no call.
	outside *call
	// shorten takes the paths that mean nothing to the function's author out of a line that the language itself has printed.
	shorten func(line []byte) []byte
}

// call is a call in progress, as the log knows it.
type call struct {
	// key tells it from all others, for callers may repeat an ID.
	key       string
	requestID string
	process   int
	began     ticks
	// unended is the start of a line, for each stream.
	unended [2][]byte
}

func newLogs() *logs {
	return &logs{
		mark: "\x1e" + rand.Text(), calls: map[string]*call{}, byProcess: map[int]*call{}, outside: &call{},
		shorten: func(line []byte) []byte { return line },
	}
}

func (l *logs) shortenWith(shorten func(line []byte) []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.shorten = shorten
}

// variable tells a worker the mark.
func (l *logs) variable() string { return serve.LogMarkVariable + "=" + l.mark }

// follow passes on all that is written to the streams, for the life of the process.
func (l *logs) follow(streams ...*stream) {
	l.streams = streams
	for i, s := range streams {
		s.index = i
		go s.whenReadable(func() bool {
			l.mu.Lock()
			defer l.mu.Unlock()
			return l.readLocked(s)
		})
	}
}

func (l *logs) begin(requestID string) *call {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readAllLocked()
	l.begun++
	c := &call{requestID: requestID[:min(len(requestID), maxRequestID)], began: ticksNow()}
	c.key = strconv.FormatUint(l.begun, 10) + ":" + url.QueryEscape(c.requestID)
	l.calls[c.key] = c
	return c
}

// end ends the call's last lines. It may be called again.
func (l *logs) end(c *call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.calls[c.key] == nil {
		return
	}
	l.readAllLocked()
	l.endLinesLocked(c)
	delete(l.calls, c.key)
	if l.byProcess[c.process] == c {
		delete(l.byProcess, c.process)
	}
}

// flush passes on all that has been printed so far.
func (l *logs) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readAllLocked()
	l.endLinesLocked(l.outside)
	for _, c := range l.calls {
		l.endLinesLocked(c)
	}
}

// report adds a line of the supervisor's own to the call's.
func (l *logs) report(c *call, line string) {
	l.end(c)
	_, _ = os.Stderr.Write(appendLine(nil, c.requestID, []byte(line)))
}

// record keeps the latest of what is printed to the stream, until the function that it returns is called.
func (l *logs) record(s *stream) (stop func() string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.recorded = []byte{}
	return func() string {
		l.flush()
		l.mu.Lock()
		defer l.mu.Unlock()
		text := string(s.recorded)
		s.recorded = nil
		return text
	}
}

func (l *logs) readAllLocked() {
	for _, s := range l.streams {
		l.readLocked(s)
	}
}

// readLocked passes on what is waiting in the stream, and reports whether there was anything.
func (l *logs) readLocked(s *stream) bool {
	defer s.send()
	return s.readWaiting(func(process int, data []byte) {
		data = append(s.incomplete, data...)
		for len(data) > 0 {
			p, rest, complete := nextPiece(data, l.mark)
			if !complete {
				break
			}
			l.takeLocked(s, process, p)
			data = rest
		}
		s.incomplete = append(s.incomplete[:0], data...)
	})
}

func (l *logs) takeLocked(s *stream, process int, p piece) {
	c := l.calls[p.key]
	switch {
	case !p.framed:
		c = l.writerLocked(process)
	case p.key == "":
		c = l.outside
	case c == nil:
		// The handler goes on after its reply is complete.
		_, escaped, _ := strings.Cut(p.key, ":")
		requestID, _ := url.QueryUnescape(escaped)
		c = &call{requestID: requestID}
		defer l.endLinesLocked(c)
	case process != 0:
		c.process = process
		l.byProcess[process] = c
	}
	unended := c.unended[s.index]
	for part := range bytes.Lines(p.text) {
		part, ended := bytes.CutSuffix(part, []byte("\n"))
		unended = append(unended, part...)
		if ended || len(unended) >= maxLine {
			s.unsent = appendLine(s.unsent, c.requestID, l.shorten(unended))
			unended = unended[:0]
		}
	}
	c.unended[s.index] = unended
}

// writerLocked finds the call of text that is in no frame.
func (l *logs) writerLocked(process int) *call {
	// oldest is the start of the writer's furthest ancestor short of the worker, or 0 if none is known.
	var oldest ticks
	c := l.byProcess[process]
	for c == nil && process > 1 {
		parent, started := describeProcess(process)
		oldest = cmp.Or(started, oldest)
		process = parent
		c = l.byProcess[process]
	}
	if c == nil && len(l.calls) == 1 {
		for _, only := range l.calls {
			c = only
		}
	}
	if c == nil || (oldest != 0 && oldest < c.began) {
		return l.outside
	}
	return c
}

func (l *logs) endLinesLocked(c *call) {
	for i, s := range l.streams {
		if len(c.unended[i]) > 0 {
			s.unsent = appendLine(s.unsent, c.requestID, c.unended[i])
			c.unended[i] = nil
			s.send()
		}
	}
}
