package main

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

var (
	// crashPattern finds the cause, and the trace of the first goroutine.
	crashPattern = regexp.MustCompile(`(?ms)^((?:panic|fatal error): .*?)\n+^goroutine \d+ [^\n]*\n(.*?)(?:\n\n|\z)`)
	framePattern = regexp.MustCompile(`(?m)^(.+)\(.*\)\n\t(.+:\d+)`)
	// sourcePattern is how a trace's line begins for a file in the folder in which the builder compiles a function.
	sourcePattern = regexp.MustCompile(`^\t/.*?/build\d+/src/function/`)
)

// shortenGoTrace makes the path in a line of a crash's trace relative to the function's source.
func shortenGoTrace(line []byte) []byte {
	if folder := sourcePattern.Find(line); folder != nil {
		return append([]byte("\t./"), line[len(folder):]...)
	}
	return line
}

// describeFailedStart turns what a Go program printed before it ended into a message that begins with the function's file and line.
func describeFailedStart(stderr string, ended error) string {
	crash := crashPattern.FindStringSubmatch(stderr)
	if crash == nil {
		return stderr + ended.Error()
	}
	var place string
	var frames strings.Builder
	for _, frame := range framePattern.FindAllStringSubmatch(crash[2], -1) {
		name, position := frame[1], frame[2]
		if name == "panic" || strings.HasPrefix(name, "runtime.") {
			continue
		}
		position, isOwn := strings.CutPrefix(position, "./")
		if isOwn {
			place = cmp.Or(place, position+": ")
		}
		fmt.Fprintf(&frames, "\n\tat %s (%s)", name, position)
	}
	return place + crash[1] + frames.String()
}
