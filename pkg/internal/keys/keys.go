// Package keys derives the keys of internal calls from the master key.
package keys

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/fission/fission/pkg/auth/hmac"
	"k8s.io/apimachinery/pkg/types"
)

// Pair is a key and, during a rotation, the one before it.
type Pair struct {
	Current, Old []byte
}

// Service derives a control-plane service's keys from the master pair.
func (p Pair) Service(service hmac.Service) Pair {
	return p.derive(func(key []byte) []byte { return hmac.DeriveServiceKey(key, service) })
}

// Tenant derives one tenant's keys from the master pair. They depend on the UID, so a new namespace of an
// old name shares none with its predecessor.
func (p Pair) Tenant(service hmac.Service, namespace string, uid types.UID) Pair {
	scope := namespace + "/" + string(uid)
	return p.derive(func(key []byte) []byte { return hmac.DeriveServiceKeyNS(key, service, scope) })
}

func (p Pair) derive(from func([]byte) []byte) Pair {
	derived := Pair{Current: from(p.Current)}
	if len(p.Old) > 0 {
		derived.Old = from(p.Old)
	}
	return derived
}

// ID tells the current key from others in a log, without revealing it.
func (p Pair) ID() string { return hex.EncodeToString(p.Service("id").Current[:4]) }

// Fingerprint changes whenever pods that run under the account must be replaced: when the tenant's keys
// change, or when the account is made anew, which voids any token that a platform has injected. It reveals no key.
func (p Pair) Fingerprint(namespace string, uid, account types.UID) string {
	sum := sha256.Sum256(append(p.Tenant("fingerprint", namespace, uid).Current, account...))
	return hex.EncodeToString(sum[:8])
}
