package starter

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/project"
)

func TestEachStarterIsAProject(t *testing.T) {
	for _, language := range Languages {
		// YAML would take this name for a number.
		folder := filepath.Join(t.TempDir(), "007")
		result, err := Starter{Name: NameFor(folder), Language: language, Public: true}.Write(folder)
		require.NoError(t, err)
		assert.Contains(t, result.Created, filepath.Join(folder, ".gitignore"))
		p, err := project.Find(folder)
		require.NoError(t, err)
		assert.Equal(t, api.Settings{Project: result.Project, Language: language, Methods: []string{"GET", "POST"}, Access: "public"}, p.Functions[0].Settings)
	}
}

func TestFoldersOfOneNameAreDifferentProjects(t *testing.T) {
	name := strings.Repeat("a", project.MaxFunctionName)
	projects := map[string]bool{}
	for range 2 {
		folder := t.TempDir()
		_, err := Starter{Name: name, Language: "go"}.Write(folder)
		require.NoError(t, err)
		p, err := project.Find(folder)
		require.NoError(t, err)
		assert.Equal(t, []string{name}, p.Names())
		assert.Regexp(t, "^"+name+"-[a-z0-9]{5}$", p.Name)
		projects[p.Name] = true
	}
	assert.Len(t, projects, 2)
}

func TestCodeThatIsThereIsNeitherOverwrittenNorMadePublic(t *testing.T) {
	folder := t.TempDir()
	code := filepath.Join(folder, "main.py")
	require.NoError(t, os.WriteFile(code, []byte("mine"), 0o600))
	chosen := Starter{Name: "shop", Language: "python", Public: true}
	result, err := chosen.Write(folder)
	require.NoError(t, err)
	assert.Equal(t, []string{code}, result.Kept)
	content, err := os.ReadFile(code)
	require.NoError(t, err)
	assert.Equal(t, "mine", string(content))
	p, err := project.Find(folder)
	require.NoError(t, err)
	assert.Equal(t, "private", p.Functions[0].Settings.Access)

	_, err = chosen.Write(folder)
	assert.ErrorContains(t, err, "fission.yaml is there already")
}

func TestAnyFolderGivesAName(t *testing.T) {
	for folder, want := range map[string]string{"/code/My Shop (v2)": "my-shop-v2", "/代码": "hello", "/" + strings.Repeat("ab-", 30): strings.Repeat("ab-", 18) + "ab"} {
		assert.Equal(t, want, NameFor(folder))
	}
}
