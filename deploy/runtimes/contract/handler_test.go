package contract

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// handlerCase is a row of testdata/handlers.yaml, which describes the fields.
type handlerCase struct {
	Files                      map[string]string
	Entrypoint, Found, Refusal string
	Candidates                 []string
	Lone                       bool
}

func TestTheObviousHandlerIsFound(t *testing.T) {
	text, err := os.ReadFile("testdata/handlers.yaml")
	require.NoError(t, err)
	var table map[string]map[string]handlerCase
	require.NoError(t, yaml.UnmarshalStrict(text, &table))
	for _, l := range languages {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			require.NotEmpty(t, table[l.name])
			for name, c := range table[l.name] {
				t.Run(name, func(t *testing.T) { c.check(pod{T: t, probe: &probe{language: l}}) })
			}
		})
	}
}

func (c handlerCase) check(p pod) {
	path, err := p.buildTree(p.T, c.Files)
	require.NoError(p, err)
	if c.Lone {
		for name := range c.Files {
			require.NoError(p, os.Rename(filepath.Join(path, name), filepath.Join(path, "deployarchive")))
		}
		path = filepath.Join(path, "deployarchive")
	}
	p = p.start()
	attempt := load{Filepath: path, FunctionName: c.Entrypoint, Credential: &credential}
	switch {
	case c.Refusal != "":
		assert.Contains(p, p.failedLoad(attempt), c.Refusal)
		return
	case c.Candidates != nil:
		_, offered, _ := strings.Cut(p.failedLoad(attempt), "set the entry point to one of: ")
		offered, _, _ = strings.Cut(offered, "\n")
		assert.Equal(p, strings.Join(c.Candidates, ", "), offered)
		attempt.FunctionName, _, _ = strings.Cut(offered, ", ")
	}
	p.specialize(attempt).is(http.StatusAccepted, "")
	p.send(request{}).is(http.StatusOK, "right")
	assert.NotContains(p, p.log(), "must not run")
}
