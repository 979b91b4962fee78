package api

import (
	"net/http"
	"slices"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/kubeauth"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
)

// Login serves the routes by which a client gets a token: from an issuer's login page, or for a Kubernetes identity.
type Login struct {
	Logins   []*identity.Login
	Sessions *kubeauth.Sessions
}

// Register adds its routes.
func (h Login) Register(s *server.Server) {
	add := func(id, path, summary string, handler server.Handler) {
		s.Add(server.Operation{ID: id, Method: http.MethodPost, Path: path, Summary: summary, Needs: server.Nothing}, handler)
	}
	add("beginLogin", "/auth/login", "The address of a stand's login page, for the code flow with PKCE", server.JSON(h.begin))
	add("redeemLogin", "/auth/token", "Trade the code from that page, or a refresh token, for a token", server.JSON(h.redeem))
	add("signInWithKubernetes", "/auth/kubernetes", "Trade the proof of a Kubernetes identity for a token. Only the Service console-kubernetes has this route", server.JSON(h.kubernetes))
}

// find takes the only login if no stand is named.
func (h Login) find(r *server.Request, stand string) (*identity.Login, error) {
	if r.ViaKubernetes() {
		return nil, problem.New(http.StatusNotFound, "this port is for Kubernetes identities; sign in at the console's own address")
	}
	i := slices.IndexFunc(h.Logins, func(l *identity.Login) bool { return l.Stand() == stand || stand == "" && len(h.Logins) == 1 })
	if i < 0 {
		return nil, problem.Invalid("env: name a stand of the logins in GET /info; if there is none, send a token or a key instead")
	}
	return h.Logins[i], nil
}

type loginRequest struct {
	Env         string `json:"env,omitempty" enum:"prod,dev,test" doc:"Needed if several stands have a login"`
	RedirectURI string `json:"redirect_uri" maxLength:"2048" example:"https://console.example.com/console/callback"`
	State       string `json:"state" maxLength:"256" doc:"Comes back with the code. If it begins with cli.<port>., the callback leads on to http://127.0.0.1:<port>/callback"`
	Challenge   string `json:"code_challenge" pattern:"^[-\\w]{43}$" patternDescription:"the SHA-256 of the verifier, in Base64 for URLs"`
	Fresh       bool   `json:"fresh,omitempty" doc:"Asks for the password even if the issuer still knows the browser"`
}

type loginPage struct {
	URL string `json:"url"`
}

func (h Login) begin(r *server.Request, in loginRequest) (page loginPage, _ error) {
	login, err := h.find(r, in.Env)
	if err == nil {
		page.URL, err = login.URL(identity.Authorization{RedirectURI: in.RedirectURI, State: in.State, Challenge: in.Challenge, Fresh: in.Fresh})
	}
	return page, err
}

type tokenRequest struct {
	Env          string `json:"env,omitempty" enum:"prod,dev,test" doc:"Needed if several stands have a login"`
	Code         string `json:"code,omitempty"`
	Verifier     string `json:"code_verifier,omitempty" maxLength:"128"`
	RedirectURI  string `json:"redirect_uri,omitempty" maxLength:"2048"`
	RefreshToken string `json:"refresh_token,omitempty" doc:"In place of those three"`
}

type issuedToken struct {
	Token        string    `json:"token"`
	ExpiresAt    time.Time `json:"expires_at"`
	RefreshToken string    `json:"refresh_token,omitempty" doc:"Takes the place of the one before, which may no longer work"`
}

func (h Login) redeem(r *server.Request, in tokenRequest) (issuedToken, error) {
	login, err := h.find(r, in.Env)
	if err != nil {
		return issuedToken{}, err
	}
	if hasCode := in.Code != "" && in.Verifier != "" && in.RedirectURI != ""; hasCode == (in.RefreshToken != "") {
		return issuedToken{}, problem.Invalid("code: send it with its code_verifier and redirect_uri, or else a refresh_token")
	}
	tokens, err := login.Redeem(r.Context(), r.Origin(), identity.Grant{Code: in.Code, Verifier: in.Verifier, RedirectURI: in.RedirectURI, RefreshToken: in.RefreshToken})
	return issuedToken(tokens), err
}

type kubernetesProof struct {
	Namespace string `json:"namespace" maxLength:"63"`
	Secret    string `json:"secret" minLength:"26" maxLength:"256" doc:"The one whose digest names the ConfigMap that you have just created there"`
}

func (h Login) kubernetes(r *server.Request, in kubernetesProof) (issued issuedToken, err error) {
	if !r.ViaKubernetes() {
		return issued, problem.New(http.StatusNotFound, "only the Service console-kubernetes has this route, through the API server's proxy")
	}
	issued.Token, issued.ExpiresAt, err = h.Sessions.SignIn(r.Context(), r.Origin(), in.Namespace, in.Secret)
	return issued, err
}
