// Package route reads the paths at which functions are called, such as /orders/{id} or /files/*.
package route

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	// Rest stands for any subpath, as a route's last part.
	Rest     = "*"
	maxParts = 32
)

var (
	literalForm  = regexp.MustCompile(`^[\pL\pN._~:@+=,-]+$`)
	variableForm = regexp.MustCompile(`^\{[A-Za-z_][A-Za-z0-9_-]*\}$`)
	// foreignForm matches a variable as Express, Flask or Next.js write it.
	foreignForm = regexp.MustCompile(`^(?::(\w+)|<(?:\w+:)?(\w+)>|\[(\w+)\])$`)
)

// Route begins with a slash. Each of its parts is a literal or a {variable}, and the last may be [Rest].
type Route string

// Parse also takes a route without its first slash, or with a last one.
func Parse(text string) (Route, error) {
	r := Route("/" + strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(text), "/"), "/"))
	parts := r.parts()
	if len(parts) > maxParts {
		return "", fmt.Errorf("it has more than the limit of %d parts", maxParts)
	}
	for i, part := range parts {
		switch foreign := foreignForm.FindStringSubmatch(part); {
		case foreign != nil:
			return "", fmt.Errorf("write {%s} in place of %s", strings.Join(foreign[1:], ""), part)
		case part == Rest && i < len(parts)-1:
			return "", errors.New("only its last part may be *; write {name} for one part in the middle")
		case variableForm.MatchString(part) && slices.ContainsFunc(parts[:i], func(earlier string) bool { return strings.EqualFold(earlier, part) }):
			return "", fmt.Errorf("it has %s twice; give each a name of its own", part)
		case r == "/":
			return "", errors.New("it needs a part after the slash; /* takes every path")
		case part == Rest, variableForm.MatchString(part):
		case !literalForm.MatchString(part), part == ".", part == "..":
			return "", errors.New("write a path such as /orders, /orders/{id} or /files/*. Each part is a {name}, or has letters, digits and " +
				". _ ~ : @ + = , - with no query or dot segment")
		}
	}
	return r, nil
}

func (r Route) parts() []string { return strings.Split(strings.TrimPrefix(string(r), "/"), "/") }

// isVariable is false for what only an operator can write, such as {id:[0-9]+} or {name}.json. The console takes that
// for a literal, and so never sends a function a call that its trigger would not get.
func isVariable(part string) bool {
	return strings.HasPrefix(part, "{") && strings.IndexAny(part, ":}") == len(part)-1
}

// Base returns the route without a last /*, and whether it had one.
func (r Route) Base() (base string, takesSubpaths bool) {
	return strings.CutSuffix(string(r), "/"+Rest)
}

// Under returns the route below the prefix, unless it lies there already.
func (r Route) Under(prefix string) Route {
	if strings.HasPrefix(string(r)+"/", prefix+"/") {
		return r
	}
	return Route(prefix) + r
}

// Shape leaves out the names of the variables. Two routes of one shape match the same paths.
func (r Route) Shape() string {
	parts := r.parts()
	for i, part := range parts {
		if isVariable(part) {
			parts[i] = "{}"
		}
	}
	return "/" + strings.Join(parts, "/")
}

// Priority orders the routes that match one path, the highest first. From the left, a literal goes before a variable,
// and that before [Rest]. So /orders/new gets its calls although there is an /orders/{id}.
func (r Route) Priority() (priority int64) {
	parts := r.parts()
	// One digit in base 3 for each part. A tenant's prefix may add one part.
	for i := range maxParts + 1 {
		priority *= 3
		switch {
		case i >= len(parts), parts[i] == Rest:
		case isVariable(parts[i]):
			priority++
		default:
			priority += 2
		}
	}
	return priority
}

// Outranks reports whether the route gets a call that the other matches too. As at the router, one that takes no
// subpaths goes before any that does.
func (r Route) Outranks(other Route) bool {
	_, mine := r.Base()
	_, theirs := other.Base()
	if mine != theirs {
		return theirs
	}
	return r.Priority() > other.Priority()
}

// Match is what a route makes of a path.
type Match struct {
	// Params holds the variables, decoded.
	Params url.Values
	// Subpath is as it was sent. It is empty or begins with a slash.
	Subpath string
}

// Match takes a path as it was sent, so that a variable can hold an encoded slash. A last slash does not count.
func (r Route) Match(sent string) (match Match, ok bool) {
	parts := r.parts()
	// An operator's path may end in a slash.
	if parts[len(parts)-1] == "" {
		parts = parts[:len(parts)-1]
	}
	for _, part := range parts {
		if part == Rest {
			match.Subpath = sent
			return match, true
		}
		next, _, _ := strings.Cut(strings.TrimPrefix(sent, "/"), "/")
		value, err := url.PathUnescape(next)
		switch {
		case err != nil, value == "", !isVariable(part) && value != part:
			return Match{}, false
		case isVariable(part) && match.Params == nil:
			match.Params = url.Values{strings.Trim(part, "{}"): {value}}
		case isVariable(part):
			match.Params.Set(strings.Trim(part, "{}"), value)
		}
		sent = strings.TrimPrefix(sent, "/")[len(next):]
	}
	if r == "" || sent != "" && sent != "/" {
		return Match{}, false
	}
	return match, true
}
