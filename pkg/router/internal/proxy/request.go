package proxy

import (
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/fission/fission/pkg/utils/correlation"
	"go.opentelemetry.io/otel/propagation"
	"golang.org/x/net/http/httpguts"
)

const (
	// requestIDHeader is in canonical form, to be used as a key.
	requestIDHeader = "X-Fission-Request-Id"

	paramPrefix = "X-Fission-Params-"
)

func requestID(r *http.Request) string { return correlation.ID(r.Header.Get(requestIDHeader)) }

// validate refuses what must not or cannot be sent to a pod.
func (i *Invocation) validate() *Failure {
	if leadsToSpecialize(i.Subpath) {
		return Refusal(http.StatusForbidden, "reserved_path", "a runtime's specialize endpoints cannot be called through the router")
	}
	for _, param := range i.Params {
		if !httpguts.ValidHeaderFieldValue(param.Value) {
			return Refusal(http.StatusBadRequest, "bad_request", "the path parameter "+param.Name+" holds a control character")
		}
	}
	return nil
}

// leadsToSpecialize reports whether a runtime might take the path for its endpoint that loads code. Runtimes are not
// ours, so it reads the path as the most forgiving server would: /%53pecialize, /a/../specialize;x and
// //host/specialize all count.
func leadsToSpecialize(subpath string) bool {
	if len(subpath) < len("specialize") {
		return false
	}
	for range 2 {
		if decoded, err := url.PathUnescape(subpath); err == nil {
			subpath = decoded
		}
	}
	subpath = strings.ToLower(subpath)
	if !strings.Contains(subpath, "specialize") {
		return false
	}
	if end := strings.IndexAny(subpath, "?#\x00"); end >= 0 {
		subpath = subpath[:end]
	}
	segments := strings.Split(strings.ReplaceAll(subpath, `\`, "/"), "/")
	for i, segment := range segments {
		segment, _, _ = strings.Cut(segment, ";")
		segments[i] = strings.TrimSpace(segment)
	}
	isSpecialize := func(segments []string) bool {
		clean := path.Clean("/" + strings.Join(segments, "/"))
		return clean == "/specialize" || clean == "/v2/specialize"
	}
	// After two slashes, a URL parser takes the first word for a host.
	host := slices.IndexFunc(segments, func(segment string) bool { return segment != "" })
	return isSpecialize(segments) || host > 0 && isSpecialize(segments[host+1:])
}

// rewrite gives the request the path and the headers that the function sees.
func (c *call) rewrite(in, out *http.Request) {
	out.Host = ""
	*out.URL = url.URL{Scheme: "http", Path: "/" + c.Subpath, RawQuery: in.URL.RawQuery, ForceQuery: in.URL.ForceQuery}
	if in.URL.RawPath != "" {
		out.URL.RawPath = "/" + encodedSuffix(in.URL.EscapedPath(), len(c.Subpath))
	}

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
	header["X-Fission-Full-Url"] = []string{in.URL.RequestURI()}
	header[requestIDHeader] = []string{c.id}
	setForwarded(header, in)
	if c.span != nil {
		c.proxy.options.Propagator.Inject(c.ctx, propagation.HeaderCarrier(header))
	}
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

// isOurs reports whether only the router may set the header. CGI-style runtimes read '_' as '-'.
func isOurs(name string) bool {
	const prefix = "x-fission-"
	if len(name) <= len(prefix) || !strings.EqualFold(name[2:9], "fission") {
		return false
	}
	rest, ok := strings.CutPrefix(strings.ReplaceAll(strings.ToLower(name), "_", "-"), prefix)
	return ok && (strings.HasPrefix(rest, "function-") || strings.HasPrefix(rest, "params-") || strings.HasPrefix(rest, "auth-") ||
		rest == "full-url" || rest == "request-id")
}

// setForwarded adds to what an earlier proxy said, which ReverseProxy has taken out.
func setForwarded(header http.Header, in *http.Request) {
	for _, name := range [...]string{"Forwarded", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values := in.Header[name]; values != nil {
			header[name] = values
		}
	}
	if header["Forwarded"] == nil && header["X-Forwarded-Host"] == nil {
		host := in.Host
		if strings.HasPrefix(host, "[") {
			host = `"` + host + `"`
		}
		header["Forwarded"] = []string{"host=" + host + ";"}
		header["X-Forwarded-Host"] = []string{in.Host}
	}
	if client, _, err := net.SplitHostPort(in.RemoteAddr); err == nil {
		if earlier := in.Header["X-Forwarded-For"]; len(earlier) > 0 {
			client = strings.Join(earlier, ", ") + ", " + client
		}
		header["X-Forwarded-For"] = []string{client}
	}
}
