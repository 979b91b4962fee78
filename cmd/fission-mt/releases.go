package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

func (a *app) releasesCommand() *cobra.Command {
	return parent("releases", "List a function's releases, or delete one",
		&cobra.Command{
			Use: "list [FUNCTION]", Short: "List a function's releases, the newest first", Args: arguments(0, 1),
			ValidArgsFunction: a.completeFunction(), RunE: a.onFunction(a.listReleases),
		},
		&cobra.Command{
			Use: "delete FUNCTION NUMBER", Short: "Cancel a release that is under way, or drop one that has no calls", Args: arguments(2, 2),
			ValidArgsFunction: a.completeFunction(), RunE: a.connected(a.deleteRelease),
		})
}

func (a *app) listReleases(ctx context.Context, c *connection, function string) error {
	releases, err := c.Releases(ctx, function)
	if err != nil {
		return err
	}
	return showTable(a, releases, "There are no releases.", "RELEASE STATE CALLS CREATED AUTHOR", func(r api.Release) []string {
		return []string{strconv.Itoa(r.Number), r.State, fmt.Sprintf("%d%%", r.Traffic), showTime(r.CreatedAt), r.Author}
	})
}

func (a *app) deleteRelease(ctx context.Context, c *connection, args []string) error {
	function := args[0]
	number, err := strconv.Atoi(args[1])
	if err != nil || number < 1 {
		return failure.New(failure.Invalid, "%q is not the number of a release; fission-mt releases list %s shows them", args[1], function)
	}
	if err := c.DeleteRelease(ctx, function, number); err != nil {
		return err
	}
	return a.show(map[string]any{"name": function, "release": number, "deleted": true}, "%s: release %d is deleted", function, number)
}
