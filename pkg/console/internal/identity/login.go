package identity

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/fairqueue"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
)

// maxExchanges is how many of a stand's connections may be redeeming codes. The rest stay free for its keys.
const maxExchanges = maxConnections / 4

// Login signs people in at a stand's own login page, by the authorization code flow with PKCE.
//
// The client, which is the web page or the command line, keeps the state, the verifier and the tokens. It sends its two
// requests to the issuer through the console, which keeps nothing. So the issuer needs no CORS, the page talks to no
// other origin, and an issuer that insists on a client secret, as Google does, gets one that no user sees.
type Login struct {
	issuer *openID
	// exchanges is passed by callers who have proved nothing yet.
	exchanges *fairqueue.Queue
}

func newLogin(issuer *openID) *Login {
	return &Login{issuer: issuer, exchanges: fairqueue.New(fairqueue.Limits{Slots: maxExchanges, Waiting: 512, WaitingPerKey: 64})}
}

// Stand is the name of its stand.
func (l *Login) Stand() string { return l.issuer.name }

// Issuer is that stand's.
func (l *Login) Issuer() string { return l.issuer.settings.Issuer }

// Authorization is what a client brings to the login page.
type Authorization struct {
	RedirectURI, State, Challenge string
	// Fresh asks for the password even if the issuer still knows the browser.
	Fresh bool
}

// URL is that of the login page.
func (l *Login) URL(a Authorization) (string, error) {
	config, err := l.config(a.RedirectURI)
	if err != nil {
		return "", err
	}
	parameters := maputil.Merge(l.issuer.settings.LoginParameters, map[string]string{"code_challenge": a.Challenge, "code_challenge_method": "S256"})
	prompts := sets.New(strings.Fields(parameters["prompt"])...)
	switch {
	case l.Issuer() == googleIssuer:
		// It gives a refresh token only for these, and knows no prompt=login.
		parameters["access_type"] = "offline"
		prompts.Insert("select_account", "consent")
	case a.Fresh:
		prompts.Insert("login")
	}
	if prompts.Len() > 0 {
		parameters["prompt"] = strings.Join(sets.List(prompts), " ")
	}
	var options []oauth2.AuthCodeOption
	for name, value := range parameters {
		options = append(options, oauth2.SetAuthURLParam(name, value))
	}
	return config.AuthCodeURL(a.State, options...), nil
}

func (l *Login) config(redirectURI string) (*oauth2.Config, error) {
	found, err := l.issuer.discovered()
	if err != nil {
		return nil, err
	}
	settings := l.issuer.settings
	config := &oauth2.Config{ClientID: settings.ClientID, ClientSecret: settings.ClientSecret, Endpoint: found.endpoint, RedirectURL: redirectURI}
	// Left to itself, the library would try both ways, and a code is good for one attempt.
	config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	if methods := found.AuthMethods; settings.ClientSecret != "" && (len(methods) == 0 || slices.Contains(methods, "client_secret_basic")) {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	}
	if config.Scopes = strings.Fields(settings.Scopes); len(config.Scopes) == 0 {
		// An issuer may refuse a scope that it does not know.
		optional := slices.DeleteFunc([]string{"email", "profile", "offline_access"}, func(scope string) bool { return !slices.Contains(found.Scopes, scope) })
		config.Scopes = append([]string{"openid"}, optional...)
	}
	return config, nil
}

// Grant is what a client trades for tokens: a code with its verifier and redirect URI, or else a refresh token.
type Grant struct {
	Code, Verifier, RedirectURI string
	RefreshToken                string
}

// Tokens are what it gets.
type Tokens struct {
	// Token is a JWT that the stand accepts.
	Token     string
	ExpiresAt time.Time
	// RefreshToken is empty if the issuer gives none.
	RefreshToken string
}

// Redeem asks the issuer. The caller decides only who waits.
func (l *Login) Redeem(ctx context.Context, caller fairqueue.Key, grant Grant) (Tokens, error) {
	config, err := l.config(grant.RedirectURI)
	if err != nil {
		return Tokens{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	if err := l.exchanges.Acquire(waiting, caller); err != nil {
		return Tokens{}, problem.New(http.StatusTooManyRequests, "too many sign-ins are waiting for the stand %s; try again", l.Stand())
	}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, l.issuer.client)
	var issued *oauth2.Token
	if grant.RefreshToken != "" {
		issued, err = config.TokenSource(ctx, &oauth2.Token{RefreshToken: grant.RefreshToken}).Token()
	} else {
		issued, err = config.Exchange(ctx, grant.Code, oauth2.VerifierOption(grant.Verifier))
	}
	if err != nil {
		time.AfterFunc(failureDelay, l.exchanges.Release)
		return Tokens{}, l.explain(err)
	}
	l.exchanges.Release()
	return l.choose(issued)
}

func (l *Login) explain(err error) error {
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// After any other answer a refresh token may still be good, and its client must not drop it.
		if status := answer.Response.StatusCode; answer.ErrorCode != "" && status < http.StatusInternalServerError && status != http.StatusTooManyRequests {
			return refused("the issuer of the stand %s refuses the sign-in (%.60s: %.200s); sign in again", l.Stand(), answer.ErrorCode, answer.ErrorDescription)
		}
		// The library's error quotes the body, which may hold a token and would be logged.
		err = fmt.Errorf("it answered %d", answer.Response.StatusCode)
	}
	return problem.Unreachable("the issuer of the stand "+l.Stand(), err)
}

// choose takes the ID token, whose audience is the client. A stand with another audience accepts the access token instead.
//
// It leaves the signature to the token's first use. A failure to fetch the keys here would lose the new refresh token,
// after the issuer has taken back the old one.
func (l *Login) choose(issued *oauth2.Token) (Tokens, error) {
	idToken, _ := issued.Extra("id_token").(string)
	audience := l.issuer.settings.Audience
	for _, token := range []string{idToken, issued.AccessToken} {
		var registered jwt.RegisteredClaims
		_, _, err := jwt.NewParser().ParseUnverified(token, &registered)
		if err == nil && registered.ExpiresAt != nil && slices.Contains(registered.Audience, audience) {
			return Tokens{Token: token, ExpiresAt: registered.ExpiresAt.UTC(), RefreshToken: issued.RefreshToken}, nil
		}
	}
	return Tokens{}, refused("the issuer of the stand %s has given no JWT for the audience %q; sign in again, or ask the operator", l.Stand(), audience)
}
