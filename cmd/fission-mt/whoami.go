package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
)

// identity is the result of whoami and of login.
type identity struct {
	api.Identity
	Server string `json:"server"`
	Source source `json:"source"`
}

func (a *app) whoamiCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "whoami",
		Short: "Show who you are, and where commands go",
		Args:  arguments(0, 0),
		RunE:  a.connected(a.whoami),
	}
}

func (a *app) whoami(ctx context.Context, c *connection, _ []string) error {
	me, err := c.Me(ctx)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return a.term.JSON(identity{Identity: me, Server: c.server(), Source: c.source})
	}
	a.term.Table([][]string{
		{"Name:", me.Name},
		{"Server:", c.server()},
		{"Tenant:", fmt.Sprintf("%s (%s)", me.Namespace, showTenantState(me.Tenant))},
		{"Role:", me.Role},
		{"Signed in by:", string(c.source)},
	})
	return nil
}

func showTenantState(state string) string {
	if state == "none" {
		return "not made yet"
	}
	return state
}
