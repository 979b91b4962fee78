package route

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/fission/fission/pkg/utils/httpmux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	longest := strings.Repeat("/a", maxParts)
	for text, want := range map[string]Route{
		"/orders":                "/orders",
		" orders/{id}/ \n":       "/orders/{id}",
		"*":                      "/*",
		"/{a}/{b-c_1}/*":         "/{a}/{b-c_1}/*",
		"/café/v1.2/a:b@c+d=e,~": "/café/v1.2/a:b@c+d=e,~",
		longest:                  Route(longest),
	} {
		got, err := Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
	for refusal, texts := range map[string][]string{
		"write {id} in place of": {"/orders/:id", "/orders/<id>", "/orders/<int:id>", "/orders/[id]"},
		"only its last part":     {"/*/a", "/a/*/*"},
		"twice":                  {"/{id}/{id}", "/{id}/a/{ID}"},
		"it needs a part":        {"", "/", "//"},
		"the limit of 32 parts":  {longest + "/*"},
		"write a path such as": {
			"/a//b", "/a//", "/a/../b", "/.", "/a?b=1", "/a#b", "/a b", "/a%2Fb", `/a\b`, "/a*", "/**", "/a\x00", "/a\xff", "/a\n/b",
			"/{}", "/{1}", "/{id", "/{id}.json", "/{id:[0-9]+}", "/{id...}", "https://example.com/a",
		},
	} {
		for _, text := range texts {
			_, err := Parse(text)
			assert.ErrorContains(t, err, refusal, "%q", text)
		}
	}
}

func TestMatch(t *testing.T) {
	id := func(value string) *Match { return &Match{Params: url.Values{"id": {value}}} }
	for _, c := range []struct {
		route Route
		sent  string
		want  *Match
	}{
		{"/a", "/a", &Match{}},
		{"/a", "/a/", &Match{}},
		{"/a", "/a//", nil},
		{"/a", "/A", nil},
		{"/a", "/ab", nil},
		{"/café", "/caf%C3%A9", &Match{}},
		{"/a/{id}", "/a/b%20c+d", id("b c+d")},
		{"/a/{id}", "/a/b%2Fc", id("b/c")},
		{"/a/{id}", "/a/%2541", id("%41")},
		{"/a/{id}", "/a/", nil},
		{"/a/{id}", "/a/%zz", nil},
		{"/{a}/{b}/*", "/1/2/3", &Match{Params: url.Values{"a": {"1"}, "b": {"2"}}, Subpath: "/3"}},
		{"/a/*", "/a", &Match{}},
		{"/a/*", "/a/b%2F//c/", &Match{Subpath: "/b%2F//c/"}},
		{"/*", "/", &Match{Subpath: "/"}},

		// Only an operator can write these.
		{"/", "/", &Match{}},
		{"/a/", "/a/", &Match{}},
		{"", "/", nil},
		{"/{id:[0-9]+}", "/word", nil},
		{"/{id}.json", "/word", nil},
	} {
		got, ok := c.route.Match(c.sent)
		if assert.Equal(t, c.want != nil, ok, "%s and %s", c.route, c.sent) && ok {
			assert.Equal(t, *c.want, got, "%s and %s", c.route, c.sent)
		}
	}
}

func TestShapeAndUnder(t *testing.T) {
	assert.Equal(t, "/a/{}/b/*", Route("/a/{id}/b/*").Shape())
	assert.Equal(t, "/a/b", Route("/a/b").Shape(), "a route lock is named after it, and those of earlier versions still hold")
	for route, want := range map[Route]Route{"/a": "/p/a", "/p": "/p", "/p/a": "/p/a", "/pa": "/p/pa", "/*": "/p/*"} {
		assert.Equal(t, want, route.Under("/p"))
	}
}

func TestTheMoreSpecificRouteGetsTheCall(t *testing.T) {
	// All match /a/b.
	inOrder := []Route{"/a/b", "/a/{y}", "/{x}/b", "/{x}/{y}", "/a/b/*", "/a/{y}/*", "/a/*", "/{x}/b/*", "/{x}/*", "/*"}
	for i, first := range inOrder {
		for j, second := range inOrder {
			assert.Equal(t, i < j, first.Outranks(second), "%s and %s", first, second)
			assert.Equal(t, i < j, first.Under("/p").Outranks(second.Under("/p")), "%s and %s, under a prefix", first, second)
		}
	}
	long := Route(strings.Repeat("/a", maxParts-1)).Under("/p")
	assert.Greater(t, (long + "/a").Priority(), (long + "/{x}").Priority())
	assert.Positive(t, (long + "/{x}").Priority())
}

// sequences returns all paths of one to three of the parts.
func sequences(parts ...string) (paths []string) {
	for _, a := range parts {
		paths = append(paths, "/"+a)
		for _, b := range parts {
			paths = append(paths, "/"+a+"/"+b)
			for _, c := range parts {
				paths = append(paths, "/"+a+"/"+b+"/"+c)
			}
		}
	}
	return paths
}

// The router's own patterns cannot be imported here. Its tests hold them to upstream's, so those stand for them.
func TestARouteMatchesWhatItsTriggerDoesAtTheRouter(t *testing.T) {
	paths := sequences("a", "ab", "a.b", "axb", "")
	for _, text := range sequences("a", "a.b", "{x}", "{y}", Rest) {
		route, err := Parse(text)
		if err != nil {
			continue
		}
		router := httpmux.New()
		base, takesSubpaths := route.Under("/p").Base()
		router.Handle(base, http.NotFoundHandler())
		if takesSubpaths {
			router.HandlePrefix(base+"/", http.NotFoundHandler())
		} else {
			// Unlike the router, the console overlooks a last slash.
			router.Handle(base+"/", http.NotFoundHandler())
		}
		for _, path := range paths {
			_, want := router.Match(&http.Request{URL: &url.URL{Path: "/p" + path}})
			_, got := route.Match(path)
			require.Equal(t, want, got, "%s and %s", route, path)
		}
	}
}

// Functions cannot have routes of one shape, so the priority decides between any two.
func TestOfTwoShapesThatMatchOnePathOneOutranksTheOther(t *testing.T) {
	for _, path := range sequences("a", "b") {
		var matching []Route
		for _, text := range sequences("a", "b", "{x}", "{y}", "{z}", Rest) {
			route, err := Parse(text)
			if _, matches := route.Match(path); err != nil || !matches {
				continue
			}
			for _, other := range matching {
				require.Equal(t, route.Shape() != other.Shape(), route.Outranks(other) != other.Outranks(route), "%s and %s", route, other)
			}
			matching = append(matching, route)
		}
	}
}
