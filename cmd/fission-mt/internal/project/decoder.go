package project

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

const (
	// maxExpandedBytes bounds what aliases can make of a small file. Each node counts nodeBytes besides its text.
	maxExpandedBytes = 4 << 20
	nodeBytes        = 64
)

// field is a key with its value.
type field struct {
	name string
	line int
	node *yaml.Node
}

// keys are those that an object may have, each with what reads its value.
type keys map[string]func(field)

// decoder reads YAML's nodes strictly, and takes each scalar as the text that was typed. It keeps the first error, and
// after that gives empty values, so that its callers need not check at each step.
type decoder struct {
	file string
	room int
	err  error
}

func newDecoder(file string) *decoder { return &decoder{file: file, room: maxExpandedBytes} }

func (d *decoder) failf(line int, format string, values ...any) {
	if d.err == nil {
		d.err = failure.At(failure.Invalid, d.file, line, format, values...)
	}
}

// resolve follows an alias, and checks what holds for every node.
func (d *decoder) resolve(f field) *yaml.Node {
	node := f.node
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	d.room -= nodeBytes + len(node.Value)
	switch {
	case d.room < 0:
		d.failf(f.line, "the aliases in this file expand to too much, or refer to themselves")
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str":
		d.failf(node.Line, "YAML takes %.40s for a tag; put a value that begins with ! in quotes", node.Tag)
	case node.Kind == yaml.ScalarNode && node.Style == 0:
		if cause := wordProcessorDamage(node.Value); cause != "" {
			d.failf(node.Line, "%s", cause)
		}
	}
	if d.err != nil {
		return &yaml.Node{Kind: yaml.ScalarNode}
	}
	return node
}

// isBlank reports whether nothing follows the key.
func isBlank(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Style == 0 && node.Value == ""
}

// entries returns those of a map, in order. What a merge key (<<) brings comes last, unless the map has it already.
func (d *decoder) entries(f field) (entries []field) {
	node := d.resolve(f)
	if node.Kind != yaml.MappingNode {
		if !isBlank(node) {
			d.failf(node.Line, "%s must hold lines of the form key: value, with a space after the colon, and not %s", f.name, describe(node))
		}
		return nil
	}
	lines := map[string]int{}
	var merged []field
	for pair := range slices.Chunk(node.Content, 2) {
		entry := field{name: d.text(field{name: "a key", line: pair[0].Line, node: pair[0]}), line: pair[0].Line, node: pair[1]}
		if first, seen := lines[entry.name]; seen {
			d.failf(entry.line, "%.80s comes twice; the first is on line %d", entry.name, first)
		}
		lines[entry.name] = entry.line
		if pair[0].Tag == "!!merge" {
			merged = d.merge(entry)
		} else {
			entries = append(entries, entry)
		}
	}
	for _, entry := range merged {
		if _, seen := lines[entry.name]; !seen {
			lines[entry.name] = entry.line
			entries = append(entries, entry)
		}
	}
	return entries
}

func (d *decoder) merge(f field) (entries []field) {
	if f.node.Kind != yaml.SequenceNode {
		return d.entries(f)
	}
	for _, item := range f.node.Content {
		entries = append(entries, d.entries(field{name: f.name, line: item.Line, node: item})...)
	}
	return entries
}

// object reads a map that may have only those keys. It returns the line of each that it has.
func (d *decoder) object(f field, known keys) (lines map[string]int) {
	lines = map[string]int{}
	for _, entry := range d.entries(f) {
		if read, ok := known[entry.name]; ok {
			read(entry)
			lines[entry.name] = entry.line
			continue
		}
		names := slices.Sorted(maps.Keys(known))
		if near := nearest(entry.name, names); near != "" {
			d.failf(entry.line, "unknown key %.80q; did you mean %q?", entry.name, near)
		} else {
			d.failf(entry.line, "unknown key %.80q; check its indentation, for %s may have only %s", entry.name, f.name, strings.Join(names, ", "))
		}
	}
	return lines
}

// otherNames are what other tools call a key.
var otherNames = map[string]string{
	"name": "project", "runtime": "language", "lang": "language", "handler": "entrypoint", "url": "route", "public": "access",
	"variables": "env", "vars": "env", "cron": "schedules", "folder": "path", "dir": "path",
}

// nearest returns the key that was probably meant, or none.
func nearest(typed string, known []string) string {
	typed = strings.ToLower(typed[:min(len(typed), maxName)])
	if slices.Contains(known, otherNames[typed]) {
		return otherNames[typed]
	}
	distance := func(key string) int { return levenshtein.ComputeDistance(typed, key) }
	best := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(best) > max(2, len(best)/3) {
		return ""
	}
	return best
}

// text returns a scalar as it was typed, so that 1.10, 007 and no stay those texts.
func (d *decoder) text(f field) string {
	node := d.resolve(f)
	switch {
	case node.Kind != yaml.ScalarNode:
		d.failf(node.Line, "%s must be one value, and not %s", f.name, describe(node))
	case isBlank(node):
		d.failf(f.line, `%s has no value; write "" for an empty one, and put one that begins with # or & in quotes`, f.name)
	}
	return node.Value
}

// list also takes one value for a list of one.
func (d *decoder) list(f field) (items []string) {
	switch node := d.resolve(f); {
	case isBlank(node):
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			items = append(items, d.text(field{name: "an item of " + f.name, line: item.Line, node: item}))
		}
	case node.Kind == yaml.ScalarNode && !strings.ContainsAny(node.Value, ", "):
		items = []string{node.Value}
	default:
		d.failf(node.Line, "%s must be a list, such as [a, b], and not %s", f.name, describe(node))
	}
	return items
}

func (d *decoder) boolean(f field) bool {
	value := strings.ToLower(d.text(f))
	if value != "true" && value != "false" {
		d.failf(f.line, "%s must be true or false", f.name)
	}
	return value == "true"
}

// describe quotes no value, since that may be a secret in the wrong place.
func describe(node *yaml.Node) string {
	return map[yaml.Kind]string{yaml.ScalarNode: "a text", yaml.SequenceNode: "a list", yaml.MappingNode: "a map"}[node.Kind]
}
