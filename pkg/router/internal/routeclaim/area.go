package routeclaim

import "strings"

// Extent says which paths an area has besides its own.
type Extent string

const (
	// Exact has no other.
	Exact Extent = "exact"
	// Subtree has those that go on after a slash.
	Subtree Extent = "subtree"
	// Beginning has all that begin with it.
	Beginning Extent = "beginning"
)

// Area is a set of requests, of any method.
type Area struct {
	// Host is empty for any host.
	Host   string `json:"host,omitempty"`
	Path   string `json:"path"`
	Extent Extent `json:"extent"`
}

// AreaOf returns what a trigger with that relativeurl or, with prefix, that prefix claims.
func AreaOf(host, path string, prefix bool) Area {
	switch literal, _, template := strings.Cut(path, "{"); {
	case template, prefix && strings.HasSuffix(path, "/"):
		return Area{Host: host, Path: literal, Extent: Beginning}
	case prefix:
		return Area{Host: host, Path: path, Extent: Subtree}
	default:
		return Area{Host: host, Path: path, Extent: Exact}
	}
}

// IsRoot reports whether the area has every path.
func (a Area) IsRoot() bool { return a.Path == "/" && a.Extent == Beginning }

func (a Area) isWholeHost() bool { return a.Host != "" && a.IsRoot() }

func (a Area) has(path string) bool {
	rest, ok := strings.CutPrefix(path, a.Path)
	return ok && (rest == "" || a.Extent == Beginning || a.Extent == Subtree && rest[0] == '/')
}

// contains compares only paths.
func (a Area) contains(b Area) bool {
	return a.has(b.Path) && (a.Path != b.Path || a.Extent == b.Extent || a.Extent == Beginning || b.Extent == Exact)
}
