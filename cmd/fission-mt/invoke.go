package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/kube"
)

// maxBodyBytes only bounds this program's memory. The console's own limit is lower.
const maxBodyBytes = 64 << 20

type invokeOptions struct {
	data, dataFile, method, path string
	query, headers               []string
	include                      bool
}

func (a *app) invokeCommand() *cobra.Command {
	var options invokeOptions
	command := &cobra.Command{
		Use:   "invoke [FUNCTION]",
		Short: "Call a function, and print its reply",
		Long: `Call a function, private or public, and write the body of its reply to the standard output.
If its status is 400 or more, the exit code is 5.

The method is by default POST with a body and GET without, if the function takes that. A body that is JSON is sent as such.

With --path and no name, it calls whichever function has that path. The role caller can give a name or a path, but not both.`,
		Example: `  fission-mt invoke greet --query name=Ada
  fission-mt invoke orders -X PUT --path /orders/7 -d '{"item": "Cup"}'
  fission-mt invoke thumbnail --data-file - -H 'Content-Type: image/png' <in.png >out.png`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeFunction(),
		RunE: a.connected(func(ctx context.Context, c *connection, args []string) error {
			return a.invoke(ctx, c, args, options)
		}),
	}
	flags := command.Flags()
	flags.StringVarP(&options.data, "data", "d", "", "send this `text` as the body")
	flags.StringVar(&options.dataFile, "data-file", "", "send this `file` as the body; - is the standard input")
	flags.StringVarP(&options.method, "method", "X", "", "use this HTTP `method`")
	flags.StringVar(&options.path, "path", "", "call this `path`, such as /orders/7 for the route /orders/{id}")
	flags.StringArrayVarP(&options.query, "query", "q", nil, "add `name=value` to the query; may be repeated")
	flags.StringArrayVarP(&options.headers, "header", "H", nil, "send the `header` 'Name: value'; may be repeated")
	flags.BoolVarP(&options.include, "include", "i", false, "show the reply's status and headers, on the standard error")
	command.MarkFlagsMutuallyExclusive("data", "data-file")
	completeFlag(command, "method", "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
	return command
}

func (a *app) invoke(ctx context.Context, c *connection, args []string, options invokeOptions) error {
	call, err := a.buildCall(ctx, options)
	if err != nil {
		return err
	}
	for name := range call.Header {
		if c.cluster != nil && kube.IsAPIServersHeader(name) {
			return failure.New(failure.Invalid, "the header %s would go to the Kubernetes API server, and not to the function; call a public URL with it", name)
		}
	}
	began := time.Now()
	function, reply, err := a.send(ctx, c, args, call)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.RequestID != "" && refusal.Status >= http.StatusInternalServerError {
		return failure.New(failure.CallFailed, "%w%s", refusal, adviceOnLogs(function, refusal.RequestID))
	} else if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.Truncated {
		a.term.Notef("warning: only the beginning of the reply is shown; call the function with --path, or at its URL, to get all of it")
	}
	var failed error
	if reply.Status >= http.StatusBadRequest {
		failed = failure.New(failure.CallFailed, "%s answered %s%s", cmp.Or(function, call.Path), showStatus(reply.Status), adviceOnLogs(function, reply.RequestID))
	}
	if a.wantsJSON() {
		return a.showReplyAsJSON(reply, began, failed)
	}
	if options.include {
		a.showHead(reply)
	}
	return cmp.Or(a.copyBody(reply), failed)
}

// send returns the name of the function that it has called, which is empty if only the path is known.
func (a *app) send(ctx context.Context, c *connection, args []string, call api.Call) (function string, reply api.Reply, err error) {
	if len(args) == 0 && call.Path != "" {
		reply, err = c.InvokePath(ctx, call)
		return "", reply, err
	}
	if function, err = a.functionName(args); err != nil {
		return "", reply, err
	}
	reply, err = c.Invoke(ctx, function, call)
	switch {
	case errors.Is(err, api.ErrRouteHidden) && call.Path != "":
		err = failure.New(failure.Invalid, "%w, so whether %s is a path of %s cannot be checked; leave out the name, to call whichever function has it", err, call.Path, function)
	case errors.Is(err, api.ErrRouteHidden):
		err = failure.New(failure.Invalid, "%w, and a call by name takes no --method or --header; give the route of %s as --path, in place of the name", err, function)
	}
	return function, reply, err
}

func (a *app) buildCall(ctx context.Context, options invokeOptions) (call api.Call, err error) {
	call = api.Call{Method: strings.ToUpper(options.method), Header: http.Header{}, Body: []byte(options.data)}
	if options.path != "" {
		target, err := url.ParseRequestURI("/" + strings.TrimPrefix(options.path, "/"))
		if err != nil {
			return call, failure.New(failure.Invalid, "--path: %w", errors.Unwrap(err))
		}
		call.Path, call.Query = target.EscapedPath(), strings.ReplaceAll(target.RawQuery, " ", "%20")
	}
	for _, pair := range options.query {
		name, value, _ := strings.Cut(pair, "=")
		call.Query = strings.TrimPrefix(call.Query+"&"+url.QueryEscape(name)+"="+url.QueryEscape(value), "&")
	}
	for _, header := range options.headers {
		name, value, found := strings.Cut(header, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return call, failure.New(failure.Invalid, "write a --header as 'Name: value'")
		}
		call.Header.Add(name, strings.TrimSpace(value))
	}
	if options.dataFile != "" {
		call.Body, err = a.readInput(ctx, options.dataFile, maxBodyBytes)
	}
	if call.Header.Get("Content-Type") == "" && json.Valid(call.Body) {
		call.Header.Set("Content-Type", "application/json")
	}
	return call, err
}

func showStatus(status int) string {
	return strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status)))
}

func adviceOnLogs(function, requestID string) string {
	if requestID == "" {
		return ""
	}
	return fmt.Sprintf("\nWhat it printed: fission-mt logs %s --invocation %s", cmp.Or(function, "FUNCTION"), requestID)
}

func (a *app) showHead(reply api.Reply) {
	a.term.Notef("%s", showStatus(reply.Status))
	for _, name := range slices.Sorted(maps.Keys(reply.Header)) {
		for _, value := range reply.Header[name] {
			a.term.Notef("%s: %s", name, value)
		}
	}
	a.term.Notef("")
}

// copyBody passes a stream on as it comes.
func (a *app) copyBody(reply api.Reply) error {
	a.term.ClearStatus()
	_, err := io.Copy(a.term.Out, reply.Body)
	a.term.EndLine()
	if err != nil {
		return failure.New(failure.CallFailed, "the reply broke off: %w", err)
	}
	return nil
}

func (a *app) showReplyAsJSON(reply api.Reply, began time.Time, failed error) error {
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return failure.New(failure.CallFailed, "the reply broke off: %w", err)
	}
	result := struct {
		Status     int         `json:"status"`
		Headers    http.Header `json:"headers"`
		Body       string      `json:"body"`
		BodyBase64 []byte      `json:"body_base64,omitempty"`
		Truncated  bool        `json:"truncated,omitempty"`
		RequestID  string      `json:"request_id"`
		DurationMS int64       `json:"duration_ms"`
	}{Status: reply.Status, Headers: reply.Header, Truncated: reply.Truncated, RequestID: reply.RequestID, DurationMS: time.Since(began).Milliseconds()}
	if utf8.Valid(body) {
		result.Body = string(body)
	} else {
		result.BodyBase64 = body
	}
	if failed != nil {
		return partialError{failed, result}
	}
	return a.term.JSON(result)
}
