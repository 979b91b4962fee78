package invoke

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/fission/fission/pkg/auth/hmac"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

// ParseRouterURL returns the address of the router's internal listener, ready for a [Target.Path].
func ParseRouterURL(text string) (string, error) {
	origin := strings.TrimSuffix(text, "/")
	router, err := url.Parse(text)
	if err != nil || router.Scheme != "http" && router.Scheme != "https" || router.Host == "" || origin != router.Scheme+"://"+router.Host {
		return "", fmt.Errorf("the router's address (ROUTER_INTERNAL_URL or --routerUrl) must be like http://host:port, not %q", text)
	}
	return origin, nil
}

// Signer returns a transport that signs calls of the router's internal listener.
func Signer(master keys.Source, next http.RoundTripper) http.RoundTripper {
	return keys.Signer{
		Keys: keys.ForService(master, hmac.ServiceRouterInternal), Next: next,
		Relayed: func(response *http.Response) bool { return response.Header.Get(ComponentHeader) == "" },
	}
}
