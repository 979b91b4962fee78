package listener

import (
	"encoding/json"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/fission/fission/pkg/info"

	"github.com/fission-mt/fission-mt/pkg/internal/cors"
	"github.com/fission-mt/fission-mt/pkg/internal/forwarding"
	"github.com/fission-mt/fission-mt/pkg/router/internal/directory"
	"github.com/fission-mt/fission-mt/pkg/router/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
	"github.com/fission-mt/fission-mt/pkg/router/internal/table"
)

// PublicOptions are the settings of the public listener.
type PublicOptions struct {
	// Login is nil if no token is needed.
	Login *Login
	// PortForwardInvoke allows calls by a function's name from 127.0.0.1 and ::1.
	PortForwardInvoke bool
}

type public struct {
	*Router
	PublicOptions
	pages map[string]*page
	home  *page
	// These count the requests that no route takes.
	notFound, notAllowed, refused *metrics.Requests
}

// page is a path that the router answers itself.
type page struct {
	method   string
	open     bool
	answer   func(http.ResponseWriter, *http.Request) (status int)
	requests *metrics.Requests
}

// Public returns the handler for triggers.
func (rt *Router) Public(options PublicOptions, m *metrics.Metrics) http.Handler {
	ok := func(http.ResponseWriter, *http.Request) int { return http.StatusOK }
	p := &public{
		Router: rt, PublicOptions: options,
		pages: map[string]*page{
			healthPath:  {method: http.MethodGet, open: true, answer: ok},
			readyPath:   {method: http.MethodGet, open: true, answer: rt.readiness},
			versionPath: {method: http.MethodGet, answer: version},
		},
		home:     &page{method: http.MethodGet, answer: ok, requests: m.Requests("/")},
		notFound: m.Requests("<not found>"), notAllowed: m.Requests("<method not allowed>"), refused: m.Requests("<refused>"),
	}
	if options.Login != nil {
		p.pages[options.Login.Path] = &page{method: http.MethodPost, open: true, answer: options.Login.issue}
	}
	for path, page := range p.pages {
		page.requests = m.Requests(path)
	}
	return p
}

func (p *public) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	onTenantHost := p.Directory.IsTenantHost(r.Host)
	var page *page
	var token, tokenHeader string
	if !onTenantHost {
		page = p.pages[r.URL.Path]
		token, tokenHeader = podToken(r)
	}
	var refusal *proxy.Failure
	if p.Login != nil && token == "" && (page == nil || !page.open) {
		refusal = p.Login.check(w, r)
	}
	switch {
	case refusal != nil:
	case token != "":
		refusal = p.callFromPod(w, r, token, tokenHeader)
	case page != nil:
		page.serve(w, r)
	case onTenantHost || !isDirect(r.URL.Path):
		refusal = p.route(w, r, onTenantHost)
	case !p.PortForwardInvoke || !strings.HasPrefix(r.URL.Path, functionPrefix) || !fromLocalhost(r):
		refusal = noRoute()
	default:
		refusal = p.callDirectly(w, r, false)
	}
	if refusal == nil {
		return
	}

	requests := p.refused
	switch refusal.Status {
	case http.StatusNotFound:
		requests = p.notFound
	case http.StatusMethodNotAllowed:
		requests = p.notAllowed
	}
	count(requests, r, func() int { return reply(refusal, w, r) })
}

func (p *public) route(w http.ResponseWriter, r *http.Request, onTenantHost bool) *proxy.Failure {
	if refusal := p.receive(r); refusal != nil {
		return refusal
	}
	match := p.match(r)
	switch {
	case match.Route != nil:
		invocation := match.Route.Target.Invocation(r.URL.Path, match.Rest, onTenantHost)
		invocation.Params = match.Params
		p.Proxy.Forward(w, r, invocation)
	case r.URL.Path == "/" && !onTenantHost:
		p.home.serve(w, r)
	case match.WrongMethod:
		if match.CrossOrigin != nil {
			match.CrossOrigin.Target.CORS().Decorate(w.Header(), r)
		}
		return wrongMethod(w, match.Allowed)
	default:
		return noRoute()
	}
	return nil
}

func (p *public) match(r *http.Request) (match table.Match[*directory.Target]) {
	sent := forwarding.SentPath(r.URL)
	// Triggers may share a path, so a preflight is for the one that would take the request itself.
	if cors.IsPreflight(r) {
		match = p.Directory.Lookup(r.Header.Get("Access-Control-Request-Method"), r.Host, r.URL.Path, sent)
	}
	if match.Route == nil || !match.Route.Preflights {
		match = p.Directory.Lookup(r.Method, r.Host, r.URL.Path, sent)
	}
	return match
}

func fromLocalhost(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	// Not all of 127/8: Istio's sidecar forwards everyone from 127.0.0.6.
	return err == nil && (peer.Addr().Unmap() == netip.AddrFrom4([4]byte{127, 0, 0, 1}) || peer.Addr() == netip.IPv6Loopback())
}

func (p *page) serve(w http.ResponseWriter, r *http.Request) {
	allowed := table.MethodSet(p.method)
	if p.method == http.MethodGet {
		allowed |= table.MethodSet(http.MethodHead)
	}
	count(p.requests, r, func() int {
		switch {
		case cors.IsPreflight(r):
			return reply(proxy.CrossOriginRefusal(), w, r)
		case allowed&table.MethodSet(r.Method) == 0:
			return reply(wrongMethod(w, allowed), w, r)
		default:
			proxy.Harden(w.Header())
			return p.answer(w, r)
		}
	})
}

func (rt *Router) readiness(w http.ResponseWriter, r *http.Request) int {
	if !rt.Ready() {
		return reply(starting(), w, r)
	}
	return http.StatusOK
}

func version(w http.ResponseWriter, _ *http.Request) int {
	return replyJSON(w, http.StatusOK, info.ApiInfo())
}

func count(requests *metrics.Requests, r *http.Request, answer func() (status int)) {
	began := time.Now()
	requests.Begin(r.Method)
	status := answer()
	requests.End(r.Method, status, time.Since(began))
}

func reply(refusal *proxy.Failure, w http.ResponseWriter, r *http.Request) int {
	refusal.Reply(w, r)
	return refusal.Status
}

func replyJSON(w http.ResponseWriter, status int, body any) int {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
	return status
}
