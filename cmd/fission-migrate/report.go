package main

import (
	"fmt"
	"io"
	"strings"
)

// report is what the operator reads.
type report struct{ out io.Writer }

func (r report) line(text string) { _, _ = fmt.Fprintln(r.out, text) }

// section writes nothing if it has no items. An item's further lines are commands.
func (r report) section(title string, items []string) {
	if len(items) == 0 {
		return
	}
	r.line(title + ":")
	for _, item := range items {
		r.line("  - " + strings.ReplaceAll(item, "\n", "\n        "))
	}
	r.line("")
}
