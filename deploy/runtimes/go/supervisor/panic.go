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
	// sourcePattern is the folder in which the builder compiles a function.
	sourcePattern = regexp.MustCompile(`^.*?/build\d+/src/function/`)
)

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
		if folder := sourcePattern.FindString(position); folder != "" {
			position = position[len(folder):]
			place = cmp.Or(place, position+": ")
		}
		fmt.Fprintf(&frames, "\n\tat %s (%s)", name, position)
	}
	return place + crash[1] + frames.String()
}
