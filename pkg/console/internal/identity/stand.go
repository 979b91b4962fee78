package identity

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	clockSkew      = 5 * time.Second
	requestTimeout = 5 * time.Second
	// mostConnections keeps a flood of made-up tokens from becoming one at the stand.
	mostConnections = 32

	// verdictLifetime is how long a token outlives its revocation at a validation endpoint.
	verdictLifetime = 30 * time.Second
	mostVerdicts    = 10_000
	// rediscovery is how soon an OIDC issuer that failed is asked again.
	rediscovery = time.Second
	// keyLifetime is how long a key outlives its withdrawal.
	keyLifetime = 10 * time.Minute
)

// Stand is a source of JWTs: an OIDC issuer and audience, or an issuer whose tokens an endpoint validates.
type Stand struct {
	Issuer        string `json:"issuer"`
	Audience      string `json:"audience"`
	ValidationURL string `json:"validationURL"`
	// CABundle, in PEM, replaces the system's roots.
	CABundle string `json:"caBundle"`
}

type stand struct {
	issuer string
	check  func(ctx context.Context, token string) error
}

func newStand(name string, s Stand) (stand, error) {
	switch {
	case !slices.Contains(StandNames(), name):
		return stand{}, fmt.Errorf("its name must be one of %s", strings.Join(StandNames(), ", "))
	case s.Issuer == "":
		return stand{}, errors.New("it needs an issuer, by which its tokens are known")
	case (s.Audience == "") == (s.ValidationURL == ""):
		return stand{}, errors.New("it needs either an audience, for OIDC, or a validationURL")
	}
	client, err := newClient(s.CABundle)
	if err != nil {
		return stand{}, err
	}
	if s.ValidationURL != "" {
		// A redirect to a login page would end in a 200.
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		e := &endpoint{name: name, url: s.ValidationURL, client: client, verdicts: cache.NewLRUExpireCache(mostVerdicts)}
		return stand{issuer: s.Issuer, check: e.check}, checkURL("validationURL", s.ValidationURL)
	}
	o := &openID{name: name, settings: s, client: client}
	return stand{issuer: s.Issuer, check: o.check}, checkURL("issuer", s.Issuer)
}

func checkURL(field, text string) error {
	if parsed, err := url.Parse(text); err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return fmt.Errorf("its %s must be an http or https URL, not %q", field, text)
	}
	return nil
}

func newClient(caBundle string) (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxConnsPerHost: mostConnections, IdleConnTimeout: time.Minute}
	if caBundle != "" {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(caBundle)) {
			return nil, errors.New("its caBundle holds no certificate in PEM")
		}
	}
	return &http.Client{Transport: transport, Timeout: requestTimeout}, nil
}

// openID finds its issuer's keys at the first token.
type openID struct {
	name     string
	settings Stand
	client   *http.Client

	flight singleflight.Group
	last   atomic.Pointer[discovery]
}

type discovery struct {
	verifier *oidc.IDTokenVerifier
	err      error
	until    time.Time
}

func (o *openID) check(ctx context.Context, token string) error {
	found := o.last.Load()
	if found == nil || time.Now().After(found.until) {
		_, _, _ = o.flight.Do("", o.discover)
		found = o.last.Load()
	}
	if found.err != nil {
		return problem.Unreachable("the issuer of the stand "+o.name, found.err)
	}
	switch _, err := found.verifier.Verify(ctx, token); {
	case err == nil:
		return nil
	case strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys"):
		// The library wraps no error that would tell this from a wrong signature.
		return problem.Unreachable("the issuer of the stand "+o.name, err)
	default:
		return refused("the stand %s does not accept the token: %.300s", o.name, strings.TrimPrefix(err.Error(), "oidc: "))
	}
}

func (o *openID) discover() (any, error) {
	// The provider keeps this context for fetching keys.
	provider, err := oidc.NewProvider(oidc.ClientContext(context.Background(), o.client), o.settings.Issuer)
	found := &discovery{err: err, until: time.Now().Add(rediscovery)}
	if err == nil {
		found.verifier, found.until = provider.Verifier(&oidc.Config{ClientID: o.settings.Audience}), time.Now().Add(keyLifetime)
	}
	o.last.Store(found)
	return nil, nil
}

// endpoint answers 200 to a valid bearer token.
type endpoint struct {
	name, url string
	client    *http.Client

	flight   singleflight.Group
	verdicts *cache.LRUExpireCache
}

func (e *endpoint) check(ctx context.Context, token string) error {
	digest := sha256.Sum256([]byte(token))
	if _, valid := e.verdicts.Get(digest); valid {
		return nil
	}
	_, err, _ := e.flight.Do(string(digest[:]), func() (any, error) {
		// Others may be waiting for the answer.
		err := e.ask(context.WithoutCancel(ctx), token)
		if err == nil {
			e.verdicts.Add(digest, nil, verdictLifetime)
		}
		return nil, err
	})
	return err
}

func (e *endpoint) ask(ctx context.Context, token string) error {
	what := "the validation endpoint of the stand " + e.name
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.url, nil)
	if err != nil {
		return problem.Unreachable(what, err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := e.client.Do(request)
	if err != nil {
		return problem.Unreachable(what, err)
	}
	_ = response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return nil
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
		return problem.Unreachable(what, fmt.Errorf("it answered %d", status))
	default:
		return refused("the stand %s does not accept the token; get a new one", e.name)
	}
}
