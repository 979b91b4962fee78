package forwarding

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestForwardedFollowsItsRFC(t *testing.T) {
	const own = "for=10.0.0.1;host=shop.test;proto="
	for name, row := range map[string]struct {
		host, peer        string
		earlier           http.Header
		forwarded, scheme string
	}{
		"the first hop":           {forwarded: own + "http"},
		"a port":                  {host: "shop.test:8080", forwarded: `for=10.0.0.1;host="shop.test:8080";proto=http`},
		"IPv6":                    {host: "[::1]", peer: "[fe80::1%eth0]:1", forwarded: `for="[fe80::1]";host="[::1]";proto=http`},
		"a host that adds a pair": {host: "a;proto=ftp", forwarded: `for=10.0.0.1;host="a;proto=ftp";proto=http`},
		"a host that is none":     {host: `a"b`, forwarded: "for=10.0.0.1;proto=http"},
		"earlier elements": {
			earlier:   http.Header{"Forwarded": {`for=1.1.1.1;Proto="https"`, `for="\"";proto=http`}, "X-Forwarded-For": {"1.1.1.1"}},
			forwarded: `for=1.1.1.1;Proto="https", for="\"";proto=http, ` + own + "https", scheme: "https",
		},
		"an open quotation": {earlier: http.Header{"Forwarded": {`for="a\"`}}, forwarded: own + "http"},
		"proxies that know only X-Forwarded-*": {
			earlier:   http.Header{"X-Forwarded-For": {"2001:db8::1, 1.1.1.1:80", `a"b`}, "X-Forwarded-Proto": {"https, http"}},
			forwarded: `for="[2001:db8::1]";host=shop.test;proto=https, for=1.1.1.1;proto=https, for=unknown;proto=https, ` + own + "https", scheme: "https",
		},
		"a long chain": {
			earlier:   http.Header{"X-Forwarded-For": {strings.Repeat(",", 1000) + "1.1.1.1"}},
			forwarded: "for=unknown;host=shop.test;proto=http, " + strings.Repeat("for=unknown;proto=http, ", maxConverted-2) + "for=1.1.1.1;proto=http, " + own + "http",
		},
		"a secure WebSocket":  {earlier: http.Header{"X-Forwarded-Proto": {"WSS"}}, forwarded: own + "https", scheme: "https"},
		"no scheme of HTTP's": {earlier: http.Header{"X-Forwarded-Proto": {"javascript"}}, forwarded: own + "http"},
	} {
		header := http.Header{}
		SetHeaders(header, &http.Request{Host: cmp.Or(row.host, "shop.test"), RemoteAddr: cmp.Or(row.peer, "10.0.0.1:1"), Header: row.earlier})
		assert.Equal(t, []string{row.forwarded}, header["Forwarded"], name)
		assert.Equal(t, []string{cmp.Or(row.scheme, "http")}, header["X-Forwarded-Proto"], name)
	}
}
