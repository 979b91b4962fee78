// Package kubeauth lets the people of a labelled namespace use the console by their Kubernetes identity. Package
// kubesignin describes how they prove it.
//
// The console does their work under its own account. So before each request it asks the API server whether they could
// have done that work themselves (rights.go).
package kubeauth

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/golang-jwt/jwt/v5"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/internal/kubesignin"
	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/fairqueue"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

const (
	// TokenPrefix begins the token of a [Session].
	TokenPrefix = "fmt_k8s_" //nolint:gosec // It is no secret.

	signingService hmac.Service = "console-kubernetes"
	// sessionLifetime is how long a person keeps a group that they have lost. A lost right ends much sooner.
	sessionLifetime = 10 * time.Minute
	// proofLifetime leaves room for the clocks of the API server and of this node to differ.
	proofLifetime = 2 * time.Minute
	queueTimeout  = 5 * time.Second
)

// Session is one Kubernetes identity in one tenant.
type Session struct {
	Namespace string                    `json:"namespace"`
	UID       types.UID                 `json:"namespaceUID"`
	User      authenticationv1.UserInfo `json:"user"`
	jwt.RegisteredClaims
}

// Sessions issues tokens and checks them. They are signed, and not stored, so each is good at every replica.
type Sessions struct {
	kube    kubernetes.Interface
	keys    keys.Source
	tenants *tenants.Directory
	// signIns is passed by callers who have proved nothing yet, and each of whom costs the API server a request.
	signIns *fairqueue.Queue
}

// NewSessions makes no request.
func NewSessions(kube kubernetes.Interface, master keys.Source, directory *tenants.Directory) *Sessions {
	return &Sessions{
		kube: kube, keys: keys.ForService(master, signingService), tenants: directory,
		signIns: fairqueue.New(fairqueue.Limits{Slots: 4, Waiting: 512, WaitingPerKey: 64}),
	}
}

// SignIn returns a token for whoever created the ConfigMap that goes with the secret. The caller decides who waits.
func (s *Sessions) SignIn(ctx context.Context, caller fairqueue.Key, namespace, secret string) (token string, expiry time.Time, _ error) {
	found := s.tenants.Cached(namespace)
	noTenant := problem.New(http.StatusNotFound, "the namespace %.63q is no tenant, or is not ready yet; an operator makes it one with the label fission.io/managed=true", namespace)
	if found == nil || !tenants.Provisioned(found) {
		return "", expiry, noTenant
	}
	waiting, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	if err := s.signIns.Acquire(waiting, caller); err != nil {
		return "", expiry, problem.New(http.StatusTooManyRequests, "too many sign-ins are waiting; try again")
	}
	defer s.signIns.Release()

	proof, err := s.kube.CoreV1().ConfigMaps(namespace).Get(apiclient.Charge(ctx, "kubernetes sign-in"), kubesignin.Name(secret), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), err == nil && time.Since(proof.CreationTimestamp.Time) > proofLifetime:
		return "", expiry, problem.New(http.StatusUnauthorized, "the namespace has no ConfigMap for that secret from the last %s", proofLifetime)
	case apierrors.IsForbidden(err):
		return "", expiry, noTenant
	case err != nil:
		return "", expiry, err
	}
	expiry = time.Now().Add(sessionLifetime).Truncate(time.Second)
	session := Session{Namespace: namespace, UID: found.UID, User: kubesignin.UserOf(proof)}
	session.ID, session.ExpiresAt = string(proof.UID), jwt.NewNumericDate(expiry)
	token, err = jwt.NewWithClaims(jwt.SigningMethodHS256, session).SignedString(s.keys.Now().Current)
	return TokenPrefix + token, expiry, err
}

// Verify checks a token.
func (s *Sessions) Verify(token string) (*Session, error) {
	pair := s.keys.Now()
	accepted := jwt.VerificationKeySet{Keys: []jwt.VerificationKey{pair.Current}}
	if len(pair.Old) > 0 {
		accepted.Keys = append(accepted.Keys, pair.Old)
	}
	session := &Session{}
	_, err := jwt.ParseWithClaims(strings.TrimPrefix(token, TokenPrefix), session, func(*jwt.Token) (any, error) { return accepted, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithExpirationRequired())
	if err != nil {
		return nil, problem.New(http.StatusUnauthorized, "the token has expired, or is none from POST /auth/kubernetes; sign in again")
	}
	return session, nil
}
