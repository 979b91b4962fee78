package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/kube"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/logins"
)

// The variables that the client reads.
const (
	urlVariable    = "FISSION_MT_URL"
	tokenVariable  = "FISSION_MT_TOKEN" //nolint:gosec // It is only the name.
	tenantVariable = "FISSION_MT_TENANT"
	standVariable  = "FISSION_MT_STAND"
	caFileVariable = "FISSION_MT_CA_FILE"
	configVariable = "FISSION_MT_CONFIG"
	// installVariable is the stock command's too.
	installVariable = "FISSION_NAMESPACE"
)

var errNotSignedIn = failure.New(failure.Denied, "you are not signed in; run fission-mt login URL, or set %s and %s", urlVariable, tokenVariable)

// source is where a connection's credentials come from.
type source string

const (
	fromLogin       source = "login"
	fromEnvironment source = "environment"
	fromKubeconfig  source = "kubeconfig"
)

// connection is a client of the console, and how it was chosen.
type connection struct {
	*api.Client
	source source

	// These are for a Kubernetes identity. With byDefault, no flag has asked for one.
	cluster   *kube.Cluster
	session   *kube.Session
	byDefault bool
}

// server is the address that the user knows.
func (c *connection) server() string {
	if c.cluster != nil {
		return c.cluster.Server
	}
	return c.Address
}

func (a *app) store() (logins.Store, error) {
	if path := a.getenv(configVariable); path != "" {
		return logins.Store(path), nil
	}
	store, err := logins.DefaultStore()
	if err != nil {
		return "", failure.New(failure.Invalid, "there is no place for saved logins (%w); name a file in %s", err, configVariable)
	}
	return store, nil
}

// connect makes no request. The project file has no say in it, so that a cloned repository cannot steer a token.
func (a *app) connect(ctx context.Context) (_ *connection, err error) {
	a.connection, err = a.chooseConnection(ctx)
	if err != nil {
		return nil, err
	}
	a.connection.OnRetry = func(cause error) { a.term.Statusf("trying again: %v", cause) }
	return a.connection, nil
}

func (a *app) chooseConnection(ctx context.Context) (*connection, error) {
	address, token := a.getenv(urlVariable), strings.TrimSpace(a.getenv(tokenVariable))
	switch {
	case a.kubernetes != kube.Options{}:
		return a.connectByKubeconfig()
	case token != "" && address == "":
		return nil, failure.New(failure.Invalid, "%s is set, so set %s too, to the console that the token is for", tokenVariable, urlVariable)
	case token != "":
		return a.connectByEnvironment(address, token)
	}
	store, err := a.store()
	if err != nil {
		return nil, err
	}
	config, err := store.Load(ctx)
	if err != nil {
		return nil, err
	}
	if address = cmp.Or(address, config.Current); address != "" {
		return a.connectByLogin(store, config, address)
	}
	// Whoever names a tenant means a console, and not whatever cluster their kubeconfig leads to.
	if cmp.Or(a.tenant, a.getenv(tenantVariable)) != "" {
		return nil, errNotSignedIn
	}
	c, err := a.connectByKubeconfig()
	if errors.Is(err, kube.ErrNoKubeconfig) {
		return nil, errNotSignedIn
	} else if err != nil {
		return nil, err
	}
	c.byDefault = true
	return c, nil
}

func (a *app) connectByEnvironment(address, token string) (*connection, error) {
	origin, err := api.ParseAddress(address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", urlVariable, err)
	}
	if err := checkToken(token); err != nil {
		return nil, fmt.Errorf("%s: %w", tokenVariable, err)
	}
	client, err := a.newClient(origin, logins.Login{})
	if err != nil {
		return nil, err
	}
	a.warnIfUnencrypted(origin)
	client.Credentials = api.StaticToken(token)
	return &connection{Client: client, source: fromEnvironment}, nil
}

func (a *app) connectByLogin(store logins.Store, config logins.Config, address string) (*connection, error) {
	origin, err := api.ParseAddress(address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", urlVariable, err)
	}
	login, found := config.Logins[origin]
	if !found {
		return nil, failure.New(failure.Denied, "you are not signed in to %s; run fission-mt login %[1]s, or set %s", origin, tokenVariable)
	}
	client, err := a.newClient(origin, login)
	if err != nil {
		return nil, err
	}
	client.Credentials = logins.NewSession(store, origin, login.Tokens, client.Refresh)
	return &connection{Client: client, source: fromLogin}, nil
}

func (a *app) connectByKubeconfig() (*connection, error) {
	cluster, err := kube.Load(a.kubernetes)
	if err != nil {
		return nil, err
	}
	if a.tenant != "" {
		return nil, failure.New(failure.Invalid, "--tenant goes with a login or a token; a Kubernetes identity takes --namespace")
	}
	session := cluster.NewSession(cmp.Or(a.getenv(installVariable), "fission"))
	return &connection{Client: session.Console, source: fromKubeconfig, cluster: cluster, session: session}, nil
}

// newClient has no credentials yet. Flags and variables outrank what was saved.
func (a *app) newClient(origin string, saved logins.Login) (*api.Client, error) {
	transport, err := api.NewTransport(cmp.Or(a.getenv(caFileVariable), saved.CAFile))
	return &api.Client{
		Address: origin, Transport: transport,
		Tenant: cmp.Or(a.tenant, a.getenv(tenantVariable), saved.Tenant), Stand: cmp.Or(a.getenv(standVariable), saved.Stand),
	}, err
}

func (a *app) warnIfUnencrypted(origin string) {
	if api.IsUnencrypted(origin) {
		a.term.Notef("warning: %s is plain HTTP, so anyone on the way can read your token", origin)
	}
}

func checkToken(token string) error {
	if token == "" || strings.ContainsFunc(token, unicode.IsControl) {
		return failure.New(failure.Invalid, "a token is one line of text, and that is empty or has more")
	}
	return nil
}

// saveTenant makes later commands go to the tenant. Empty stands for the user's own.
func (a *app) saveTenant(ctx context.Context, c *connection, tenant string) error {
	store, err := a.store()
	if err != nil {
		return err
	}
	return store.Update(ctx, func(config *logins.Config) error {
		if login, found := config.Logins[c.Address]; found {
			login.Tenant = tenant
			config.Logins[c.Address] = login
		}
		return nil
	})
}
