// Package failure sorts the client's errors into the few kinds that a script can act on. A kind is an exit code.
package failure

import (
	"context"
	"errors"
	"fmt"
)

// Kind is the exit code of a command that fails so. Scripts depend on the numbers, which doc/cli.md lists.
type Kind int

// The kinds.
const (
	// Other is any failure that has no kind of its own, such as a function that does not exist.
	Other Kind = 1
	// Invalid means that the command line, the project file or the folder must be changed.
	Invalid Kind = 2
	// Denied means that the user is not signed in, or that a role or a quota forbids the request.
	Denied Kind = 3
	// BrokenCode means that the code failed to build or load.
	BrokenCode Kind = 4
	// CallFailed means that a function answered with a status of 400 or more, timed out or died.
	CallFailed Kind = 5
	// Unavailable means that the same command may work later.
	Unavailable Kind = 6
	// Interrupted is what a shell reports for a program that Ctrl-C has ended.
	Interrupted Kind = 130
)

// String is the kind's name in JSON.
func (k Kind) String() string {
	return map[Kind]string{
		Other: "other", Invalid: "invalid", Denied: "denied", BrokenCode: "broken_code",
		CallFailed: "call_failed", Unavailable: "unavailable", Interrupted: "interrupted",
	}[k]
}

// Error gives an error its kind.
type Error struct {
	Kind Kind
	// File and Line are where the user should look, if that is known. The message names them too.
	File string
	Line int
	// Brief, if set, is the message without what the standard error has shown already.
	Brief string
	Err   error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// New formats like [fmt.Errorf].
func New(kind Kind, format string, values ...any) error {
	return &Error{Kind: kind, Err: fmt.Errorf(format, values...)}
}

// At begins the message with the file and the line, in the form that editors follow.
func At(kind Kind, file string, line int, format string, values ...any) error {
	return &Error{Kind: kind, File: file, Line: line, Err: fmt.Errorf("%s:%d: %w", file, line, fmt.Errorf(format, values...))}
}

// KindOf returns the outermost kind in the error's chain.
func KindOf(err error) Kind {
	if errors.Is(err, context.Canceled) {
		return Interrupted
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Kind
	}
	return Other
}
