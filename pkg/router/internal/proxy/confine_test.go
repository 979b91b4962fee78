package proxy

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnASharedHostACookieStaysInItsTenantsPath(t *testing.T) {
	for sent, want := range map[string]string{
		"a=b": "a=b; Path=/shop",
		"a=b; Path=/; Domain=fn.test; Secure; SameSite=Lax": "a=b; Path=/shop; Secure; SameSite=Lax",
		"a=b;pAtH\t= /shop/cart ;DOMAIN =fn.test":           "a=b; Path=/shop/cart",
		"a=b; Path=/shop/cart; Path=/bank":                  "a=b; Path=/shop",
		"a=b; Path=/shopping":                               "a=b; Path=/shop",
		"a=b; Path=/shop/../bank":                           "a=b; Path=/shop",
		"a=b; Path=/shop/" + strings.Repeat("x", 1024):      "a=b; Path=/shop",
		`path={"é": 1}; Partitioned`:                        `path={"é": 1}; Path=/shop; Partitioned`,
	} {
		assert.Equal(t, want, confineToPath(sent, "/shop/a/b"), sent)
	}
	for _, path := range []string{"/", "//shop", "/shop;Path=/"} {
		assert.Empty(t, confineToPath("a=b", path), path)
	}
}

func TestOnItsOwnHostATenantDoesNotReachItsSiblings(t *testing.T) {
	header := http.Header{
		"Set-Cookie":      {"a=1; Domain=fn.test; Path=/", "b=2; Secure; domain=.SHOP.fn.test", "c=3; Domain=shop.fn.test; Domain=test", "__Host-d=4; Path=/"},
		"Clear-Site-Data": {`"cookies"`, `"cookies", "storage"`, `"*"`},
		"Alt-Svc":         {"clear"},
	}
	ConfinedToHost.apply(header, &http.Request{Host: "shop.fn.test:8443"})
	assert.Equal(t, http.Header{
		"Set-Cookie":      {"a=1; Path=/", "b=2; Domain=shop.fn.test; Secure", "c=3", "__Host-d=4; Path=/"},
		"Clear-Site-Data": {`"storage"`, `"cache", "storage", "executionContexts"`},
		"Alt-Svc":         {"clear"},
	}, header)
}

func TestEarlyHintsAreConfinedLikeTheResponse(t *testing.T) {
	s := newFixture(t)
	s.invocation.Confinement = ConfinedToPath
	s.start().warm(func(w http.ResponseWriter, _ *http.Request) {
		for _, name := range append([]string{"X-Accel-Redirect"}, originWideHeaders...) {
			w.Header().Set(strings.ToUpper(name), "escaped")
		}
		w.Header().Set("Set-Cookie", "a=b; Path=/")
		w.Header().Set("Content-Security-Policy", "img-src 'none'")
		w.WriteHeader(http.StatusEarlyHints)
		w.WriteHeader(http.StatusOK)
	})
	both, err := io.ReadAll(s.raw("GET /shop/a HTTP/1.1", "Host: fn.test", "Connection: close", "", ""))
	require.NoError(t, err)
	assert.NotContains(t, string(both), "escaped")
	for _, line := range []string{"Set-Cookie: a=b; Path=/shop", "Content-Security-Policy: img-src 'none'", "Content-Security-Policy: " + sandbox} {
		assert.Equal(t, 2, strings.Count(string(both), line+"\r\n"), "%s in\n%s", line, both)
	}
}
