package listener

import (
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/cors"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pattern"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
)

// maxSignedBody is held in memory, since the signature covers it.
const maxSignedBody = 64 << 20

// Internal returns the handler for calls that are signed with one of the keys.
func (rt *Router) Internal(signers keys.Source) http.Handler {
	verified := keys.VerifyOr(signers, maxSignedBody, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var refusal *proxy.Failure
		if r.URL.Path == invoke.AwaitPath {
			refusal = rt.await(w, r)
		} else {
			refusal = rt.callDirectly(w, r, true)
		}
		if refusal != nil {
			refusal.Reply(w, r)
		}
	}), func(w http.ResponseWriter, r *http.Request, refusal keys.Refusal) {
		if refusal.Status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Fission-HMAC")
		}
		proxy.Refusal(refusal.Status, refusal.Reason, refusal.Message).Reply(w, r)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cors.IsPreflight(r) {
			proxy.CrossOriginRefusal().Reply(w, r)
			return
		}
		// The signature covers the body, so until that is read the caller may use up nothing of a tenant's rate.
		if invocation, found := rt.resolve(r.URL.Path); found {
			if refusal := invocation.Account.Exhausted(); refusal != nil {
				refusal.Reply(w, r)
				return
			}
		}
		verified.ServeHTTP(w, r)
	})
}

// callDirectly forwards to the function that the path names, or returns a refusal.
func (rt *Router) callDirectly(w http.ResponseWriter, r *http.Request, signed bool) *proxy.Failure {
	if refusal := rt.receive(r); refusal != nil {
		return refusal
	}
	invocation, found := rt.resolve(r.URL.Path)
	if !found {
		return noFunction()
	}
	invocation.CORS = &cors.Policy{}
	if signed {
		params, err := pattern.ParseParams(r.Header.Get(invoke.ParamsHeader))
		if err != nil {
			return proxy.Refusal(http.StatusBadRequest, "bad_request", invoke.ParamsHeader+" is not valid: "+err.Error())
		}
		invocation.Params = params
		invocation.Version = r.Header.Get(invoke.VersionHeader)
		kind, name, _ := strings.Cut(r.Header.Get(invoke.TriggerHeader), "/")
		if trigger := records.Trigger(kind); trigger.IsSigned() {
			invocation.Trigger = trigger
			invocation.TriggerName = name
		}
		invocation.HeldBody = keys.HeldBody(r)
		r = asRelayed(r, &invocation)
	}
	rt.Proxy.Forward(w, r, invocation)
	return nil
}

// asRelayed undoes what the way to the internal listener has done to a signed call.
func asRelayed(r *http.Request, invocation *proxy.Invocation) *http.Request {
	relayed := *r
	if host, path, ok := strings.Cut(r.Header.Get(invoke.CallerURLHeader), "/"); ok {
		relayed.Host = host
		invocation.CallerPath = "/" + path
	}
	// Signing hides from net/http that a body is empty, so it is sent in chunks, which some runtimes cannot read.
	if r.ContentLength < 0 && len(r.Trailer) == 0 {
		relayed.ContentLength = invocation.HeldBody
		relayed.TransferEncoding = nil
	}
	return &relayed
}

func (rt *Router) resolve(path string) (proxy.Invocation, bool) {
	if target, subpath, ok := invoke.Parse(path); ok {
		return rt.function(target, subpath[1:])
	}
	rest, ok := strings.CutPrefix(path, functionPrefix)
	if !ok {
		return proxy.Invocation{}, false
	}

	// Upstream's form leaves out the namespace "default". A first word that names a tenant means that tenant,
	// so that a function in "default" never gets the calls of a missing one.
	first, rest, _ := strings.Cut(rest, "/")
	name, subpath, _ := strings.Cut(rest, "/")
	if uid, isTenant := rt.Directory.Tenant(first); isTenant && name != "" {
		invocation, found := rt.function(invoke.Target{Namespace: first, NamespaceUID: uid, Function: name}, subpath)
		if found || first != metav1.NamespaceDefault {
			return invocation, found
		}
	}
	uid, _ := rt.Directory.Tenant(metav1.NamespaceDefault)
	return rt.function(invoke.Target{Namespace: metav1.NamespaceDefault, NamespaceUID: uid, Function: first}, rest)
}

func (rt *Router) function(target invoke.Target, subpath string) (proxy.Invocation, bool) {
	invocation, found := rt.Directory.Function(target.Namespace, target.NamespaceUID, target.Function)
	invocation.Subpath = subpath
	return invocation, found
}
