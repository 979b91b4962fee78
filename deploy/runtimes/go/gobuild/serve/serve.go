//go:build go1.22

// Package serve is compiled into every Go function, and serves it to the supervisor.
// It uses only the standard library, and its build lines keep an old go.mod from lowering its language version.
package serve

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	_ "time/tzdata" // The runtime's image has no zone files.
)

const (
	// EntryPointVariable is the environment variable that holds the entry point.
	EntryPointVariable = "FISSION_ENTRY_POINT"
	// CallerHeader carries the address that the supervisor got a request from.
	CallerHeader = "X-Fission-Runtime-Caller"
	// CallHeader carries the key by which the supervisor's log knows the call.
	CallHeader = "X-Fission-Runtime-Call"
)

// Symbols holds a package's functions and variables by name.
type Symbols map[string]any

// Main serves the entry point on the listener that is its standard input. A byte on descriptor 3 says that it is ready.
func Main(symbols Symbols) {
	fmt.Fprintln(os.Stderr, run(symbols))
	os.Exit(1)
}

func run(symbols Symbols) error {
	handler, err := symbols.find(os.Getenv(EntryPointVariable))
	if err != nil {
		return err
	}
	listener, err := net.FileListener(os.Stdin)
	if err != nil {
		return fmt.Errorf("this function runs only in the Go runtime: %w", err)
	}
	ready := os.NewFile(3, "ready")
	if _, err := ready.WriteString("\n"); err != nil {
		return err
	}
	_ = ready.Close()
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:gosec // The router owns every deadline.
		defer beginCall(r.Header.Get(CallHeader))()
		defer reportPanic()
		restoreRequest(r)
		handler.ServeHTTP(w, r)
	}))
}

// restoreRequest takes out what the supervisor has added, and fills in what the router's headers say.
func restoreRequest(r *http.Request) {
	r.RemoteAddr = r.Header.Get(CallerHeader)
	r.Header.Del(CallerHeader)
	r.Header.Del(CallHeader)
	if r.Close {
		r.Header.Del("Connection")
	}
	r.URL.Scheme = Scheme(r.Header)
	r.URL.Host = r.Host
	for name, values := range RouteParameters(r.Header) {
		r.SetPathValue(name, values[0])
	}
}

func (s Symbols) find(entryPoint string) (http.Handler, error) {
	var names []string
	for name, symbol := range s {
		if adapt(symbol) != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	name := entryPoint[strings.LastIndex(entryPoint, ".")+1:]
	if name == "" {
		name = obvious(names)
	}
	if name == "" {
		return nil, fmt.Errorf("cannot tell which function is the handler; set the entry point to one of: %s", strings.Join(names, ", "))
	}
	if handler := adapt(s[name]); handler != nil {
		return handler, nil
	}
	if symbol, declared := s[name]; declared {
		return nil, fmt.Errorf("%s is not a func(http.ResponseWriter, *http.Request) or an http.Handler that is set: it is a %T", name, symbol)
	}
	return nil, fmt.Errorf("package main has no handler %q; its handlers are %v", name, names)
}

// obvious chooses among the handlers for a function that has no entry point. doc/runtimes.md has the rule.
// If there is none, it gives the default, of which the error then speaks.
func obvious(names []string) string {
	usual := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name != "handler" && name != "Main" })
	switch {
	case len(names) == 0 || slices.Contains(names, "Handler"):
		return "Handler"
	case len(usual) == 1:
		return usual[0]
	case len(names) == 1:
		return names[0]
	}
	return ""
}

func adapt(symbol any) http.Handler {
	switch handler := symbol.(type) {
	case func(http.ResponseWriter, *http.Request):
		if handler != nil {
			return http.HandlerFunc(handler)
		}
	case func(context.Context, http.ResponseWriter, *http.Request):
		if handler != nil {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler(r.Context(), w, r) })
		}
	case http.HandlerFunc:
		if handler != nil {
			return handler
		}
	case http.Handler:
		return handler
	}
	return nil
}
