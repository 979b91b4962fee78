package identity

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	// rediscoveryDelay is how soon an OIDC issuer that failed is asked again.
	rediscoveryDelay = time.Second
	// keyLifetime is how long a key outlives its withdrawal.
	keyLifetime = 10 * time.Minute
)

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
	endpoint oauth2.Endpoint
	capabilities
	err   error
	until time.Time
}

// capabilities are fields of an issuer's discovery document.
type capabilities struct {
	Scopes      []string `json:"scopes_supported"`
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
}

func (o *openID) discovered() (*discovery, error) {
	found := o.last.Load()
	if found == nil || time.Now().After(found.until) {
		_, _, _ = o.flight.Do("", o.discover)
		found = o.last.Load()
	}
	if found.err != nil {
		return nil, problem.Unreachable("the issuer of the stand "+o.name, found.err)
	}
	return found, nil
}

func (o *openID) check(ctx context.Context, c unverified) error {
	found, err := o.discovered()
	if err != nil {
		return err
	}
	switch _, err := found.verifier.Verify(ctx, c.token); {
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
	provider, err := oidc.NewProvider(oidc.ClientContext(context.Background(), o.client), o.settings.Issuer)
	found := &discovery{err: err, until: time.Now().Add(rediscoveryDelay)}
	if err == nil {
		keys := oidc.ClientContext(context.Background(), &http.Client{Transport: &keyCache{client: o.client}})
		found.verifier = provider.VerifierContext(keys, &oidc.Config{ClientID: o.settings.Audience})
		found.endpoint = provider.Endpoint()
		// Both fields are optional, so one that cannot be read counts as left out.
		_ = provider.Claims(&found.capabilities)
		found.until = time.Now().Add(keyLifetime)
	}
	o.last.Store(found)
	return nil, nil
}
