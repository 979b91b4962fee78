package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"time"

	auth "github.com/fission/fission/pkg/auth/hmac"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const skewSeconds = 60

// caller is who sent a request. That is known from the key that made the signature, never from a header.
type caller struct {
	// namespace is empty for the service key.
	namespace string
	// tenant is set for a tenant's own key. It is nil for the keys of those who hold the master key.
	tenant *tenancy.Tenant
}

// signature is a request's, checked as far as it can be without the body. Upstream's verifier would hold the
// body in memory.
type signature struct {
	request *http.Request
	mac     []byte
	minute  int64
}

func unauthorized(why string) error { return refuse(http.StatusUnauthorized, "%s", why) }

func readSignature(r *http.Request) (signature, error) {
	mac, err := hex.DecodeString(r.Header.Get(auth.HeaderSignature))
	if err != nil || len(mac) != sha256.Size {
		return signature{}, unauthorized("the request is not signed")
	}
	signed, err := strconv.ParseInt(r.Header.Get(auth.HeaderTimestamp), 10, 64)
	now := time.Now().Unix()
	if err != nil || signed < now-skewSeconds || signed > now+skewSeconds {
		return signature{}, unauthorized("the signature's time is not within a minute of the server's")
	}
	if namespace := r.Header.Get(auth.HeaderNamespace); namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return signature{}, unauthorized(auth.HeaderNamespace + " is not the name of a namespace")
	}
	return signature{request: r, mac: mac, minute: signed - signed%60}, nil
}

func (s signature) madeWith(pair keys.Pair, bodyDigest []byte) bool {
	for _, key := range [][]byte{pair.Current, pair.Old} {
		mac := hmac.New(sha256.New, key)
		_, _ = fmt.Fprintf(mac, "%s\n%s\n%x\n%d", s.request.Method, s.request.URL.RequestURI(), bodyDigest, s.minute)
		if len(key) > 0 && hmac.Equal(mac.Sum(nil), s.mac) {
			return true
		}
	}
	return false
}

// identify finds the key that made the signature.
func (s *server) identify(signed signature, bodyDigest []byte) (caller, error) {
	master := s.Master.Now()
	if namespace := signed.request.Header.Get(auth.HeaderNamespace); namespace != "" {
		tenant, served := s.Tenants.Get(namespace)
		if served && signed.madeWith(master.Tenant(auth.ServiceStoragesvc, namespace, tenant.UID()), bodyDigest) {
			return caller{namespace: namespace, tenant: tenant.Tenant}, nil
		}
		byName := keys.Pair{
			Current: auth.DeriveServiceKeyNS(master.Current, auth.ServiceStoragesvc, namespace),
			Old:     auth.DeriveServiceKeyNS(master.Old, auth.ServiceStoragesvc, namespace),
		}
		if signed.madeWith(byName, bodyDigest) {
			return caller{namespace: namespace}, nil
		}
	}
	if signed.madeWith(master.Service(auth.ServiceStoragesvc), bodyDigest) {
		return caller{}, nil
	}
	return caller{}, unauthorized("the signature matches no key: the master keys differ, or the namespace is no tenant")
}
