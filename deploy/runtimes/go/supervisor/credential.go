package main

import (
	"crypto/subtle"
	"net/http"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const features = agentapi.CredentialFeature + ", " + agentapi.VariablesFeature

func isHello(r *http.Request) bool {
	return r.Method == agentapi.HelloMethod && rawPath(r) == agentapi.HelloPath && r.Header[agentapi.ChallengeHeader] != nil
}

// answerHello says what the runtime can do and, if it has a credential, proves whose pod this is.
func answerHello(w http.ResponseWriter, r *http.Request, credential *agentapi.Credential) {
	w.Header().Set(agentapi.FeaturesHeader, features)
	if credential != nil {
		w.Header().Set(agentapi.ProofHeader, credential.Proof(r.Header.Get(agentapi.ChallengeHeader)))
	}
}

// authenticate reports whether the request may reach the function, and answers it if not. It takes the token out.
func authenticate(w http.ResponseWriter, r *http.Request, credential *agentapi.Credential) bool {
	token := r.Header.Get(agentapi.TokenHeader)
	r.Header.Del(agentapi.TokenHeader)
	if credential == nil || subtle.ConstantTimeCompare([]byte(token), []byte(credential.Token)) == 1 {
		return true
	}
	// Otherwise the server would read the body first, to keep the connection.
	w.Header().Set("Connection", "close")
	if isProbe := r.Method == http.MethodGet && rawPath(r) == "/healthz"; !isProbe {
		http.Error(w, "this pod takes calls only from Fission's router", http.StatusUnauthorized)
	}
	return false
}
