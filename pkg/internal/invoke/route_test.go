package invoke

import (
	"net/url"
	"path"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func named(function string) fv1.FunctionReference {
	return fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: function}
}

func byWeight(weights map[string]int) fv1.FunctionReference {
	return fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionWeights, FunctionWeights: weights}
}

func TestParse(t *testing.T) {
	target := Target{Namespace: "default", NamespaceUID: "1", Function: "f"}
	for suffix, want := range map[string]string{"": "/", "/": "/", "/a/b/": "/a/b/", "/../../../b/2/g": "/../../../b/2/g"} {
		got, subpath, ok := Parse(target.Path() + suffix)
		assert.True(t, ok, suffix)
		assert.Equal(t, target, got, suffix)
		assert.Equal(t, want, subpath)
	}
	for _, bad := range []string{"", "a/1/f", "/fission-function/a/1/f", PathPrefix + "a/1", PathPrefix + "a/1/", PathPrefix + "a//f"} {
		_, _, ok := Parse(bad)
		assert.False(t, ok, bad)
	}
}

func TestSubpathsStayText(t *testing.T) {
	for subpath, want := range map[string]string{
		"":              "/",
		"x":             "/x",
		"/a/b/":         "/a/b/",
		"?a=1&b=../c d": "/?a=1&b=../c%20d",
		"/a%2Fb/100%":   "/a%2Fb/100%25",
		"/é#\r\n":       "/%C3%A9%23%0D%0A",
		"/.well-known":  "/.well-known",
	} {
		route, err := NewRoute(named("f"), "", subpath)
		require.NoError(t, err, subpath)
		assert.Equal(t, want, route.Suffix)
	}
}

func FuzzNoSubpathChangesTheTarget(f *testing.F) {
	for _, seed := range []string{"-other", "/../../../b/2/g", "/%2e%2E/g", "..%2fg", `\..\g`, "//host/x", "@host", "?/..", "#/..", "%", "%2", "\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, subpath string) {
		route, err := NewRoute(named("f"), "", subpath)
		if err != nil {
			require.ErrorContains(t, err, "subpath")
			return
		}
		target := Target{Namespace: "a", NamespaceUID: "1", Function: "f"}
		address, err := url.Parse("http://router" + target.Path() + route.Suffix)
		require.NoError(t, err)
		assert.Equal(t, target.Path()+route.Suffix, address.RequestURI())
		for _, seen := range []string{address.Path, address.EscapedPath(), path.Clean(address.Path)} {
			got, _, _ := Parse(seen)
			assert.Equal(t, target, got)
		}
	})
}

func TestBadFieldsAreNamed(t *testing.T) {
	for want, c := range map[string]struct {
		reference       fv1.FunctionReference
		method, subpath string
	}{
		`not "CONNECT"`:        {reference: named("f"), method: "CONNECT"},
		"limit of 2048 bytes":  {reference: named("f"), subpath: strings.Repeat("x", 2049)},
		`no segment "." or`:    {reference: named("f"), subpath: "/a/../b"},
		`the name ""`:          {reference: named("")},
		`the name "../b/2/g"`:  {reference: byWeight(map[string]int{"../b/2/g": 100})},
		"weight of f must be":  {reference: byWeight(map[string]int{"f": -1, "g": 100})},
		"no function a weight": {reference: byWeight(nil)},
	} {
		_, err := NewRoute(c.reference, c.method, c.subpath)
		assert.ErrorContains(t, err, want)
	}
}

func TestWeightsShareTheCalls(t *testing.T) {
	route, err := NewRoute(byWeight(map[string]int{"a": 0, "b": 25, "c": 0, "d": 75}), "get", "")
	require.NoError(t, err)
	picked := map[string]int{}
	for range 10_000 {
		picked[route.Pick()]++
	}
	assert.Len(t, picked, 2)
	assert.InDelta(t, 2500, picked["b"], 500, "over ten standard deviations")
	assert.InDelta(t, 7500, picked["d"], 500)
}
