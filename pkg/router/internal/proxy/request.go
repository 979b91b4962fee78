package proxy

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/fission/fission/pkg/utils/correlation"
	"go.opentelemetry.io/otel/propagation"
	"golang.org/x/net/http/httpguts"

	"github.com/fission-mt/fission-mt/pkg/internal/forwarding"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pattern"
)

const (
	// requestIDHeader is in canonical form, to be used as a key.
	requestIDHeader = "X-Fission-Request-Id"

	paramPrefix  = "X-Fission-Params-"
	prefixHeader = "X-Forwarded-Prefix"
)

func requestID(r *http.Request) string { return correlation.ID(r.Header.Get(requestIDHeader)) }

// validate refuses what must not or cannot be sent to a pod.
func (c *call) validate() *Failure {
	if leadsToSpecialize(c.Subpath) {
		return Refusal(http.StatusForbidden, "reserved_path", "a runtime's specialize endpoints cannot be called through the router")
	}
	// net/http checks the header, but not a host in the request's line.
	if !httpguts.ValidHostHeader(c.request.Host) {
		return Refusal(http.StatusBadRequest, "bad_request", "the host holds a character that no host may")
	}
	for _, param := range c.Params {
		if !httpguts.ValidHeaderFieldValue(param.Value) {
			return Refusal(http.StatusBadRequest, "bad_request", "the path parameter "+param.Name+" holds a control character")
		}
	}
	return nil
}

// rewrite gives the request the path and the headers that the function sees.
func (c *call) rewrite(in, out *http.Request) {
	path := forwarding.SentPath(in.URL)
	subpath := encodedSuffix(path, len(c.Subpath))
	query := escapeNonASCII(in.URL.RawQuery)
	*out.URL = url.URL{Scheme: "http", Path: "/" + c.Subpath, RawQuery: query, ForceQuery: in.URL.ForceQuery}
	if in.URL.RawPath != "" {
		out.URL.RawPath = "/" + subpath
	}
	prefix := takenOff(path, subpath)
	if c.CallerPath != "" {
		path = c.CallerPath
		prefix = takenOff(path, sentSubpath(path, c.Subpath))
	}
	maps.DeleteFunc(out.Trailer, isForbiddenTrailer)

	header := out.Header
	for name := range header {
		if isOurs(name) {
			delete(header, name)
		}
	}
	// The client has its 100 Continue from the router, once a pod reads the body.
	delete(header, "Expect")
	if httpguts.HeaderValuesContainsToken(header["Upgrade"], "h2c") {
		// The requests within such a connection would pass no check.
		delete(header, "Upgrade")
		delete(header, "Connection")
	}

	for name, values := range c.version.headers {
		header[name] = values
	}
	for _, param := range c.Params {
		header.Set(paramPrefix+param.Name, param.Value)
	}
	if len(c.Params) > 0 {
		header["X-Fission-Route-Params"] = []string{encodeParams(c.Params)}
	}
	if query != "" || in.URL.ForceQuery {
		path += "?" + query
	}
	// One array holds all the values, which saves allocations.
	values := []string{path, c.id, prefix}
	header["X-Fission-Full-Url"] = values[0:1:1]
	header[requestIDHeader] = values[1:2:2]
	if prefix != "" {
		header[prefixHeader] = values[2:3:3]
	}
	forwarding.SetHeaders(header, in)
	forwarding.KeepEmptyLength(header, in)
	if c.span != nil {
		c.proxy.options.Propagator.Inject(c.ctx, propagation.HeaderCarrier(header))
	}
}

// escapeNonASCII encodes the bytes that no URL may hold, but that curl sends as they were typed. Node.js would refuse the request.
func escapeNonASCII(query string) string {
	if !strings.ContainsFunc(query, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return query
	}
	var escaped []byte
	for _, b := range []byte(query) {
		if b < utf8.RuneSelf {
			escaped = append(escaped, b)
		} else {
			escaped = fmt.Appendf(escaped, "%%%X", b)
		}
	}
	return string(escaped)
}

// encodedSuffix returns the end of a validly encoded path that decodes to so many bytes.
func encodedSuffix(encoded string, length int) string {
	start := len(encoded)
	for ; length > 0 && start > 0; length-- {
		if start >= 3 && encoded[start-3] == '%' {
			start -= 3
		} else {
			start--
		}
	}
	return encoded[start:]
}

// sentSubpath returns the end of a relayed call's path that is the subpath, or nothing if the caller gave that otherwise.
func sentSubpath(callerPath, subpath string) string {
	if decoded, err := url.PathUnescape(callerPath); err != nil || !strings.HasSuffix(decoded, "/"+subpath) {
		return ""
	}
	return encodedSuffix(callerPath, len(subpath))
}

// takenOff returns what precedes the subpath and its slash, without a slash at its end. Both are as they were sent.
func takenOff(path, subpath string) string {
	prefix := path[:len(path)-len(subpath)]
	if end := len(prefix) - len("%2F"); subpath != "" && end > 0 && strings.EqualFold(prefix[end:], "%2F") {
		prefix = prefix[:end]
	}
	return strings.TrimRight(prefix, "/")
}

// encodeParams writes the parameters as a form, in the order of their template.
func encodeParams(params []pattern.Param) string {
	var room [128]byte
	form := room[:0]
	for _, param := range params {
		form = append(form, '&')
		// A name holds nothing that must be escaped.
		form = append(form, param.Name...)
		form = append(form, '=')
		form = append(form, url.QueryEscape(param.Value)...)
	}
	return string(form[1:])
}

// isOurs reports whether only the router may set the header. CGI-style runtimes read '_' as '-'.
func isOurs(name string) bool {
	if len(name) == len(prefixHeader) && strings.EqualFold(strings.ReplaceAll(name, "_", "-"), prefixHeader) {
		// An earlier proxy's cannot be told from a caller's, with which a cached page's links would lead to another tenant.
		return true
	}
	const prefix = "x-fission-"
	if len(name) <= len(prefix) || !strings.EqualFold(name[2:9], "fission") {
		return false
	}
	rest, ok := strings.CutPrefix(strings.ReplaceAll(strings.ToLower(name), "_", "-"), prefix)
	return ok && (strings.HasPrefix(rest, "function-") || strings.HasPrefix(rest, "params-") || strings.HasPrefix(rest, "auth-") ||
		rest == "full-url" || rest == "request-id" || rest == "route-params")
}

// isForbiddenTrailer covers what a runtime that merges trailers into the headers must not find there.
func isForbiddenTrailer(name string, _ []string) bool {
	return isOurs(name) || !httpguts.ValidTrailerHeader(name) || name == "Forwarded" || strings.HasPrefix(name, "X-Forwarded-")
}
