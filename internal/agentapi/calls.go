package agentapi

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// A function calls another of its tenant's at the address in FunctionsURLVariable, followed by a slash and that one's
// name, with the token in FunctionsTokenVariable.
const (
	FunctionsURLVariable   = "FISSION_FUNCTIONS_URL"
	FunctionsTokenVariable = "FISSION_FUNCTIONS_TOKEN"
	// FunctionsSecret holds both as files, named as the variables are, where a runtime takes no variables.
	FunctionsSecret = "fission-functions"
	// FunctionsPath, on the router's public port, is followed by the namespace.
	FunctionsPath = "/fission-function/"
	// CallTokenPrefix begins each such token.
	CallTokenPrefix = "fmt_pod_" //nolint:gosec // It is no secret.
)

// Caller is the pod whose function calls another.
type Caller struct{ Name, UID string }

// Token is derived from the tenant's key, which the agent and the router both have, so nobody needs to issue or store
// it. It tells nothing of that key, and the router takes it only while its pod exists.
func (c Caller) Token(tenantKey []byte) string {
	pod := c.Name + "_" + c.UID
	mac := hmac.New(sha256.New, tenantKey)
	mac.Write([]byte("fission-calls-v1:" + pod))
	return CallTokenPrefix + pod + "_" + hex.EncodeToString(mac.Sum(nil))
}

// CallerOf returns the pod of a token that was made with one of the tenant's keys. Empty keys are passed over.
func CallerOf(token string, tenantKeys ...[]byte) (_ Caller, valid bool) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(token, CallTokenPrefix), "_")
	uid, _, _ := strings.Cut(rest, "_")
	caller := Caller{Name: name, UID: uid}
	for _, key := range tenantKeys {
		if len(key) > 0 && hmac.Equal([]byte(token), []byte(caller.Token(key))) {
			return caller, true
		}
	}
	return Caller{}, false
}
