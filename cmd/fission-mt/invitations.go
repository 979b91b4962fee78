package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

func (a *app) inviteCommand() *cobra.Command {
	var role string
	expiry := moment{direction: 1}
	command := &cobra.Command{
		Use:     "invite [EMAIL]",
		Short:   "Print a link with which one person can join",
		Long:    "Print a link with which one person can join. No mail is sent. With an email, only the person who has it can use the link.",
		Example: "  fission-mt members invite ada@example.com --role viewer",
		Args:    arguments(0, 1),
		RunE: a.connected(func(ctx context.Context, c *connection, args []string) error {
			c.CreateTenant = true
			invitation, err := c.Invite(ctx, strings.Join(args, ""), role, expiry.at)
			if err != nil {
				return err
			}
			a.term.Notef("Send this link to the new %s, who opens it or runs fission-mt join with it. It works once, until %s.", invitation.Role, showExpiry(invitation.ExpiresAt))
			return a.show(invitation, "%s", invitation.URL)
		}),
	}
	addRoleFlag(command, &role)
	command.Flags().Var(&expiry, "expires", "end it at this time, or after as long as 12h; by default after 7d")
	return command
}

func (a *app) invitationsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "invitations",
		Short: "List the invitations that are open",
		Args:  arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *connection, _ []string) error {
			invitations, err := c.Invitations(ctx)
			if err != nil {
				return err
			}
			return showTable(a, invitations, "There are no open invitations.", "ID FOR ROLE EXPIRES BY", func(i api.Invitation) []string {
				return []string{i.ID, cmp.Or(i.Email, "anyone"), i.Role, showExpiry(i.ExpiresAt), i.CreatedBy}
			})
		}),
	}
}

func (a *app) uninviteCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "uninvite ID",
		Short:             "Take an invitation back",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeFirst(a, (*api.Client).Invitations, func(i api.Invitation) string { return i.ID }),
		RunE: a.connected(func(ctx context.Context, c *connection, args []string) error {
			if err := c.WithdrawInvitation(ctx, args[0]); err != nil {
				return err
			}
			return a.show(deleted{Name: args[0], Deleted: true}, "The invitation %s is withdrawn.", args[0])
		}),
	}
}

func (a *app) joinCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "join INVITATION",
		Short: "Join a tenant, by the link or the code of an invitation",
		Long:  "Join a tenant, and make later commands go to it. Sign in to its console first.",
		Args:  arguments(1, 1),
		RunE:  a.connected(a.join),
	}
}

func (a *app) join(ctx context.Context, c *connection, args []string) error {
	invitation := args[0]
	// An invitation is a secret, and so goes only to the console that it is from.
	if strings.Contains(invitation, "://") {
		origin, err := api.ParseAddress(invitation)
		if err != nil {
			return err
		}
		if origin != c.Address {
			return failure.New(failure.Denied, "that invitation is for another console; first run fission-mt login %s", origin)
		}
	}
	joined, err := c.AcceptInvitation(ctx, invitation)
	if err != nil {
		return err
	}
	if c.source != fromLogin {
		return a.show(joined, "You have joined %s as %s. To act there, set %s=%[1]s", joined.Namespace, joined.Role, tenantVariable)
	}
	if err := a.saveTenant(ctx, c, joined.Namespace); err != nil {
		return err
	}
	return a.show(joined, "You have joined %s as %s, and commands now go there.", joined.Namespace, joined.Role)
}
