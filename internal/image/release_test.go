package image

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachArchitectureIsPulledFromWherePackedImagesWerePushed(t *testing.T) {
	var images []Image
	for _, architecture := range []string{"amd64", "arm64"} {
		programs := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(programs, "server"), []byte("code for "+architecture), 0o600))
		built, err := Sources{Programs: programs, Architecture: architecture}.Program("web", "server")
		require.NoError(t, err)
		images = append(images, built)
	}
	packed := t.TempDir()
	require.NoError(t, Pack(packed, "project", "v1", images...))

	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	require.NoError(t, Push(t.Context(), packed, host+"/team", io.Discard))
	tag, err := name.NewTag(host + "/team/project/web:v1")
	require.NoError(t, err)
	for _, architecture := range []string{"amd64", "arm64"} {
		pulled, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
		require.NoError(t, err)
		assert.NoError(t, validate.Image(pulled))
		content, err := io.ReadAll(mutate.Extract(pulled))
		require.NoError(t, err)
		assert.Contains(t, string(content), "code for "+architecture)
	}

	for _, wrong := range []string{server.URL, "team"} {
		assert.ErrorContains(t, Push(t.Context(), packed, wrong, io.Discard), "must be a registry's host")
	}
	assert.ErrorContains(t, Push(t.Context(), t.TempDir(), host, io.Discard), "no folder of images")
}
