package objects_test

import (
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/objects"
	"github.com/fission-mt/fission-mt/internal/agent/testtree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

func secret(data map[string]string) agentapi.Object {
	object := agentapi.Object{Kind: agentapi.Secret, Name: "db", Data: map[string][]byte{}}
	for key, value := range data {
		object.Data[key] = []byte(value)
	}
	return object
}

func TestAnObjectIsWrittenWholeForAnyUser(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	volume := t.TempDir()
	require.NoError(t, objects.Write(volume, "ns", secret(map[string]string{"binary": "\x00\xff", "empty": "", ".pending": "dot"})))
	assert.Equal(t, testtree.Tree{"ns/db/binary": "\x00\xff", "ns/db/empty": "", "ns/db/.pending": "dot"}, testtree.Read(t, volume))
	for name, mode := range map[string]fs.FileMode{"ns": 0o755, "ns/db": 0o755, "ns/db/binary": 0o644} {
		assert.Equal(t, mode, testtree.Mode(t, volume, name), name)
	}

	require.NoError(t, objects.Write(volume, "ns", secret(map[string]string{"binary": "new"})))
	assert.Equal(t, testtree.Tree{"ns/db/binary": "new"}, testtree.Read(t, volume))
	require.NoError(t, objects.Write(volume, "ns", secret(nil)))
	assert.Equal(t, testtree.Tree{"ns/db/": ""}, testtree.Read(t, volume))
}

func TestAReaderNeverSeesHalfAFile(t *testing.T) {
	volume := t.TempDir()
	values := []string{strings.Repeat("a", 100_000), strings.Repeat("b", 50_000)}
	write := func(i int) error { return objects.Write(volume, "ns", secret(map[string]string{"key": values[i%2]})) }
	require.NoError(t, write(0))
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for i := range 50 {
			assert.NoError(t, write(i))
		}
	})
	for range 500 {
		content, err := os.ReadFile(volume + "/ns/db/key")
		require.NoError(t, err)
		require.True(t, string(content) == values[0] || string(content) == values[1], "a reader got %d bytes", len(content))
	}
}

func TestNothingIsWrittenOutsideTheVolume(t *testing.T) {
	volume, outside := t.TempDir(), t.TempDir()
	assert.ErrorContains(t, objects.Write(volume, "ns", secret(map[string]string{"../other": ""})), "cannot be a file's name")
	assert.ErrorContains(t, objects.Write(volume, "ns", agentapi.Object{Name: ".."}), "cannot be a folder's")
	testtree.Tree{"linked": testtree.Link + outside}.Write(t, volume)
	assert.Error(t, objects.Write(volume, "linked", secret(map[string]string{"key": ""})))
	assert.Empty(t, testtree.Read(t, outside))
}
