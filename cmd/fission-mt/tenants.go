package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

func (a *app) tenantsCommand() *cobra.Command {
	return parent("tenants", "List the tenants that you belong to, or choose one",
		&cobra.Command{Use: "list", Short: "List your tenants", Args: arguments(0, 0), RunE: a.connected(a.listTenants)},
		&cobra.Command{
			Use: "use TENANT", Short: "Make later commands go to a tenant", Args: arguments(1, 1), RunE: a.connected(a.useTenant),
			ValidArgsFunction: completeFirst(a, (*api.Client).Tenants, func(m api.Membership) string { return m.Namespace }),
		})
}

func (a *app) listTenants(ctx context.Context, c *connection, _ []string) error {
	all, err := c.Tenants(ctx)
	if err != nil {
		return err
	}
	type tenant struct {
		api.Membership
		Current bool `json:"current"`
	}
	var tenants []tenant
	for _, m := range all {
		tenants = append(tenants, tenant{m, m.Namespace == c.Tenant || c.Tenant == "" && m.Own})
	}
	return showTable(a, tenants, "You belong to no tenant.", "TENANT OWNER ROLE STATE CURRENT", func(t tenant) []string {
		return []string{t.Namespace, t.Owner, t.Role, showTenantState(t.State), map[bool]string{true: "yes"}[t.Current]}
	})
}

func (a *app) useTenant(ctx context.Context, c *connection, args []string) error {
	if c.source != fromLogin {
		return failure.New(failure.Invalid, "only a saved login remembers a tenant; use --tenant or %s, or --namespace for a Kubernetes identity", tenantVariable)
	}
	c.Tenant = args[0]
	me, err := c.Me(ctx)
	if err != nil {
		return err
	}
	if err := a.saveTenant(ctx, c, me.Namespace); err != nil {
		return err
	}
	return a.show(identity{Identity: me, Server: c.server(), Source: c.source}, "Commands now go to %s, where your role is %s.", me.Namespace, me.Role)
}
