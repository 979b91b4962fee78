package table

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// route reads "name METHOD,METHOD host/path", in which a last '*' marks a prefix.
func route(t testing.TB, age int, text string) *Route[int] {
	t.Helper()
	words := strings.Split(text, " ")
	host, path, _ := strings.Cut(words[2], "/")
	path, prefix := strings.CutSuffix("/"+path, "*")
	patterns, err := PathPatterns(path, prefix)
	require.NoError(t, err)
	r := &Route[int]{
		Name: words[0], Created: time.Unix(int64(age), 0), TenantContext: t.Context(),
		Host: host, Patterns: patterns, Methods: MethodSet(strings.Split(words[1], ",")...),
	}
	// The target counts the notices.
	r.RivalChanged = func() { r.Target++ }
	return r
}

func anyTarget(int) bool { return true }

func outcome(table *Table[int], request string) string {
	method, url, _ := strings.Cut(request, " ")
	host, path, _ := strings.Cut(url, "/")
	switch match := table.Lookup(method, host, "/"+path, anyTarget); {
	case match.Route != nil:
		return strings.TrimSpace(match.Route.Name + " " + match.Rest)
	case match.WrongMethod:
		return "405"
	default:
		return "404"
	}
}

func TestMatching(t *testing.T) {
	type outcomes = map[string]string
	for name, c := range map[string]struct {
		oldestFirst []string
		outcomes    outcomes
	}{
		"a path matches whole":          {[]string{"r GET /a"}, outcomes{"GET /a": "r", "GET /a/": "404", "GET /ab": "404", "GET /A": "404", "GET //a": "404"}},
		"a trailing slash counts":       {[]string{"r GET /a/"}, outcomes{"GET /a/": "r", "GET /a": "404"}},
		"a variable is one segment":     {[]string{"r GET /a/{v}"}, outcomes{"GET /a/x": "r", "GET /a/": "404", "GET /a/x/y": "404"}},
		"an expression spans segments":  {[]string{"r GET /a/{v:.+}/z"}, outcomes{"GET /a/x/y/z": "r", "GET /a/z": "404"}},
		"literals are not expressions":  {[]string{"r GET /{v}.js"}, outcomes{"GET /a.js": "r", "GET /aXjs": "404"}},
		"a prefix ends at a slash":      {[]string{"r GET /a*"}, outcomes{"GET /a": "r", "GET /a/": "r", "GET /a/b/c": "r b/c", "GET /ab": "404"}},
		"a slashed prefix is all below": {[]string{"r GET /a/*"}, outcomes{"GET /a": "404", "GET /a/b": "r b"}},
		"a prefix may have variables":   {[]string{"r GET /a/{v}*"}, outcomes{"GET /a/x": "r", "GET /a/x/y": "r y", "GET /a/": "404"}},
		"methods":                       {[]string{"r GET,PUT /a"}, outcomes{"PUT /a": "r", "HEAD /a": "405", "BREW /a": "405", "POST /b": "404"}},
		"no method":                     {[]string{"r  /a"}, outcomes{"GET /a": "405"}},
		"a wrong method falls through":  {[]string{"get GET h/a/b", "post POST /a*"}, outcomes{"GET h/a/b": "get", "POST h/a/b": "post b", "PUT h/a/b": "405"}},
		"a host is compared exactly":    {[]string{"r GET h/a"}, outcomes{"GET h/a": "r", "GET H/a": "404", "GET h:80/a": "404", "GET hh/a": "404", "GET /a": "404"}},
		"a host comes first":            {[]string{"any GET /a/b", "host GET h/a*"}, outcomes{"GET h/a/b": "host b", "GET other/a/b": "any"}},
		"then whole paths":              {[]string{"prefix GET /a/b/*", "template GET /{x}/b/c"}, outcomes{"GET /a/b/c": "template", "GET /a/b/d": "prefix d"}},
		"then the longest prefix":       {[]string{"short GET /a*", "long GET /a/b*"}, outcomes{"GET /a/b/c": "long c", "GET /a/bc": "short bc"}},
		"then age":                      {[]string{"z GET /a", "a GET,POST /a"}, outcomes{"GET /a": "z", "POST /a": "a"}},
		"an older template wins":        {[]string{"template GET /a/{v}", "literal GET /a/b"}, outcomes{"GET /a/b": "template"}},
		"an older literal wins":         {[]string{"literal GET /a/b", "template GET /a/{v}"}, outcomes{"GET /a/b": "literal", "GET /a/c": "template"}},
	} {
		t.Run(name, func(t *testing.T) {
			forwards, backwards := New[int](), New[int]()
			for i, text := range c.oldestFirst {
				last := len(c.oldestFirst) - 1 - i
				forwards.Replace(nil, route(t, i, text))
				backwards.Replace(nil, route(t, last, c.oldestFirst[last]))
			}
			for request, expected := range c.outcomes {
				assert.Equal(t, expected, outcome(forwards, request), request)
				assert.Equal(t, expected, outcome(backwards, request), request)
			}
		})
	}
}

func TestEqualAgesAreOrderedByNamespaceAndName(t *testing.T) {
	table := New[int]()
	for _, owner := range [][2]string{{"b", "a"}, {"a", "z"}, {"a", "y"}} {
		r := route(t, 0, owner[1]+" GET /a")
		r.Namespace = owner[0]
		table.Replace(nil, r)
	}
	assert.Equal(t, "y", outcome(table, "GET /a"))
}

func TestARouteEndsWithItsLife(t *testing.T) {
	table, r := New[int](), route(t, 0, "r GET /a*")
	ctx, end := context.WithCancel(t.Context())
	r.TenantContext = ctx
	table.Replace(nil, r)
	end()
	assert.Equal(t, "404", outcome(table, "GET /a"))
	assert.Equal(t, "404", outcome(table, "POST /a/b"))
	table.Replace(r, nil)
	assert.Zero(t, table.tree.Load().Len())
}

func TestRivalsAreToldOfEachOther(t *testing.T) {
	table := New[int]()
	old, young, apart := route(t, 0, "old GET /a*"), route(t, 1, "young GET,POST /a"), route(t, 2, "apart PUT /a")
	young.Preflights, apart.Preflights = true, true
	for _, r := range []*Route[int]{young, apart, old} {
		table.Replace(nil, r)
	}
	assert.Same(t, old, young.Rival())
	assert.Nil(t, old.Rival())
	assert.Nil(t, apart.Rival())
	assert.Equal(t, "young", outcome(table, "OPTIONS /a"))

	table.Replace(old, route(t, 0, "old GET /b"))
	assert.Nil(t, young.Rival())
	assert.Equal(t, 2, young.Target)
	assert.Zero(t, apart.Target)
}

func TestALiteralLookupAllocatesNothing(t *testing.T) {
	table := filled(t, 20)
	assert.Zero(t, testing.AllocsPerRun(100, func() { table.Lookup(http.MethodGet, "host", "/team-7/api/x", anyTarget) }))
}

func filled(t testing.TB, tenants int) *Table[int] {
	table := New[int]()
	for i := range tenants {
		table.Replace(nil, route(t, i, fmt.Sprintf("api GET /team-%d/api*", i)))
		table.Replace(nil, route(t, i, fmt.Sprintf("item GET /team-%d/items/{id}", i)))
	}
	return table
}

func BenchmarkTable(b *testing.B) {
	for _, tenants := range []int{10, 10_000} {
		table := filled(b, tenants)
		b.Run(fmt.Sprint("lookup/", tenants), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				table.Lookup(http.MethodGet, "host", "/team-7/api/x", anyTarget)
			}
		})
		b.Run(fmt.Sprint("change/", tenants), func(b *testing.B) {
			var last *Route[int]
			b.ReportAllocs()
			for b.Loop() {
				next := route(b, 0, "new GET /team-7/new")
				table.Replace(last, next)
				last = next
			}
		})
	}
}

func TestPriorityOutranksLengthAndAge(t *testing.T) {
	table := New[int]()
	priorities := map[string]int64{"new": 1, "short": 5, "low": -1}
	for age, text := range []string{"id GET /o/{id}", "new GET /o/new", "low GET /p/{x}", "plain GET /p/a", "long GET /o/a/*", "short GET /o/*"} {
		r := route(t, age, text)
		r.Priority = priorities[r.Name]
		table.Replace(nil, r)
	}
	for request, want := range map[string]string{"GET /o/new": "new", "GET /o/7": "id", "GET /p/a": "plain", "GET /o/a/b": "short a/b"} {
		assert.Equal(t, want, outcome(table, request), request)
	}
}
