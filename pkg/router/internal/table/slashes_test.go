package table

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAVariableHoldsAnEncodedSlash(t *testing.T) {
	table := New[int]()
	for age, text := range []string{
		"pair GET /dept/{id}/{sub}", "one GET /dept/{id}", "rest GET /dept*", "files GET /files/{owner}/*", "literal GET /a/b", "short GET /c*", "long GET /c/d*",
		"upper GET /upper/{id:[A-Z/]+}", "post POST /post/{id}", "theirs GET /shared/a/b", "ours GET /shared/{id}",
	} {
		r := route(t, age, text)
		if r.Name == "theirs" {
			r.Namespace = "other"
		}
		table.Replace(nil, r)
	}
	for sent, want := range map[string]string{
		"/dept/caf%C3%A9":      "one [{id café}] ",
		"/dept/A%2FP":          "one [{id A/P}] ",
		"/dept/A%252FP":        "one [{id A%2FP}] ",
		"/dept/A%2fP/%2F":      "pair [{id A/P} {sub /}] ",
		"/dept%2FA":            "one [{id A}] ",
		"/dept/a/b/c%2Fd":      "rest [] a/b/c/d",
		"/dept/%FF%2FP":        "pair [{id \xff} {sub P}] ",
		"/files/a%2Fb/c%2Fd/e": "files [{owner a/b}] c/d/e",
		"/a%2Fb":               "literal [] ",
		"/c/d%2Fe":             "long [] e",
		"/upper/A%2FP":         "upper [{id A/P}] ",
		"/post/a%2Fb":          "only POST",
		"/shared/a%2Fb":        "theirs [] ",
		"/shared/a%2Fc":        "ours [{id a/c}] ",
	} {
		path, err := url.PathUnescape(sent)
		require.NoError(t, err)
		match := table.LookupSent(http.MethodGet, "", path, sent, anyTarget)
		got := fmt.Sprint("only ", match.Allowed)
		if match.Route != nil {
			got = fmt.Sprintf("%s %v %s", match.Route.Name, match.Params, match.Rest)
		}
		assert.Equal(t, want, got, sent)
	}
}
