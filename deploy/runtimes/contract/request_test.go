package contract

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	binary        = "\x00\xff\xfe\r\n\x80é\n"
	multipartType = "Content-Type: multipart/form-data; boundary=B"
	multipartBody = "--B\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\né\r\n" +
		"--B\r\nContent-Disposition: form-data; name=\"f\"; filename=\"f.bin\"\r\n\r\n" + binary + "\r\n--B--\r\n"
)

func (p pod) gzip(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(text))
	require.NoError(p, err)
	require.NoError(p, writer.Close())
	return packed.String()
}

// lookup is the header as a handler for the stock image reads it.
func (p pod) lookup(name string, headers ...string) string {
	p.Helper()
	return p.echo(request{headers: append(headers, "X-Probe-Lookup: "+name)}).Lookup
}

var requestRows = []row{
	{"the body is exact for every type", func(p pod) {
		for _, r := range []request{
			{body: binary},
			{headers: []string{jsonType}},
			{headers: []string{jsonType}, body: "{ \"a\":  1.10 }\r\n"},
			{headers: []string{jsonType}, body: "\ufeff{\"a\": \"é\"}"},
			{headers: []string{jsonType, "Content-Encoding: gzip"}, body: p.gzip(`{"a": 1}`)},
			{headers: []string{"Content-Type: application/vnd.api+json"}, body: `[ 1e0 ]`},
			{headers: []string{formType}, body: "a=%c3%a9+b&a=%20&&c"},
			{headers: []string{multipartType}, body: multipartBody},
			{headers: []string{multipartType}, body: "no parts"},
			{headers: []string{"Content-Type: text/plain; charset=iso-8859-1"}, body: "caf\xe9\r\n"},
			{headers: []string{"Content-Type: text/plain; charset=unknown"}, body: binary},
			{headers: []string{"Content-Type: application/xml"}, body: "<a>é</a>\n"},
			{headers: []string{"Content-Type: application/octet-stream"}, body: binary},
		} {
			r.method = "POST"
			for _, r.chunked = range []bool{false, true} {
				assert.Equal(p, r.body, string(p.echo(r).Body), "%q, chunked: %v", r.headers, r.chunked)
			}
		}
	}},
	{"a large body is exact", func(p pod) {
		body := strings.Repeat(binary, 150_000)
		for _, chunked := range []bool{false, true} {
			seen := p.echo(request{method: "PUT", headers: []string{"Content-Type: application/x-tar"}, body: body, chunked: chunked})
			assertSameBytes(p.T, body, string(seen.Body))
		}
	}},
	{"a body past the limit is refused before it is sent", func(p pod) {
		p.send(request{method: "POST", headers: []string{jsonType, "Content-Length: 1073741824"}}).hasStatus(http.StatusRequestEntityTooLarge)
	}},
	{"a form is parsed, and its bytes stay", func(p pod) {
		for _, chunked := range []bool{false, true} {
			var seen struct {
				A    string
				Body []byte
			}
			const body = "b=1&a=caf%C3%A9+%26%2B"
			p.send(request{method: "POST", probe: "form", headers: []string{formType + "; charset=UTF-8"}, body: body, chunked: chunked}).decode(&seen)
			assert.Equal(p, "café &+", seen.A)
			assert.Equal(p, body, string(seen.Body))
		}
	}},
	{"any method arrives, with its body", func(p pod) {
		for _, method := range []string{"GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND", "PURGE"} {
			seen := p.echo(request{method: method, headers: []string{jsonType}, body: `{"a": 1}`})
			assert.Equal(p, method+` {"a": 1}`, seen.Method+" "+string(seen.Body))
		}
	}},
	{"the path and the query are as sent", func(p pod) {
		for _, target := range []string{
			"/a%2Fb/%2f", "//a//b/", "/a/../b/./c", "/a+b;c=d", "/caf%C3%A9/%ff", "/a|b/{c}", "/a.php/b",
			"/?a=1&a=2&b=+%20;c", "/?a=%zz&%&b=%ff", "/?q=|{\"", "/?-s", "/?a[]=1&a[b]=2",
		} {
			assert.Equal(p, target, p.echo(request{target: target}).Target)
		}
	}},
	{"route parameters are decoded, and have their exact names", func(p pod) {
		seen := p.echo(request{headers: []string{
			"X-Fission-Route-Params: userId=caf%C3%A9&rest=A%2FP+%2B%2541%0A",
			"X-Fission-Params-Userid: café", "X-Fission-Params-Rest: A/P +%41",
		}})
		assert.Equal(p, "café", seen.Params["userId"])
		assert.Equal(p, "A/P +%41\n", seen.Params["rest"])
		assert.Empty(p, p.echo(request{target: "/?userId=1"}).Params)
	}},
	{"the stock router's parameters are UTF-8", func(p pod) {
		assert.Equal(p, "café", p.lookup("X-Fission-Params-Id", "X-Fission-Params-Id: café"))
		seen := p.echo(request{headers: []string{"X-Fission-Params-User_id: café"}})
		assert.Equal(p, "café", seen.Params["user_id"])
	}},
	{"no header is dropped", func(p pod) {
		long := strings.Repeat("a", 40<<10)
		seen := p.echo(request{headers: []string{
			"Authorization: Bearer abc", "X-Empty:", "X-Twice: 1", "x-twice: 2", "Cookie: a=1", "Cookie: b=2", "X.Dotted: 1", "123: 4",
			"X-Long-1: " + long, "X-Long-2: " + long, "Forwarded: for=192.0.2.1", "X-Forwarded-For: 192.0.2.1", "If-None-Match: *",
		}})
		assert.Subset(p, seen.Headers, map[string]string{
			"authorization": "Bearer abc", "x-empty": "", "x-twice": "1, 2", "cookie": "a=1; b=2", "x.dotted": "1", "123": "4",
			"x-long-1": long, "x-long-2": long, "forwarded": "for=192.0.2.1", "x-forwarded-for": "192.0.2.1", "if-none-match": "*",
		})
	}},
	{"no header is invented", func(p pod) {
		seen := p.echo(request{headers: []string{"Accept: */*"}})
		delete(seen.Headers, "host") // Go has it in r.Host.
		assert.Equal(p, map[string]string{"accept": "*/*"}, seen.Headers)
	}},
	{"a name with an underscore arrives, and passes for no other", func(p pod) {
		assert.Equal(p, "key", p.lookup("api_key", "api_key: key"))
		assert.Empty(p, p.lookup("X-Forwarded-For", "X_Forwarded_For: other"))
		assert.Empty(p, p.lookup("X-Forwarded-For", "X.Forwarded.For: other"))
		assert.Empty(p, p.lookup("X-Fission-Params-Id", "X_Fission_Params_Id: other"))
		assert.Empty(p, p.echo(request{headers: []string{"X_Fission_Route_Params: userId=1", "X_Fission_Params_Rest: 1"}}).Params)
		for _, headers := range [][]string{{"X-Name: right", "X_Name: other"}, {"X_Name: other", "X-Name: right"}} {
			assert.Equal(p, "right", p.lookup("X-Name", headers...))
			assert.Subset(p, p.echo(request{headers: headers}).Headers, map[string]string{"x-name": "right", "x_name": "other"})
		}
		seen := p.echo(request{method: "POST", headers: []string{"Content_Length: 1", "Content_Type: application/json"}, body: "whole"})
		assert.Equal(p, "whole", string(seen.Body))
	}},
	{"the header Proxy arrives, and is no setting", func(p pod) {
		seen := p.echo(request{headers: []string{"Proxy: http://proxy.example"}})
		assert.Equal(p, "http://proxy.example", seen.Headers["proxy"])
		assert.Empty(p, seen.Proxy)
	}},
	{"links name what the caller used, and the path is the subpath", func(p pod) {
		for _, c := range []struct{ host, proto, want string }{
			{"fn.example", "https", "https://fn.example"},
			{"fn.example:8443", "https, http", "https://fn.example:8443"},
			{"fn.example", "http, https", "http://fn.example"},
			{"my_fn.example:8080", "http", "http://my_fn.example:8080"},
			{"[2001:db8::1]:8080", "http", "http://[2001:db8::1]:8080"},
		} {
			seen := p.echo(request{target: "/sub?a=1", host: c.host, headers: []string{
				"X-Forwarded-Proto: " + c.proto, "X-Forwarded-Host: other.example", "X-Forwarded-Prefix: /api", "X-Fission-Full-Url: /api/sub?a=1",
			}})
			assert.Equal(p, c.want, seen.Scheme+"://"+seen.Host)
			assert.Equal(p, "/sub", seen.Path)
		}
		assert.Equal(p, "http", p.echo(request{}).Scheme, "the stock router names no scheme")
	}},
	{"a link has the caller's whole URL, whatever the route took off", func(p pod) {
		for _, c := range []struct{ route, called, prefix, target string }{
			{"exact", "/hello?a=%2F&b", "/hello", "/?a=%2F&b"},
			{"exact, with a slash", "/hello/", "/hello", "/"},
			{"prefix", "/shop/caf%C3%A9/cart/a%2Fb?x=1", "/shop/caf%C3%A9", "/cart/a%2Fb?x=1"},
			{"prefix, kept", "/shop/cart?x=1", "", "/shop/cart?x=1"},
		} {
			headers := []string{"X-Forwarded-Proto: https", "X-Fission-Full-Url: " + c.called}
			if c.prefix != "" {
				headers = append(headers, "X-Forwarded-Prefix: "+c.prefix)
			}
			seen := p.echo(request{target: c.target, host: "fn.example:8443", headers: headers})
			assert.Equal(p, "https://fn.example:8443"+c.called, seen.Link, c.route)
			assert.Equal(p, c.target, seen.Target, c.route)
		}
	}},
}
