package spool_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/spool"
)

func TestAFileHasNoNameAndGivesBackWhatItWasGiven(t *testing.T) {
	path := t.TempDir()
	file, err := spool.New(path, 64<<20).Create("a")
	require.NoError(t, err)
	defer file.Close()
	// It is large enough to leave the page cache on the way.
	content := make([]byte, 5<<20+1)
	_, _ = rand.Read(content)
	_, err = io.Copy(file, io.LimitReader(bytes.NewReader(content), 1<<30))
	require.NoError(t, err)

	read, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<30))
	require.NoError(t, err)
	assert.True(t, bytes.Equal(content, read))
	names, err := os.ReadDir(path)
	require.NoError(t, err)
	assert.Empty(t, names)
}

func TestAnAccountThatFillsItsShareLeavesRoomForOthers(t *testing.T) {
	const capacity = 16 << 20
	dir := spool.New(t.TempDir(), capacity)
	fill := func(account string) *spool.File {
		file, err := dir.Create(account)
		require.NoError(t, err)
		t.Cleanup(file.Close)
		for err == nil {
			_, err = file.Write(make([]byte, 64<<10))
		}
		assert.Equal(t, http.StatusTooManyRequests, problem.Of(err).Status)
		assert.ErrorContains(t, err, "16 MiB of disk")
		return file
	}
	flood := fill("flood")
	assert.InDelta(t, 0.7*capacity, flood.Size(), 256<<10)
	assert.Zero(t, fill("flood").Size())
	other := fill("other")
	assert.Greater(t, other.Size(), int64(capacity/10))

	flood.Close()
	other.Close()
	assert.Equal(t, flood.Size(), fill("flood").Size())
}

func TestAFailureOfTheDiskIsForTheOperator(t *testing.T) {
	_, err := spool.New(filepath.Join(t.TempDir(), "missing"), 1<<20).Create("a")
	assert.Equal(t, http.StatusInsufficientStorage, problem.Of(err).Status)
	assert.ErrorIs(t, problem.Of(err).Cause, os.ErrNotExist)
}
