package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/kube"
)

// logSource is the console's records, or the pods themselves.
type logSource interface {
	Logs(ctx context.Context, function string, filter api.LogFilter, show func(api.LogLine) error) error
	FollowLogs(ctx context.Context, function string, filter api.LogFilter, show func(api.LogLine) error) error
}

type logsOptions struct {
	filter       api.LogFilter
	follow, pods bool
}

func (a *app) logsCommand() *cobra.Command {
	var options logsOptions
	since := moment{direction: -1}
	command := &cobra.Command{
		Use:   "logs [FUNCTION]",
		Short: "Show what a function has printed",
		Long: `Show a function's last lines, the oldest first. With --output json each line is an object of its own.

Where the console keeps no logs, a Kubernetes identity gets those of the function's present pods.`,
		Example: `  fission-mt logs -f
  fission-mt logs orders --since 2h --level error`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeFunction(),
		RunE: a.onFunction(func(ctx context.Context, c *connection, function string) error {
			options.filter.After = since.at
			return a.logs(ctx, c, function, options)
		}),
	}
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if options.filter.Tail < 1 || options.filter.Tail > api.MaxLogPage {
			return fmt.Errorf("--tail takes a number from 1 to %d", api.MaxLogPage)
		}
		if command.Flags().Changed("since") && !command.Flags().Changed("tail") {
			options.filter.Tail = 0
		}
		return nil
	}
	flags := command.Flags()
	flags.BoolVarP(&options.follow, "follow", "f", false, "go on to show new lines, until Ctrl-C")
	flags.IntVar(&options.filter.Tail, "tail", 200, "show this `number` of lines; --since alone shows all of its own")
	flags.Var(&since, "since", "only lines after this time, or from as long ago as 10m or 2d")
	flags.StringVar(&options.filter.Search, "search", "", "only lines that have this `text`, in any case")
	flags.StringVar(&options.filter.Level, "level", "", "only lines of this `level` or worse: debug, info, warning or error")
	flags.StringVar(&options.filter.Invocation, "invocation", "", "only the lines of the call with this `id`")
	flags.BoolVar(&options.pods, "pods", false, "read the present pods' logs from Kubernetes, and not the console's records")
	completeFlag(command, "level", "debug", "info", "warning", "error")
	return command
}

func (a *app) logs(ctx context.Context, c *connection, function string, options logsOptions) error {
	a.endsByInterrupt = options.follow
	from, err := chooseLogSource(ctx, c, function, options)
	if err != nil {
		return err
	}
	shown := 0
	show := func(line api.LogLine) error {
		shown++
		return a.showLogLine(line)
	}
	if options.follow {
		return from.FollowLogs(ctx, function, options.filter, show)
	}
	err = from.Logs(ctx, function, options.filter, show)
	if _, ofPods := from.(*kube.Cluster); err == nil && shown == 0 && ofPods {
		a.term.Notef("There are no such lines. A pod's log goes with the pod, soon after the function's last call.")
	} else if err == nil && shown == 0 {
		a.term.Notef("There are no such lines.")
	}
	return err
}

func chooseLogSource(ctx context.Context, c *connection, function string, options logsOptions) (logSource, error) {
	info, err := c.Info(ctx)
	switch {
	case err != nil:
		return nil, err
	case info.Records && !options.pods:
		return c.Client, nil
	case c.cluster == nil && options.pods:
		return nil, failure.New(failure.Invalid, "--pods takes a Kubernetes identity; add --namespace")
	case c.cluster == nil:
		return nil, errors.New("this console keeps no logs, since it has no database; ask your operator")
	case options.filter.Level != "":
		return nil, failure.New(failure.Invalid, "these lines come straight from the pods, and have no level; use --search")
	}
	// A misspelt name would look like a function without pods.
	_, err = c.Function(ctx, function)
	return c.cluster, err
}

func (a *app) showLogLine(line api.LogLine) error {
	a.term.ClearStatus()
	if a.wantsJSON() {
		return json.NewEncoder(a.term.Out).Encode(line)
	}
	if line.Source == "platform" {
		line.Text = "[platform] " + line.Text
	}
	_, err := fmt.Fprintln(a.term.Out, line.Time.Local().Format(time.DateTime+".000"), line.Text)
	return err
}
