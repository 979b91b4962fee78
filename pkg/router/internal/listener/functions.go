package listener

import (
	"errors"
	"net/http"
	"strings"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/cors"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podauth"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
)

// podToken returns the token with which one function calls another, and the header that holds it. Both are empty for
// any other request.
func podToken(r *http.Request) (token, header string) {
	if !strings.HasPrefix(r.URL.Path, functionPrefix) {
		return "", ""
	}
	if token = r.Header.Get("X-Auth-Token"); strings.HasPrefix(token, agentapi.CallTokenPrefix) {
		return token, "X-Auth-Token"
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); strings.EqualFold(scheme, "Bearer") && strings.HasPrefix(token, agentapi.CallTokenPrefix) {
		return token, "Authorization"
	}
	return "", ""
}

// callFromPod forwards to /fission-function/<namespace>/<name>, or returns a refusal. The function that is called does
// not see the token.
func (rt *Router) callFromPod(w http.ResponseWriter, r *http.Request, token, header string) *proxy.Failure {
	if refusal := rt.receive(r); refusal != nil {
		return refusal
	}
	namespace, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, functionPrefix), "/")
	name, subpath, _ := strings.Cut(rest, "/")
	tenant, err := rt.Pods.Check(r.Context(), namespace, token)
	if errors.Is(err, podauth.ErrInvalid) {
		return unauthorized(w, err.Error())
	} else if err != nil {
		return proxy.Refusal(http.StatusServiceUnavailable, "not_ready", "the router cannot tell yet whether the token's pod is running; try again")
	}
	invocation, found := rt.function(invoke.Target{Namespace: namespace, NamespaceUID: tenant, Function: name}, subpath)
	if !found {
		return noFunction()
	}
	invocation.CORS = &cors.Policy{}
	r.Header.Del(header)
	rt.Proxy.Forward(w, r, invocation)
	return nil
}
