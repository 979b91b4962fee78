package build

import (
	"fmt"
	"strings"
)

// hintFor says what to mend if the builder could not start the command at all, and else nothing. Upstream's builder gives
// no code for that: it ends its log with Go's words for the error.
func hintFor(command, log string) string {
	log = strings.TrimSpace(log)
	last := log[strings.LastIndexByte(log, '\n')+1:]
	program := "/build"
	if words := strings.Fields(command); len(words) > 0 {
		program = words[0]
	}
	switch {
	case strings.Contains(last, "invalid buildCommand"):
		return "no shell runs the build command, so it is a program and its arguments. Put anything more in a script in the archive, " +
			"and name that, as in --buildcmd ./build.sh"
	case !strings.Contains(last, "error starting cmd"):
		return ""
	case strings.Contains(last, "executable file not found"):
		return fmt.Sprintf("the builder's image has no program %q. For a script in the archive, write ./%[2]s", program, program)
	case strings.Contains(last, "no such file or directory"):
		return fmt.Sprintf("the builder's image lacks %q, or the interpreter that its first line names. Try #!/bin/sh", program)
	case strings.Contains(last, "permission denied"), strings.Contains(last, "exec format error"):
		return fmt.Sprintf("%q is not a program that the builder can run", program)
	default:
		return ""
	}
}
