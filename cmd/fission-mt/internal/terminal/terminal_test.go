package terminal

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoTextDrivesTheTerminal(t *testing.T) {
	const hostile = "\x1b[31mred\x1b[0m\t\x1b]0;title\a\x1bcé\r\u009b\u202e世\x9b\n"
	assert.Equal(t, "red\tcé世\uFFFD\n", Sanitize(hostile))

	var screen strings.Builder
	stream := &sanitizer{to: &screen}
	for i := range len(hostile) {
		_, err := stream.Write([]byte{hostile[i]})
		require.NoError(t, err)
	}
	assert.Equal(t, "[31mred[0m\t]0;titlecé世\uFFFD\n", screen.String(), "byte by byte")
}

func TestAPipeGetsResultsAsTheyAreAndNotesClean(t *testing.T) {
	var out, notes strings.Builder
	term := New(strings.NewReader(""), &out, &notes)
	term.Printf("%s", "\x1b[1m\xff")
	term.Table([][]string{{"a\tb\nc", ""}})
	term.EndLine()
	term.Notef("%s", "\x1b[1mnote")
	assert.Equal(t, "\x1b[1m\xff\na b c   -\n", out.String())
	assert.Equal(t, "note\n", notes.String())
}

func TestALogGetsProgressOnlyNowAndThen(t *testing.T) {
	var notes strings.Builder
	term := New(strings.NewReader(""), io.Discard, &notes)
	term.Statusf("early")
	term.lastShown = time.Now().Add(-statusInterval)
	term.Statusf("due")
	term.Statusf("too soon")
	assert.Equal(t, "due\n", notes.String())
}

func TestAHiddenLineCanBeCorrectedOrAbandoned(t *testing.T) {
	line, err := readRawLine(strings.NewReader("wrong\x15sé\x7fecret\rmore"))
	require.NoError(t, err)
	assert.Equal(t, "secret", line)
	_, err = readRawLine(strings.NewReader("sec\x03"))
	assert.ErrorIs(t, err, context.Canceled)
}
