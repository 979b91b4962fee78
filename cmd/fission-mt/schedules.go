package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
)

func (a *app) schedulesCommand() *cobra.Command {
	list := &cobra.Command{
		Use:               "list [FUNCTION]",
		Short:             "List the schedules of a function, or of all",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeFunction(),
		RunE:              a.connected(a.listSchedules),
	}
	command := parent("schedules", "List the schedules, with their next and last runs", list)
	command.Long = "List the schedules, with their next and last runs. To change them, edit fission.yaml and deploy."
	command.RunE = list.RunE
	return command
}

func (a *app) listSchedules(ctx context.Context, c *connection, functions []string) error {
	if len(functions) == 0 {
		all, err := c.Functions(ctx)
		if err != nil {
			return err
		}
		for _, function := range all {
			// One whose first release is under way has none yet.
			if function.State != "building" || function.Release > 0 {
				functions = append(functions, function.Name)
			}
		}
	}
	var schedules []api.Schedule
	for _, function := range functions {
		found, err := c.Schedules(ctx, function)
		if err != nil {
			return err
		}
		schedules = append(schedules, found...)
	}
	return showTable(a, schedules, "There are no schedules.", "NAME FUNCTION CRON CALLS NEXT-RUN LAST-RUN", func(s api.Schedule) []string {
		var next string
		if len(s.NextRuns) > 0 {
			next = showTime(s.NextRuns[0])
		}
		return []string{s.Name, s.Function, s.Cron, s.Method + " " + s.Subpath, next, showLastRun(s)}
	})
}

func showLastRun(s api.Schedule) string {
	switch {
	case s.LastRunsError != "":
		return "not known"
	case len(s.LastRuns) == 0:
		return ""
	default:
		last := s.LastRuns[0]
		return fmt.Sprintf("%s (%s)", showTime(last.Time), cmp.Or(last.Reason, showStatus(last.Status)))
	}
}
