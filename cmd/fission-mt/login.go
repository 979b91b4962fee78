package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/browserlogin"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/logins"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/text"
)

const maxTokenBytes = 64 << 10

type loginOptions struct {
	withToken, noBrowser bool
	stand, caFile        string
}

func (a *app) loginCommand() *cobra.Command {
	var options loginOptions
	command := &cobra.Command{
		Use:   "login [URL]",
		Short: "Sign in to a console",
		Long: `Sign in to a console, and make it the one that later commands go to. Without a URL it is the last one.

If the console has a login page, your browser opens it. Otherwise you are asked for a token or a key.
CI needs no login: set FISSION_MT_URL and FISSION_MT_TOKEN. Nor does a Kubernetes identity: use --namespace.`,
		Example: `  fission-mt login https://console.example.com
  fission-mt login https://console.example.com --with-token <key.txt`,
		Args: arguments(0, 1),
		RunE: a.action(func(ctx context.Context, args []string) error { return a.login(ctx, args, options) }),
	}
	flags := command.Flags()
	flags.BoolVar(&options.withToken, "with-token", false, "read a token or a key from the standard input")
	flags.BoolVar(&options.noBrowser, "no-browser", false, "only print the address of the login page, as over SSH")
	flags.StringVar(&options.stand, "stand", "", "the `name` of the identity provider, if the console has several")
	flags.StringVar(&options.caFile, "ca-file", "", "also trust the certificate authority in this PEM `file`")
	command.MarkFlagsMutuallyExclusive("with-token", "no-browser")
	return command
}

func (a *app) login(ctx context.Context, args []string, options loginOptions) error {
	store, err := a.store()
	if err != nil {
		return err
	}
	config, err := store.Load(ctx)
	if err != nil {
		return err
	}
	address := cmp.Or(strings.Join(args, ""), a.getenv(urlVariable), config.Current)
	origin, err := api.ParseAddress(address)
	if err != nil {
		return err
	}
	earlier := config.Logins[origin]
	login := logins.Login{CAFile: earlier.CAFile}
	if given := cmp.Or(options.caFile, a.getenv(caFileVariable)); given != "" {
		if login.CAFile, err = filepath.Abs(given); err != nil {
			return err
		}
	}
	transport, err := api.NewTransport(login.CAFile)
	if err != nil {
		return err
	}
	client := &api.Client{Address: origin, Transport: transport, Stand: cmp.Or(options.stand, a.getenv(standVariable))}
	a.connection = &connection{Client: client}
	a.warnIfUnencrypted(origin)

	if login.Tokens, err = a.obtainTokens(ctx, client, earlier, options); err != nil {
		return err
	}
	client.Credentials = api.StaticToken(login.Token)
	me, err := a.chooseTenant(ctx, client, earlier.Tenant)
	if err != nil {
		return err
	}
	login.Stand, login.Tenant = client.Stand, client.Tenant
	err = store.Update(ctx, func(config *logins.Config) error {
		config.Current = origin
		config.Logins[origin] = login
		return nil
	})
	if err != nil {
		return err
	}
	if a.getenv(tokenVariable) != "" {
		a.term.Notef("warning: %s is set, and outranks this login", tokenVariable)
	}
	if len(me.Tenants) > 1 {
		a.term.Notef("You belong to several tenants; fission-mt tenants list shows them.")
	}
	return a.show(identity{Identity: me, Server: origin, Source: fromLogin}, "Signed in to %s as %s, in the tenant %s.", origin, me.Name, me.Namespace)
}

// obtainTokens sets the client's stand, if that takes a login page.
func (a *app) obtainTokens(ctx context.Context, client *api.Client, earlier logins.Login, options loginOptions) (api.Tokens, error) {
	// This also shows that the address is a console's, before anyone types a token.
	info, err := client.Info(ctx)
	if err != nil {
		return api.Tokens{}, err
	}
	var stands []string
	for _, login := range info.Logins {
		stands = append(stands, login.Stand)
	}
	switch {
	case options.withToken:
		return a.readToken(ctx)
	case len(stands) == 0, client.Stand != "" && !slices.Contains(stands, client.Stand):
		if !a.term.IsInteractive() {
			return api.Tokens{}, failure.New(failure.Invalid, "there is no login page to open; pipe a token or a key to fission-mt login --with-token")
		}
		return a.readToken(ctx)
	case client.Stand != "":
	case len(stands) == 1:
		client.Stand = stands[0]
	case slices.Contains(stands, earlier.Stand):
		client.Stand = earlier.Stand
	default:
		return api.Tokens{}, failure.New(failure.Invalid, "this console has several login pages; choose one with --stand: %s", strings.Join(stands, ", "))
	}
	return a.loginInBrowser(ctx, client, !options.noBrowser)
}

func (a *app) readToken(ctx context.Context) (tokens api.Tokens, err error) {
	if a.term.IsInteractive() {
		tokens.Token, err = a.term.ReadHidden(ctx, "Paste your token or key: ")
	} else {
		var piped []byte
		if piped, err = a.term.ReadAll(ctx, maxTokenBytes); err == nil {
			tokens.Token, err = text.Decode(piped)
		}
	}
	tokens.Token = strings.TrimSpace(tokens.Token)
	return tokens, cmp.Or(err, checkToken(tokens.Token))
}

func (a *app) loginInBrowser(ctx context.Context, client *api.Client, open bool) (api.Tokens, error) {
	flow, err := browserlogin.Begin(ctx, client)
	if err != nil {
		return api.Tokens{}, err
	}
	defer flow.Close()
	a.term.Notef("Sign in at this address:\n\n%s\n", flow.URL)
	a.term.Notef("If your browser is on another machine, it ends at a page that does not load. Paste that page's address here.")
	if open {
		browser.Stdout, browser.Stderr = nil, nil
		// Some openers return only when the browser does. If there is none, the user has the address.
		go func() { _ = browser.OpenURL(flow.URL) }()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go a.readPastedAddress(ctx, flow)
	return flow.Wait(ctx)
}

func (a *app) readPastedAddress(ctx context.Context, flow *browserlogin.Flow) {
	for {
		line, err := a.term.ReadLine(ctx)
		if flow.Paste(line) || err != nil {
			return
		}
		if strings.TrimSpace(line) != "" {
			a.term.Notef("That is not it. The address begins with http://127.0.0.1: and has a code and a state.")
		}
	}
}

// chooseTenant checks the token, and sets the client's tenant. That is the one which the user names, or had before, or
// else the first that exists. So someone who is only a member elsewhere deploys there, and gets no tenant of their own.
func (a *app) chooseTenant(ctx context.Context, client *api.Client, earlier string) (api.Identity, error) {
	client.Tenant = cmp.Or(a.tenant, a.getenv(tenantVariable))
	me, err := client.Me(ctx)
	if err != nil || client.Tenant != "" {
		return me, err
	}
	i := slices.IndexFunc(me.Tenants, func(m api.Membership) bool { return m.Namespace == earlier })
	if i < 0 {
		i = slices.IndexFunc(me.Tenants, func(m api.Membership) bool { return m.State != "none" })
	}
	if i < 0 || me.Tenants[i].Own {
		return me, nil
	}
	client.Tenant = me.Tenants[i].Namespace
	return client.Me(ctx)
}
