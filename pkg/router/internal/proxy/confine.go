package proxy

import (
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"regexp"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/internal/forwarding"
)

// Confinement says whom a function's responses must not reach through a browser.
type Confinement uint8

const (
	// Unconfined responses pass as they are.
	Unconfined Confinement = iota
	// ConfinedToPath is for an origin that tenants share. The tenant has the first segment of the path.
	ConfinedToPath
	// ConfinedToHost is for a tenant's own host, whose siblings are other tenants'.
	ConfinedToHost
)

// sandbox gives a page an origin of its own, in which it has no cookies, storage or service workers.
const sandbox = "sandbox allow-scripts allow-forms allow-popups allow-downloads"

// originWideHeaders change how a browser treats all paths of an origin.
var originWideHeaders = []string{
	"Accept-Ch", "Alt-Svc", "Clear-Site-Data", "Critical-Ch", "Expect-Ct", "Nel", "Origin-Agent-Cluster", "Public-Key-Pins",
	"Public-Key-Pins-Report-Only", "Report-To", "Service-Worker-Allowed", "Set-Login", "Strict-Transport-Security", "Use-As-Dictionary",
}

// escapingHeaders get round the rules for cookies. With the last, NGINX sends the cookies with another path's response.
var escapingHeaders = []string{"Set-Cookie2", "Secure-Session-Registration", "X-Accel-Redirect"}

// plainCookiePath is what all browsers take as it is written. They ignore a Path that is too long, and use a wider one.
var plainCookiePath = regexp.MustCompile(`^(/[\w~%:@+-][\w~%:@+.-]*)+/?$`)

const maxCookiePath = 1024

// apply confines the header of a response to the request.
func (c Confinement) apply(header http.Header, r *http.Request) {
	switch c {
	case Unconfined:
		return
	case ConfinedToPath:
		for _, name := range originWideHeaders {
			delete(header, name)
		}
		// A browser enforces each policy, so the function's own cannot lift this one.
		header.Add("Content-Security-Policy", sandbox)
		rewriteValues(header, "Set-Cookie", func(cookie string) string { return confineToPath(cookie, forwarding.SentPath(r.URL)) })
	case ConfinedToHost:
		rewriteValues(header, "Set-Cookie", func(cookie string) string { return confineToHost(cookie, r.Host) })
		rewriteValues(header, "Clear-Site-Data", withoutCookies)
	}
	for _, name := range escapingHeaders {
		delete(header, name)
	}
}

// applyToInformational confines the 1xx responses to out, which the reverse proxy passes on without asking its hooks.
func (c Confinement) applyToInformational(out, r *http.Request) *http.Request {
	if c == Unconfined {
		return out
	}
	// This trace is called before the reverse proxy's.
	return out.WithContext(httptrace.WithClientTrace(out.Context(), &httptrace.ClientTrace{
		Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
			c.apply(http.Header(header), r)
			return nil
		},
	}))
}

// rewriteValues rewrites each line of a header, and drops those that come out empty.
func rewriteValues(header http.Header, name string, rewrite func(string) string) {
	values := header[name]
	delete(header, name)
	for _, value := range values {
		if value = rewrite(value); value != "" {
			header[name] = append(header[name], value)
		}
	}
}

// confineToPath keeps a cookie within the first segment of the request's path, or drops it if no Path can say that.
func confineToPath(cookie, requestPath string) string {
	segment, _, _ := strings.Cut(strings.TrimPrefix(requestPath, "/"), "/")
	path := "/" + segment
	if !isPlainCookiePath(path) {
		return ""
	}
	cookie, _ = cutAttribute(cookie, "Domain")
	cookie, wanted := cutAttribute(cookie, "Path")
	if strings.HasPrefix(wanted, path+"/") && isPlainCookiePath(wanted) {
		path = wanted
	}
	return withAttribute(cookie, "Path="+path)
}

func isPlainCookiePath(path string) bool {
	return len(path) <= maxCookiePath && plainCookiePath.MatchString(path)
}

// confineToHost takes a cookie's Domain away, unless that is the request's host.
func confineToHost(cookie, host string) string {
	cookie, domain := cutAttribute(cookie, "Domain")
	if name, _, _ := strings.Cut(host, ":"); strings.EqualFold(strings.TrimPrefix(domain, "."), name) {
		return withAttribute(cookie, "Domain="+name)
	}
	return cookie
}

// cutAttribute removes all of a cookie's attributes of that name, and returns the value of the last, which is the one that
// counts. It splits as a browser does (RFC 6265, section 5.2): net/http's parser would refuse or rewrite some cookies.
func cutAttribute(cookie, name string) (rest, value string) {
	parts := strings.Split(cookie, ";")
	kept := parts[:1]
	for _, attribute := range parts[1:] {
		if key, given, _ := strings.Cut(attribute, "="); strings.EqualFold(strings.TrimSpace(key), name) {
			value = strings.TrimSpace(given)
		} else {
			kept = append(kept, attribute)
		}
	}
	return strings.Join(kept, ";"), value
}

// withAttribute puts the attribute first, where a browser that reads only so many still finds it.
func withAttribute(cookie, attribute string) string {
	pair, _, _ := strings.Cut(cookie, ";")
	return pair + "; " + attribute + cookie[len(pair):]
}

// withoutCookies keeps of a Clear-Site-Data what concerns one origin. "cookies" clears those of the whole registrable domain.
func withoutCookies(directives string) string {
	var kept []string
	for directive := range strings.SplitSeq(directives, ",") {
		switch directive = strings.TrimSpace(directive); directive {
		case `"*"`:
			kept = append(kept, `"cache"`, `"storage"`, `"executionContexts"`)
		case `"cache"`, `"storage"`, `"executionContexts"`, `"clientHints"`, `"prefetchCache"`, `"prerenderCache"`:
			kept = append(kept, directive)
		}
	}
	return strings.Join(kept, ", ")
}
