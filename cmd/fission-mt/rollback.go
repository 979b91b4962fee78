package main

import (
	"context"
	"errors"
	"math"

	"github.com/spf13/cobra"
)

func (a *app) rollbackCommand() *cobra.Command {
	var number uint
	command := &cobra.Command{
		Use:   "rollback [FUNCTION]",
		Short: "Go back to an earlier release",
		Long: `Make an earlier release the current one: its code, variables, memory and timeout. The route, the access and the
schedules stay. Your folder does not change, so the next deploy brings back what is in it.`,
		Example: `  fission-mt rollback
  fission-mt rollback orders --to 3`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeFunction(),
		RunE: a.onFunction(func(ctx context.Context, c *connection, function string) error {
			a.term.Statusf("%s: loading the earlier release", function)
			result, err := c.RollBack(ctx, function, int(number))
			if err != nil {
				return err
			}
			if result.Warning != "" {
				a.term.Notef("%s: %s", function, result.Warning)
			}
			return a.show(result, "%s: release %d is live", function, result.Release)
		}),
	}
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("to") && (number == 0 || number > math.MaxInt32) {
			return errors.New("--to takes the number of a release, from 1 on; fission-mt releases list shows them")
		}
		return nil
	}
	command.Flags().UintVar(&number, "to", 0, "the `number` of the release; by default the one that the current one replaced")
	return command
}
