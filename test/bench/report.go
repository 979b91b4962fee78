package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// report writes a table in Markdown: the median of the rounds, their range, and the ratio to upstream's median.
func report(out io.Writer, contenders []contender, results map[contender][]figures) error {
	across := func(c contender, measure string) (values []float64) {
		for _, round := range results[c] {
			if value, measured := round[measure]; measured {
				values = append(values, value)
			}
		}
		return values
	}
	var table strings.Builder
	table.WriteString("\n| Measure |")
	for _, c := range contenders {
		fmt.Fprintf(&table, " %s |", c)
	}
	table.WriteString("\n|---|" + strings.Repeat("---|", len(contenders)))
	for _, measure := range measures() {
		fmt.Fprintf(&table, "\n| %s |", measure)
		for _, c := range contenders {
			base := across(upstream, measure)
			if measure == rateInCrowd {
				base = across(c, rateAlone)
			} else if c == upstream {
				base = nil
			}
			fmt.Fprintf(&table, " %s |", cell(across(c, measure), base))
		}
	}
	_, err := fmt.Fprintln(out, table.String())
	return err
}

func cell(values, base []float64) string {
	if len(values) == 0 {
		return "not measured"
	}
	text := short(median(values))
	if len(values) > 1 {
		text += fmt.Sprintf(" (%s to %s)", short(slices.Min(values)), short(slices.Max(values)))
	}
	if len(base) > 0 && median(base) > 0 {
		text += fmt.Sprintf(", %.2f×", median(values)/median(base))
	}
	return text
}

func short(value float64) string {
	if math.Abs(value) >= 10 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}
