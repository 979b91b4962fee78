package terminal

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/term"
)

// IsInteractive reports whether a person can answer a question.
func (t *Terminal) IsInteractive() bool {
	_, is := descriptorOf(t.in)
	return is
}

// Confirm asks a question whose default is no.
func (t *Terminal) Confirm(ctx context.Context, question string) (bool, error) {
	t.write(question + " [y/N] ")
	answer, err := t.ReadLine(ctx)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))), err
}

// ReadLine returns it with its line break.
func (t *Terminal) ReadLine(ctx context.Context) (string, error) {
	return interruptible(ctx, func() (string, error) { return t.In.ReadString('\n') })
}

// ReadAll reads the standard input to its end, but at most one byte more than the limit.
func (t *Terminal) ReadAll(ctx context.Context, limit int64) ([]byte, error) {
	return interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(t.In, limit+1)) })
}

// ReadHidden asks for a line that is not shown as it is typed. It needs [Terminal.IsInteractive].
func (t *Terminal) ReadHidden(ctx context.Context, prompt string) (string, error) {
	descriptor, _ := descriptorOf(t.in)
	// In its usual mode a terminal cuts a line at 1,024 or 4,096 bytes, and a pasted token may be longer.
	before, err := term.MakeRaw(descriptor)
	if err != nil {
		return "", err
	}
	t.write(prompt)
	defer t.write("\n")
	defer func() { _ = term.Restore(descriptor, before) }()
	return interruptible(ctx, func() (string, error) { return readRawLine(t.In) })
}

// readRawLine does the little editing that makes sense for a line which cannot be seen.
func readRawLine(keys io.RuneReader) (string, error) {
	const ctrlC, ctrlD, ctrlU, del = 3, 4, 21, 127
	var line []rune
	for {
		switch key, _, err := keys.ReadRune(); {
		case err != nil:
			return "", err
		case key == ctrlC:
			return "", context.Canceled
		case key == '\r', key == '\n', key == ctrlD:
			return string(line), nil
		case key == '\b', key == del:
			line = line[:max(0, len(line)-1)]
		case key == ctrlU:
			line = nil
		default:
			line = append(line, key)
		}
	}
}

// HasUnreadInput reports whether more was pasted than the line that has been read.
func (t *Terminal) HasUnreadInput() bool {
	rest, _ := t.In.Peek(t.In.Buffered())
	return strings.TrimSpace(string(rest)) != ""
}

// interruptible returns when the context ends. A read of the standard input cannot be cancelled, so that is left to
// end with the program.
func interruptible[T any](ctx context.Context, read func() (T, error)) (value T, _ error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := read()
		done <- result{value, err}
	}()
	select {
	case got := <-done:
		return got.value, got.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
