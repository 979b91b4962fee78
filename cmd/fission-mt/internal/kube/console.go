package kube

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/internal/kubesignin"
)

const (
	// renewalMargin is how long before its expiry a token is replaced.
	renewalMargin  = time.Minute
	cleanupTimeout = 10 * time.Second
)

// Session is the user's sign-in to the console. It implements [api.Credentials]. Its token is never saved.
type Session struct {
	// Console signs in at its first request that needs a token.
	Console *api.Client
	cluster *Cluster

	mu     sync.Mutex
	tokens api.Tokens
}

// NewSession is with the console that runs in the install namespace. It makes no request.
func (c *Cluster) NewSession(installNamespace string) *Session {
	s := &Session{cluster: c}
	s.Console = &api.Client{
		Address:     c.Server + namespacePath(installNamespace) + "/services/" + kubesignin.Service + "/proxy",
		Transport:   c.transport,
		Credentials: s,
		ProxyError: func(body []byte) error {
			if status, ok := parseStatus(body); ok {
				return proxyError(status, installNamespace)
			}
			return nil
		},
	}
	return s
}

// proxyError explains a request that has not reached the console. The chart lets every user reach the Service, so a
// 403 too means that it is not there.
func proxyError(status metav1.Status, installNamespace string) error {
	if status.Code != http.StatusNotFound && status.Code != http.StatusForbidden {
		return errorOf(status)
	}
	return failure.New(api.KindOfStatus(int(status.Code)),
		"no console for Kubernetes identities can be reached in the namespace %s. Set FISSION_NAMESPACE to where Fission MT runs, "+
			"or ask your operator whether console.kubernetes.enabled is off (Kubernetes says: %s)", installNamespace, status.Message)
}

// IsAPIServersHeader reports whether the API server would take a header for its own, and not pass it on.
func IsAPIServersHeader(name string) bool {
	name = http.CanonicalHeaderKey(name)
	return name == "Authorization" || strings.HasPrefix(name, "Impersonate-")
}

// HasSignedIn reports whether the console has ever accepted the user.
func (s *Session) HasSignedIn() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tokens.Token != ""
}

// Token signs in anew if the last one is about to expire, or has been refused.
func (s *Session) Token(ctx context.Context, refused string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tokens.Token == refused || time.Until(s.tokens.ExpiresAt) < renewalMargin {
		issued, err := s.signIn(ctx)
		if err != nil {
			return "", err
		}
		s.tokens = issued
	}
	return s.tokens.Token, nil
}

// signIn takes the steps that package kubesignin describes.
func (s *Session) signIn(ctx context.Context) (api.Tokens, error) {
	c := s.cluster
	var review authenticationv1.SelfSubjectReview
	if err := c.exchange(ctx, http.MethodPost, "/apis/authentication.k8s.io/v1/selfsubjectreviews", struct{}{}, &review); err != nil {
		return api.Tokens{}, err
	}
	secret := rand.Text()
	proof := kubesignin.Proof(c.Namespace, secret, review.Status.UserInfo)
	configMaps := namespacePath(c.Namespace) + "/configmaps"
	// Also after Ctrl-C, and after a create whose reply was lost. One that stays behind is of no use without the secret.
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		_ = c.exchange(ctx, http.MethodDelete, configMaps+"/"+proof.Name, nil, nil)
	}()
	if err := c.exchange(ctx, http.MethodPost, configMaps, proof, nil); err != nil {
		return api.Tokens{}, err
	}
	return s.Console.RedeemProof(ctx, c.Namespace, secret)
}
