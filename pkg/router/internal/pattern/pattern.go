// Package pattern parses and matches the paths of triggers, in which {name} stands for one segment and
// {name:regexp} for whatever the expression matches.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	maxLength    = 2048
	maxVariables = 32
	// maxInstructions bounds the work for each byte of a path, which all tenants' requests may pay.
	maxInstructions = 2500

	oneSegment = "[^/]+"
)

// Pattern matches whole paths, or their beginnings.
type Pattern struct {
	text    string
	prefix  bool
	literal string
	// rest matches what follows the literal. It is nil if there is no variable.
	rest      *regexp.Regexp
	variables []variable
}

type variable struct {
	name  string
	group int
}

// Param is the value of a variable in one path.
type Param struct {
	Name, Value string
}

// Parse compiles text into a pattern for whole paths or, with prefix, for their beginnings.
func Parse(text string, prefix bool) (*Pattern, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("it is longer than %d bytes", maxLength)
	}
	literal, rest, more := strings.Cut(text, "{")
	p := &Pattern{text: text, prefix: prefix, literal: literal}
	if !more {
		return p, nil
	}

	var source strings.Builder
	source.WriteString("^")
	for group := 1; more; {
		if len(p.variables) == maxVariables {
			return nil, fmt.Errorf("it has more than %d variables", maxVariables)
		}
		end := closingBrace(rest)
		if end < 0 {
			return nil, errors.New("a '{' is never closed")
		}
		name, expression, err := parseVariable(rest[:end])
		if err != nil {
			return nil, err
		}
		p.variables = append(p.variables, variable{name: name, group: group})
		group += 1 + expression.MaxCap()
		literal, rest, more = strings.Cut(rest[end+1:], "{")
		// Printed from its parsed form, an expression cannot reach out of its group.
		source.WriteString("(" + expression.String() + ")" + regexp.QuoteMeta(literal))
	}
	if !prefix {
		source.WriteString("$")
	}
	var err error
	if p.rest, err = compile(source.String()); err != nil {
		return nil, err
	}
	return p, nil
}

func closingBrace(text string) int {
	open := 1
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}

func parseVariable(text string) (string, *syntax.Regexp, error) {
	name, source, custom := strings.Cut(text, ":")
	if !custom {
		source = oneSegment
	}
	// The name becomes part of a header's.
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !nameRune(r) }) {
		return "", nil, fmt.Errorf("the variable name %q is not made of letters, digits, '_' and '-'", name)
	}
	expression, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return "", nil, fmt.Errorf("variable %s: %w", name, err)
	}
	return name, expression, nil
}

func nameRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
}

func compile(source string) (*regexp.Regexp, error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if weight(tree) > maxInstructions {
		return nil, fmt.Errorf("its expressions need more than %d instructions", maxInstructions)
	}
	return regexp.Compile(source)
}

// weight estimates the size of an expression's program without building it.
func weight(tree *syntax.Regexp) int {
	total := 1
	if tree.Op == syntax.OpLiteral {
		total = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		total += weight(sub)
	}
	if tree.Op == syntax.OpRepeat {
		total *= max(tree.Min, tree.Max, 1)
	}
	return total
}

// String is the pattern as it was written.
func (p *Pattern) String() string { return p.text }

// IsPrefix reports whether the pattern matches the beginnings of paths.
func (p *Pattern) IsPrefix() bool { return p.prefix }

// Literal is what every path that matches begins with.
func (p *Pattern) Literal() string { return p.literal }

// Match returns the variables' values, and what follows the matched part of the path.
func (p *Pattern) Match(path string) (params []Param, rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, p.literal)
	if !ok || p.rest == nil {
		return nil, rest, ok && (p.prefix || rest == "")
	}
	groups := p.rest.FindStringSubmatch(rest)
	if groups == nil {
		return nil, "", false
	}
	params = make([]Param, len(p.variables))
	for i, v := range p.variables {
		params[i] = Param{Name: v.name, Value: groups[v.group]}
	}
	return params, rest[len(groups[0]):], true
}
