package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/pack"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/project"
)

// functionName is the first argument or, without one, the project's only function.
func (a *app) functionName(args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	p, err := project.Find(a.folder)
	switch {
	case errors.Is(err, project.ErrNotFound):
		return "", failure.New(failure.Invalid, "name a function, since %w", project.ErrNotFound)
	case err != nil:
		return "", err
	case len(p.Functions) != 1:
		return "", failure.New(failure.Invalid, "name a function; %s has %s", p.File, cmp.Or(strings.Join(p.Names(), ", "), "none"))
	default:
		return p.Functions[0].Name, nil
	}
}

// confirm asks before what cannot be undone, unless --yes has answered.
func (a *app) confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	if !a.term.IsInteractive() {
		return failure.New(failure.Invalid, "%s There is no terminal to ask on, so add --yes if you mean it", question)
	}
	agreed, err := a.term.Confirm(ctx, question)
	if err == nil && !agreed {
		return errors.New("nothing has changed")
	}
	return err
}

// readInput reads a file, or for "-" the standard input.
func (a *app) readInput(ctx context.Context, name string, limit int64) (content []byte, err error) {
	if name == "-" {
		content, err = a.term.ReadAll(ctx, limit)
	} else {
		content, err = readFile(name, limit+1)
	}
	if int64(len(content)) > limit {
		return nil, failure.New(failure.Invalid, "the input is larger than %s", pack.Bytes(limit))
	}
	return content, err
}

func readFile(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, failure.New(failure.Invalid, "%w", err)
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}
