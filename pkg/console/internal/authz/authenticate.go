// Package authz decides whose a request is, which tenant it is for, and what it may do there.
//
// There are three kinds of [Principal]. A person has a stand's token, and a role in each tenant whose roster lists them.
// A key has a role in one tenant. A Kubernetes identity has, in one namespace, whatever rights Kubernetes gives it.
package authz

import (
	"context"
	"net/http"
	"strings"

	"k8s.io/utils/clock"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/kubeauth"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/rosters"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// These take the place of a stand for those who are not people.
const (
	KeyStand        = "key"
	KubernetesStand = "kubernetes"
)

var errNoSuchKey = problem.New(http.StatusUnauthorized, "the key has been revoked, or is malformed; copy all of it, or ask an owner for a new one")

// Principal is a caller whose token holds. The namespace of its identity is the tenant that it gets unless it names another.
type Principal struct {
	identity.Identity
	// ID is what rosters know it by. It is empty for a Kubernetes identity.
	ID string

	keyDigest string
	session   *kubeauth.Session
}

// IsPerson reports whether it can have a tenant of its own, and join others.
func (p Principal) IsPerson() bool { return p.keyDigest == "" && p.session == nil }

// Actor is the principal as a roster records it.
func (p Principal) Actor() access.Actor { return access.Actor{ID: p.ID, Name: p.Name} }

// Authorizer asks the API server nothing about a person or a key.
type Authorizer struct {
	Verifier *identity.Verifier
	Tenants  *tenants.Directory
	Rosters  *rosters.Cache
	Sessions *kubeauth.Sessions
	Reviewer *kubeauth.Reviewer
	Clock    clock.PassiveClock
}

// Authenticate checks a person's token or a key.
func (a *Authorizer) Authenticate(ctx context.Context, attempt identity.Attempt) (Principal, error) {
	switch token := attempt.Token; {
	case access.KeyPrefix.Marks(token):
		return a.authenticateKey(token)
	case access.InvitationPrefix.Marks(token):
		return Principal{}, problem.New(http.StatusUnauthorized, "that is an invitation, and no token; sign in as yourself, and then accept it")
	case strings.HasPrefix(token, kubeauth.TokenPrefix):
		return Principal{}, problem.New(http.StatusUnauthorized, "the token of a Kubernetes identity is good only at the Service console-kubernetes")
	case strings.HasPrefix(token, agentapi.CallTokenPrefix):
		return Principal{}, problem.New(http.StatusUnauthorized, "a function's token is good only at the address in its variable %s", agentapi.FunctionsURLVariable)
	}
	attempt.Tenant = a.Tenants.RecordedStand
	who, err := a.Verifier.Verify(ctx, attempt)
	if err != nil {
		return Principal{}, err
	}
	return Principal{Identity: who, ID: who.Stand + "-" + strings.TrimPrefix(who.Namespace, "fission-")}, nil
}

// AuthenticateSession checks the token of a Kubernetes identity.
func (a *Authorizer) AuthenticateSession(token string) (Principal, error) {
	session, err := a.Sessions.Verify(token)
	if err != nil {
		return Principal{}, err
	}
	who := identity.Identity{Stand: KubernetesStand, Namespace: session.Namespace, Name: identity.NameOf(KubernetesStand, session.User.Username, "")}
	return Principal{Identity: who, session: session}, nil
}

func (a *Authorizer) authenticateKey(secret string) (Principal, error) {
	namespace, digest, wellFormed := access.KeyPrefix.Parse(secret)
	if !wellFormed {
		return Principal{}, errNoSuchKey
	}
	key, err := a.key(namespace, digest)
	if err != nil {
		return Principal{}, err
	}
	actor := key.Actor()
	return Principal{Identity: identity.Identity{Stand: KeyStand, Namespace: namespace, Name: actor.Name}, ID: actor.ID, keyDigest: digest}, nil
}

func (a *Authorizer) key(namespace, digest string) (access.Key, error) {
	roster, err := a.Roster(namespace)
	if err != nil {
		return access.Key{}, err
	} else if roster == nil {
		return access.Key{}, errNoSuchKey
	}
	key, found := roster.Key(digest)
	switch {
	case !found:
		return key, errNoSuchKey
	case key.Expired(a.Clock.Now()):
		return key, problem.New(http.StatusUnauthorized, "the key %s has expired; ask an owner for a new one", key.Name)
	default:
		return key, nil
	}
}

// Roster returns the namespace's, which must not be changed. It is nil if there is none.
func (a *Authorizer) Roster(namespace string) (*access.Roster, error) {
	if !a.Tenants.HasSynced() {
		return nil, problem.New(http.StatusServiceUnavailable, "this replica has yet to read the tenants; try again")
	}
	return a.Rosters.Of(a.Tenants.Cached(namespace))
}
