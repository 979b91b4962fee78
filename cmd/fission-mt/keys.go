package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
)

func (a *app) keysCommand() *cobra.Command {
	var role string
	expiry := moment{direction: 1}
	create := &cobra.Command{
		Use:     "create NAME",
		Short:   "Make a key, and print it once",
		Example: "  fission-mt keys create ci --role developer --expires 90d",
		Args:    arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *connection, args []string) error {
			c.CreateTenant = true
			key, err := c.CreateKey(ctx, args[0], role, expiry.at)
			if err != nil {
				return err
			}
			a.term.Notef("The key %s has the role %s. It cannot be shown again. CI takes it as %s, with %s=%s", key.Name, key.Role, tokenVariable, urlVariable, c.Address)
			return a.show(key, "%s", key.Key)
		}),
	}
	addRoleFlag(create, &role)
	create.Flags().Var(&expiry, "expires", "end it at this time, or after as long as 90d; by default never")
	return parent("keys", "List, create or revoke the tenant's keys, as for CI",
		&cobra.Command{Use: "list", Short: "List the keys", Args: arguments(0, 0), RunE: a.connected(a.listKeys)},
		create,
		&cobra.Command{
			Use: "revoke NAME", Short: "End a key", Args: arguments(1, 1), RunE: a.connected(a.revokeKey),
			ValidArgsFunction: completeFirst(a, (*api.Client).Keys, func(k api.Key) string { return k.Name }),
		})
}

func addRoleFlag(command *cobra.Command, role *string) {
	command.Flags().StringVar(role, "role", "developer", "the `role`: "+strings.Join(api.Roles, ", "))
	completeFlag(command, "role", api.Roles...)
}

func (a *app) listKeys(ctx context.Context, c *connection, _ []string) error {
	keys, err := c.Keys(ctx)
	if err != nil {
		return err
	}
	return showTable(a, keys, "There are no keys.", "NAME ROLE EXPIRES CREATED BY", func(k api.Key) []string {
		expires := showExpiry(k.ExpiresAt)
		if k.Expired {
			expires = "expired"
		}
		return []string{k.Name, k.Role, expires, showTime(k.CreatedAt), k.CreatedBy}
	})
}

func (a *app) revokeKey(ctx context.Context, c *connection, args []string) error {
	if err := c.RevokeKey(ctx, args[0]); err != nil {
		return err
	}
	return a.show(deleted{Name: args[0], Deleted: true}, "The key %s is revoked.", args[0])
}
