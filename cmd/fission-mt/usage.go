package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/pack"
)

func (a *app) usageCommand() *cobra.Command {
	var from, to string
	command := &cobra.Command{
		Use:   "usage",
		Short: "Show the tenant's quota, and what its functions have used",
		Args:  arguments(0, 0),
		RunE:  a.connected(func(ctx context.Context, c *connection, _ []string) error { return a.usage(ctx, c, from, to) }),
	}
	command.Flags().StringVar(&from, "from", "", "begin on this `date` in UTC, such as 2030-01-31; by default with this month")
	command.Flags().StringVar(&to, "to", "", "end before this `date`; by default with this month")
	return command
}

func (a *app) usage(ctx context.Context, c *connection, from, to string) error {
	info, err := c.Info(ctx)
	if err != nil {
		return err
	}
	var result struct {
		Quota api.Quota `json:"quota"`
		// History is nil where the console keeps no records.
		History *api.History `json:"history"`
	}
	if result.Quota, err = c.Quota(ctx); err != nil {
		return err
	}
	if info.Records {
		history, err := c.History(ctx, from, to)
		if err != nil {
			return err
		}
		result.History = &history
	}
	if a.wantsJSON() {
		return a.term.JSON(result)
	}
	err = showTable(a, slices.Sorted(maps.Keys(result.Quota)), "The tenant has no quota.", "RESOURCE USED LIMIT", func(resource string) []string {
		return []string{resource, result.Quota[resource].Used, result.Quota[resource].Limit}
	})
	if result.History == nil {
		a.term.Notef("This console keeps no record of calls, since it has no database.")
		return err
	}
	return a.showHistory(*result.History)
}

func (a *app) showHistory(history api.History) error {
	a.term.Printf("\nFrom %s until %s, in UTC:", history.From.UTC().Format(time.DateOnly), history.To.UTC().Format(time.DateOnly))
	history.Total.Function = "(total)"
	return showTable(a, append(history.Functions, history.Total), "", "FUNCTION CALLS ERRORS SECONDS GIB-SECONDS STORED", func(u api.Usage) []string {
		return []string{
			cmp.Or(u.Function, "(pools, builds, archives)"), fmt.Sprint(u.Invocations), fmt.Sprint(u.Errors),
			fmt.Sprintf("%.1f", u.ExecutionSeconds), fmt.Sprintf("%.1f", u.MemoryGiBSeconds), pack.Bytes(u.StoredBytes),
		}
	})
}
