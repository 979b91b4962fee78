package identity

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	clockSkew      = 5 * time.Second
	requestTimeout = 5 * time.Second
	// maxConnections is for each stand, from each replica.
	maxConnections = 32
)

// Stand is a source of JWTs: an OIDC issuer and audience, or an issuer whose tokens an endpoint validates.
type Stand struct {
	Issuer        string `json:"issuer"`
	Audience      string `json:"audience"`
	ValidationURL string `json:"validationURL"`
	// CABundle, in PEM, replaces the system's roots.
	CABundle string `json:"caBundle"`
	// SubjectClaim takes the place of sub, which some issuers make differ between their clients.
	SubjectClaim string `json:"subjectClaim"`

	// ClientID, if set, is the console's at the issuer, and gives the stand a [Login].
	ClientID     string `json:"clientID"`
	ClientSecret string `json:"-"`
	// Scopes are separated by spaces. LoginParameters are added to the address of the login page.
	Scopes          string            `json:"scopes"`
	LoginParameters map[string]string `json:"loginParameters"`
}

type stand struct {
	Stand
	check func(context.Context, unverified) error
	// login is nil if it has none.
	login *Login
}

// unverified is a JWT that its stand has yet to accept.
type unverified struct {
	token string
	// namespace is that of the subject which the token names, and hasTenant says whether it exists.
	namespace string
	hasTenant bool
	// peer and address are those of the [Attempt].
	peer, address string
}

func newStand(name string, s Stand) (stand, error) {
	switch {
	case !slices.Contains(StandNames(), name):
		return stand{}, fmt.Errorf("its name must be one of %s", strings.Join(StandNames(), ", "))
	case s.Issuer == "":
		return stand{}, errors.New("it needs an issuer, by which its tokens are known")
	case (s.Audience == "") == (s.ValidationURL == ""):
		return stand{}, errors.New("it needs either an audience, for OIDC, or a validationURL")
	case s.ClientID != "" && s.Audience == "":
		return stand{}, errors.New("a clientID is for OIDC, and needs an audience")
	}
	s.Issuer = canonicalIssuer(s.Issuer)
	client, err := newClient(s.CABundle)
	if err != nil {
		return stand{}, err
	}
	if s.ValidationURL != "" {
		// A redirect to a login page would end in a 200.
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		e := newEndpoint(name, s.ValidationURL, client)
		return stand{Stand: s, check: e.check}, checkURL("validationURL", s.ValidationURL)
	}
	o := &openID{name: name, settings: s, client: client}
	made := stand{Stand: s, check: o.check}
	if s.ClientID != "" {
		made.login = newLogin(o)
	}
	return made, checkURL("issuer", s.Issuer)
}

func checkURL(field, text string) error {
	if parsed, err := url.Parse(text); err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return fmt.Errorf("its %s must be an http or https URL, not %q", field, text)
	}
	return nil
}

func newClient(caBundle string) (*http.Client, error) {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxConnsPerHost: maxConnections, MaxIdleConnsPerHost: maxConnections, IdleConnTimeout: time.Minute,
	}
	if caBundle != "" {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(caBundle)) {
			return nil, errors.New("its caBundle holds no certificate in PEM")
		}
	}
	return &http.Client{Transport: transport, Timeout: requestTimeout}, nil
}
