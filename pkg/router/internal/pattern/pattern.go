// Package pattern parses and matches the paths of triggers, in which {name} stands for one segment and
// {name:regexp} for whatever the expression matches.
package pattern

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	maxLength    = 2048
	maxVariables = 32

	oneSegment = "[^/]+"
	// anchor is in a group to keep regexp from building a one-pass program, which copies a character class
	// for each instruction that leads to it.
	anchor = "(^)"
)

// Pattern matches whole paths, or their beginnings.
type Pattern struct {
	text    string
	prefix  bool
	literal string
	// rest matches what follows the literal. It is nil if there is no variable.
	rest      *regexp.Regexp
	variables []variable
	// reach is the most bytes that may follow the literal, if there is a variable.
	reach        int
	instructions int
}

type variable struct {
	name  string
	group int
}

// Param is the value of a variable in one path.
type Param struct {
	Name, Value string
}

// ParseParams reads parameters from a form, and keeps their order.
func ParseParams(form string) (params []Param, err error) {
	if form == "" {
		return nil, nil
	}
	for pair := range strings.SplitSeq(form, "&") {
		if len(params) == maxVariables {
			return nil, fmt.Errorf("it has more than %d variables", maxVariables)
		}
		name, escaped, _ := strings.Cut(pair, "=")
		value, err := url.QueryUnescape(escaped)
		if err := cmp.Or(checkName(name), err); err != nil {
			return nil, err
		}
		params = append(params, Param{Name: name, Value: value})
	}
	return params, nil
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

	if err := checkText(rest); err != nil {
		return nil, err
	}

	var source strings.Builder
	source.WriteString(anchor)
	for group := 2; more; {
		if len(p.variables) == maxVariables {
			return nil, fmt.Errorf("it has more than %d variables", maxVariables)
		}
		end := closingBrace(rest)
		if end < 0 {
			return nil, errors.New("a '{' is never closed")
		}
		name, expression, groups, err := parseVariable(rest[:end])
		if err != nil {
			return nil, err
		}
		p.variables = append(p.variables, variable{name: name, group: group})
		group += 1 + groups
		literal, rest, more = strings.Cut(rest[end+1:], "{")
		source.WriteString("(" + expression + ")" + regexp.QuoteMeta(literal))
	}
	if !prefix {
		source.WriteString("$")
	}
	var err error
	p.rest, p.instructions, err = compile(source.String())
	if err != nil {
		return nil, err
	}
	p.reach = maxSteps / p.instructions
	return p, nil
}

func closingBrace(text string) int {
	open := 1
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			open--
			if open == 0 {
				return i
			}
		}
	}
	return -1
}

// parseVariable returns an expression that cannot reach out of a group, and the number of groups within it.
func parseVariable(text string) (name, source string, groups int, err error) {
	name, source, custom := strings.Cut(text, ":")
	if !custom {
		source = oneSegment
	}
	if err := checkName(name); err != nil {
		return "", "", 0, err
	}
	expression, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return "", "", 0, fmt.Errorf("variable %s: %w", name, err)
	}
	if strings.Contains(source, `\Q`) {
		// \E is valid only where a quotation is still open.
		if _, err := syntax.Parse(source+`\E`, syntax.Perl); err == nil {
			source += `\E`
		}
	}
	return name, source, expression.MaxCap(), nil
}

// checkName allows what can be part of a header's name.
func checkName(name string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !nameRune(r) }) {
		return fmt.Errorf("the variable name %q is not made of letters, digits, '_' and '-'", name)
	}
	return nil
}

func nameRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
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
	if len(rest) > p.reach {
		return nil, "", false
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
