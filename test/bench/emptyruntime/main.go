// Command emptyruntime is a runtime that loads nothing and answers every call at once, so that a benchmark measures what
// lies around it. Like our real runtimes it authenticates its callers, if its sidecar gives it a credential.
package main

import (
	"crypto/subtle"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

func main() {
	var credential atomic.Pointer[agentapi.Credential]
	serve := func(w http.ResponseWriter, r *http.Request) {
		held := credential.Load()
		switch challenge := r.Header.Get(agentapi.ChallengeHeader); {
		case challenge != "":
			w.Header().Set(agentapi.FeaturesHeader, agentapi.CredentialFeature)
			if held != nil {
				w.Header().Set(agentapi.ProofHeader, held.Proof(challenge))
			}
		case held != nil && subtle.ConstantTimeCompare([]byte(r.Header.Get(agentapi.TokenHeader)), []byte(held.Token)) == 0:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/v2/specialize":
			var request struct{ Credential *agentapi.Credential }
			if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
			}
			credential.Store(request.Credential)
		default:
			_, _ = io.WriteString(w, "Hello, world!\n")
		}
	}
	server := &http.Server{Addr: ":8888", ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(serve)}
	log.Fatal(server.ListenAndServe())
}
