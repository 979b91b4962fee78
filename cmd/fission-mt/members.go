package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
)

func (a *app) membersCommand() *cobra.Command {
	completeMember := completeFirst(a, (*api.Client).Members, func(m api.Member) string { return cobra.CompletionWithDesc(m.ID, m.Name) })
	var yes bool
	leave := &cobra.Command{
		Use: "leave", Short: "Leave the tenant", Args: arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *connection, _ []string) error { return a.leave(ctx, c, yes) }),
	}
	leave.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return parent("members", "List, invite or remove the tenant's people",
		&cobra.Command{Use: "list", Short: "List the members", Args: arguments(0, 0), RunE: a.connected(a.listMembers)},
		&cobra.Command{
			Use: "set-role MEMBER ROLE", Short: "Give a member, by id or email, one of the roles " + strings.Join(api.Roles, ", "),
			Args: arguments(2, 2), ValidArgsFunction: completeMember, RunE: a.connected(a.setRole),
		},
		&cobra.Command{
			Use: "remove MEMBER", Short: "Remove a member, by id or email",
			Args: arguments(1, 1), ValidArgsFunction: completeMember, RunE: a.connected(a.removeMember),
		},
		leave, a.inviteCommand(), a.invitationsCommand(), a.uninviteCommand())
}

func (a *app) listMembers(ctx context.Context, c *connection, _ []string) error {
	members, err := c.Members(ctx)
	if err != nil {
		return err
	}
	return showTable(a, members, "You have no tenant yet.", "ID NAME ROLE JOINED", func(m api.Member) []string {
		if m.You {
			m.Name += " (you)"
		}
		return []string{m.ID, m.Name, m.Role, showTime(m.JoinedAt)}
	})
}

// findMember takes an id, or the email that begins a member's name. Two stands may vouch for the same email.
func findMember(ctx context.Context, c *connection, given string) (api.Member, error) {
	members, err := c.Members(ctx)
	if err != nil {
		return api.Member{}, err
	}
	if i := slices.IndexFunc(members, func(m api.Member) bool { return m.ID == given }); i >= 0 {
		return members[i], nil
	}
	members = slices.DeleteFunc(members, func(m api.Member) bool {
		email, _, _ := strings.Cut(m.Name, " ")
		return !strings.EqualFold(email, given)
	})
	if len(members) != 1 {
		return api.Member{}, fmt.Errorf("%q names %d members; give an id from fission-mt members list", given, len(members))
	}
	return members[0], nil
}

func (a *app) setRole(ctx context.Context, c *connection, args []string) error {
	member, err := findMember(ctx, c, args[0])
	if err != nil {
		return err
	}
	changed, err := c.SetRole(ctx, member.ID, args[1])
	if err != nil {
		return err
	}
	a.noteKeys(changed.MadeKeys)
	return a.show(changed, "%s now has the role %s.", changed.Name, changed.Role)
}

func (a *app) noteKeys(keys api.MadeKeys) {
	if len(keys.Revoked) > 0 {
		a.term.Notef("The owners' keys that this member made are revoked: %s.", strings.Join(keys.Revoked, ", "))
	}
	if len(keys.Kept) > 0 {
		a.term.Notef("These keys that this member made still work: %s. An owner can end each with fission-mt keys revoke.", strings.Join(keys.Kept, ", "))
	}
}

// removal is the result of remove and of leave.
type removal struct {
	deleted
	api.MadeKeys
}

func (a *app) removeMember(ctx context.Context, c *connection, args []string) error {
	member, err := findMember(ctx, c, args[0])
	if err != nil {
		return err
	}
	keys, err := c.RemoveMember(ctx, member.ID)
	if err != nil {
		return err
	}
	a.noteKeys(keys)
	return a.show(removal{deleted{Name: member.Name, Deleted: true}, keys}, "%s is removed.", member.Name)
}

func (a *app) leave(ctx context.Context, c *connection, yes bool) error {
	me, err := c.Me(ctx)
	if err != nil {
		return err
	}
	if err := a.confirm(ctx, yes, fmt.Sprintf("Leave %s? Only an invitation brings you back.", me.Namespace)); err != nil {
		return err
	}
	keys, err := c.RemoveMember(ctx, me.ID)
	if err != nil {
		return err
	}
	a.noteKeys(keys)
	// A tenant that was named for this command alone is not the saved one.
	if c.source == fromLogin && cmp.Or(a.tenant, a.getenv(tenantVariable)) == "" {
		if err := a.saveTenant(ctx, c, ""); err != nil {
			return err
		}
	}
	return a.show(removal{deleted{Name: me.Name, Deleted: true}, keys}, "You have left %s.", me.Namespace)
}
