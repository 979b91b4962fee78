package main

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

func (a *app) wantsJSON() bool { return a.output == "json" }

// outputFormatIn finds --output in a command line that cobra has refused, perhaps before it came that far.
func outputFormatIn(args []string) string {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	format := flags.StringP("output", "o", "text", "")
	_ = flags.Parse(args)
	return *format
}

// show prints a result: the value as JSON, or else the line.
func (a *app) show(value any, format string, values ...any) error {
	if a.wantsJSON() {
		return a.term.JSON(value)
	}
	a.term.Printf(format, values...)
	return nil
}

// showTable prints a list: as JSON, or with a row for each item, or else a note that it is empty.
func showTable[T any](a *app, items []T, ifEmpty, columns string, row func(T) []string) error {
	switch {
	case a.wantsJSON():
		return a.term.JSON(append([]T{}, items...))
	case len(items) == 0:
		a.term.Notef("%s", ifEmpty)
	default:
		rows := [][]string{strings.Fields(columns)}
		for _, item := range items {
			rows = append(rows, row(item))
		}
		a.term.Table(rows)
	}
	return nil
}

// deleted is the result of each command that deletes one thing.
type deleted struct {
	Name    string `json:"name"`
	Deleted bool   `json:"deleted"`
}

// showTime is in the user's time zone.
func showTime(at time.Time) string { return at.Local().Format(time.DateTime) }

func showExpiry(at *time.Time) string {
	if at == nil {
		return "never"
	}
	return showTime(*at)
}

// partialError is the failure of a command that has a result all the same. JSON has that result's fields beside the error.
type partialError struct {
	error
	result any
}

func (e partialError) Unwrap() error { return e.error }

// errorReport is an error in JSON.
type errorReport struct {
	Message  string `json:"message"`
	Kind     string `json:"kind"`
	ExitCode int    `json:"exit_code"`
	// Status is the console's.
	Status int    `json:"status,omitempty"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
}

// report prints an error, and returns the exit code. With --output json the standard output gets it too, so that a
// script finds one document there whatever happens.
func (a *app) report(err error) int {
	kind := failure.KindOf(err)
	report := errorReport{Message: err.Error() + a.adviceFor(err), Kind: kind.String(), ExitCode: int(kind), Status: api.StatusOf(err)}
	shown := report.Message
	if known, ok := errors.AsType[*failure.Error](err); ok {
		report.File, report.Line = known.File, known.Line
		shown = cmp.Or(known.Brief, shown)
	}
	if errors.Is(err, context.Canceled) {
		report.Message = "interrupted"
	} else {
		a.term.Notef("error: %s", shown)
	}
	if a.wantsJSON() {
		// Reports and results are structs of this program's, which always encode.
		document := map[string]json.RawMessage{}
		if partial, ok := errors.AsType[partialError](err); ok {
			encoded, _ := json.Marshal(partial.result)
			_ = json.Unmarshal(encoded, &document)
		}
		document["error"], _ = json.Marshal(report)
		// It has one line, since it may follow those of a log.
		_ = json.NewEncoder(a.term.Out).Encode(document)
	}
	return int(kind)
}

// adviceFor adds what depends on how the command came by its console and its token.
func (a *app) adviceFor(err error) string {
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	switch c := a.connection; {
	case c == nil:
		return ""
	case untrusted && c.source != fromKubeconfig:
		return "\nIf it comes from a private authority, name that one's certificate with fission-mt login --ca-file, or in " + caFileVariable + "."
	case c.byDefault && !c.session.HasSignedIn() && failure.KindOf(err) != failure.Invalid:
		return fmt.Sprintf("\nYou are not signed in to a console, so your kubeconfig's namespace %s was tried. "+
			"Name another with --namespace, or run fission-mt login URL.", c.cluster.Namespace)
	case api.StatusOf(err) != http.StatusUnauthorized:
		return ""
	case c.source == fromEnvironment:
		return "\nThat token is the one in " + tokenVariable + "."
	case c.source == fromLogin:
		return "\nTo sign in again: fission-mt login " + c.Address
	default:
		return ""
	}
}
