package agentapi

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
)

// The handshake with a runtime, which doc/runtimes.md describes for those who write one.
const (
	// HelloMethod and HelloPath, with a ChallengeHeader, make a request that the runtime answers itself.
	HelloMethod = "OPTIONS"
	HelloPath   = "/fission-runtime"
	// ChallengeHeader holds a random text.
	ChallengeHeader = "X-Fission-Auth-Challenge"
	// FeaturesHeader, in the answer, lists what the runtime can do beyond the stock protocol, separated by commas.
	FeaturesHeader = "X-Fission-Runtime-Features"
	// ProofHeader, in the answer of a runtime that has a credential, holds [Credential.Proof] of the challenge.
	ProofHeader = "X-Fission-Auth-Proof"
	// TokenHeader holds [Credential.Token] in each call.
	TokenHeader = "X-Fission-Auth-Token" //nolint:gosec // The name of a header.
)

// The features that a runtime can name. Each is a field of the same name in its specialize request.
const (
	CredentialFeature = "credential"
	VariablesFeature  = "variables"
)

// Credential is made by a pod's agent, which gives it to the runtime and to routers.
type Credential struct {
	// Key lets the runtime show that it is this pod's. It never leaves the runtime again.
	Key string `json:"key"`
	// Token lets a caller in. A router sends it only on a connection on which the runtime has shown the key.
	Token string `json:"token"`
}

// Proof is what a runtime that holds the credential answers to the challenge.
func (c Credential) Proof(challenge string) string {
	mac := hmac.New(sha256.New, []byte(c.Key))
	mac.Write([]byte(challenge))
	return hex.EncodeToString(mac.Sum(nil))
}
