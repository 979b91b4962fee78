package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/logins"
)

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "logout [URL]",
		Short: "Forget the saved login",
		Long:  "Delete the saved tokens of a console, by default the current one. A key goes on working until it is revoked.",
		Args:  arguments(0, 1),
		RunE:  a.action(a.logout),
	}
}

func (a *app) logout(ctx context.Context, args []string) error {
	store, err := a.store()
	if err != nil {
		return err
	}
	var result struct {
		Server    string `json:"server"`
		SignedOut bool   `json:"signed_out"`
	}
	err = store.Update(ctx, func(config *logins.Config) (err error) {
		address := cmp.Or(strings.Join(args, ""), a.getenv(urlVariable), config.Current)
		if address == "" {
			return nil
		}
		result.Server, err = api.ParseAddress(address)
		_, result.SignedOut = config.Logins[result.Server]
		delete(config.Logins, result.Server)
		if config.Current == result.Server {
			config.Current = ""
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case result.SignedOut:
		return a.show(result, "Signed out of %s.", result.Server)
	default:
		return a.show(result, "You were not signed in.")
	}
}
