package main

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/text"
)

// maxSecretBytes has room for the console's 64 KiB in UTF-16.
const maxSecretBytes = 256 << 10

func (a *app) secretsCommand() *cobra.Command {
	completeSecret := completeFirst(a, (*api.Client).Secrets, func(s api.Secret) string { return s.Name })
	var file string
	var exact bool
	set := &cobra.Command{
		Use:   "set NAME",
		Short: "Set a secret, from a prompt, a pipe or a file",
		Long: `Set a secret. A function that lists its name under secrets gets it as a variable; a running one within seconds.

The value is never an argument, which other users and your shell's history could see. Type it at the prompt, pipe it,
or name a file. A piped value loses one line break at its end, and any value its byte order mark, unless you add --exact.`,
		Example: `  fission-mt secrets set API_KEY
  openssl rand -hex 32 | fission-mt secrets set SIGNING_KEY
  fission-mt secrets set TLS_KEY --from-file key.pem`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "=") {
				return errors.New("give only the name; the value comes from a prompt, a pipe or --from-file, so that it stays out of your shell's history")
			}
			return arguments(1, 1)(command, args)
		},
		ValidArgsFunction: completeSecret,
		RunE: a.connected(func(ctx context.Context, c *connection, args []string) error {
			return a.setSecret(ctx, c, args[0], file, exact)
		}),
	}
	set.Flags().StringVar(&file, "from-file", "", "take the value from this `file`")
	set.Flags().BoolVar(&exact, "exact", false, "keep every byte of the value")
	return parent("secrets", "List, set or delete the tenant's secrets",
		&cobra.Command{Use: "list", Short: "List the secrets, and the functions that use each", Args: arguments(0, 0), RunE: a.connected(a.listSecrets)},
		set,
		&cobra.Command{
			Use: "delete NAME", Short: "Delete a secret that no function uses", Args: arguments(1, 1),
			ValidArgsFunction: completeSecret, RunE: a.connected(a.deleteSecret),
		})
}

func (a *app) listSecrets(ctx context.Context, c *connection, _ []string) error {
	secrets, err := c.Secrets(ctx)
	if err != nil {
		return err
	}
	return showTable(a, secrets, "There are no secrets.", "NAME UPDATED USED-BY", func(s api.Secret) []string {
		return []string{s.Name, showTime(s.UpdatedAt), strings.Join(s.UsedBy, ",")}
	})
}

func (a *app) setSecret(ctx context.Context, c *connection, name, file string, exact bool) error {
	value, err := a.readSecret(ctx, name, file, exact)
	switch {
	case err != nil:
		return err
	case value == "":
		return failure.New(failure.Invalid, "the value is empty, so %s has not been set", name)
	case !utf8.ValidString(value):
		return failure.New(failure.Invalid, "the value is not text in UTF-8; encode it, as with Base64")
	}
	c.CreateTenant = true
	if err := c.SetSecret(ctx, name, value); err != nil {
		return err
	}
	return a.show(map[string]any{"name": name, "updated": true}, "%s is set.", name)
}

func (a *app) readSecret(ctx context.Context, name, file string, exact bool) (string, error) {
	if file == "" && a.term.IsInteractive() {
		value, err := a.term.ReadHidden(ctx, "The value of "+name+": ")
		if err == nil && a.term.HasUnreadInput() {
			return "", failure.New(failure.Invalid, "the prompt takes one line; for more, use --from-file")
		}
		return value, err
	}
	file = cmp.Or(file, "-")
	content, err := a.readInput(ctx, file, maxSecretBytes)
	if err != nil || exact {
		return string(content), err
	}
	value, err := text.Decode(content)
	if line, ended := strings.CutSuffix(value, "\n"); ended && file == "-" {
		value = strings.TrimSuffix(line, "\r")
	}
	return value, err
}

func (a *app) deleteSecret(ctx context.Context, c *connection, args []string) error {
	if err := c.DeleteSecret(ctx, args[0]); err != nil {
		return err
	}
	return a.show(deleted{Name: args[0], Deleted: true}, "%s is deleted.", args[0])
}
