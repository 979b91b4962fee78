// Package identity says whose a token is.
package identity

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	// Demo is the stand of tokens that nothing checks.
	Demo = "demo"
	// DefaultStand decides between stands that share an issuer, unless the caller names another.
	DefaultStand = "test"

	minTokenLength = 6
	maxTokenBytes  = 32 << 10
)

// StandNames are those that a stand may have.
func StandNames() []string { return []string{"prod", "dev", DefaultStand} }

// Identity is a caller whose token holds.
type Identity struct {
	Stand, Namespace, Email string
	// Name tells people who it is, as a tenant's owner and in the audit trail. It holds nothing of a demo token.
	Name string
	// UnverifiedEmail says that the token itself calls its address unverified.
	UnverifiedEmail bool
	// Operator may see all tenants, and change their plans.
	Operator bool
}

// Namespace is that of the subject's tenant.
func Namespace(subject string) string {
	sum := sha256.Sum256([]byte(subject))
	return "fission-" + hex.EncodeToString(sum[:8])
}

// Verifier checks tokens. No error of it quotes one.
type Verifier struct {
	demo      bool
	stands    map[string]stand
	operators Operators
}

// NewVerifier connects to nothing, so a stand that is down holds up no other.
func NewVerifier(stands map[string]Stand, demo bool, operators Operators) (*Verifier, error) {
	v := &Verifier{demo: demo, stands: map[string]stand{}, operators: operators}
	for name, settings := range stands {
		made, err := newStand(name, settings)
		if err != nil {
			return nil, fmt.Errorf("the stand %q in CONSOLE_STANDS: %w", name, err)
		}
		v.stands[name] = made
	}
	return v, operators.validate(stands, demo)
}

// FirstStand is the most trusted of those that are configured.
func (v *Verifier) FirstStand() string {
	for _, name := range StandNames() {
		if _, configured := v.stands[name]; configured {
			return name
		}
	}
	return Demo
}

// Demo reports whether demo mode is on.
func (v *Verifier) Demo() bool { return v.demo }

// AmbiguousStands are those that share their issuer with another, so that a token does not tell them apart.
func (v *Verifier) AmbiguousStands() []string {
	return slices.DeleteFunc(StandNames(), func(name string) bool { return len(v.standsOf(v.stands[name].Issuer)) < 2 })
}

func (v *Verifier) standsOf(issuer string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.stands)), func(name string) bool { return v.stands[name].Issuer != issuer })
}

// Logins returns those of the stands that have one, the most trusted first.
func (v *Verifier) Logins() (logins []*Login) {
	for _, name := range StandNames() {
		if login := v.stands[name].login; login != nil {
			logins = append(logins, login)
		}
	}
	return logins
}

func refused(format string, args ...any) error {
	return problem.New(http.StatusUnauthorized, format, args...)
}

// Attempt is a token, and what else is known of the request that brings it.
type Attempt struct {
	Token string
	// Env, if set, decides between stands that share the token's issuer.
	Env string
	// Peer is the other end of the connection, and Address tells apart the callers behind it, though a peer can make
	// that up. They decide only who waits, and never who gets in.
	Peer, Address string
	// Tenant reports whether the namespace is a tenant, and which stand it records, if any.
	Tenant func(namespace string) (stand string, exists bool)
}

// Verify checks the token.
func (v *Verifier) Verify(ctx context.Context, attempt Attempt) (Identity, error) {
	token := attempt.Token
	switch {
	case token == "":
		return Identity{}, refused("no token: send one as X-Auth-Token or as Authorization: Bearer")
	case len(token) > maxTokenBytes:
		return Identity{}, refused("the token is longer than the limit of %d bytes", maxTokenBytes)
	case looksLikeJWT(token):
		return v.verifyJWT(ctx, attempt)
	case !v.demo:
		return Identity{}, refused("the token is no JWT, and demo mode is off")
	case utf8.RuneCountInString(token) < minTokenLength:
		return Identity{}, refused("the token is too short: it needs %d characters or more", minTokenLength)
	}
	subject := token
	if len(v.stands) > 0 {
		subject = "demo:" + token
	}
	namespace := Namespace(subject)
	return Identity{Stand: Demo, Namespace: namespace, Name: NameOf(Demo, namespace, ""), Operator: v.operators.haveDemoToken(token)}, nil
}

// looksLikeJWT goes by the header alone, so that a JWT that was cut short is refused, not taken for a demo token.
func looksLikeJWT(token string) bool {
	header, _, dotted := strings.Cut(token, ".")
	decoded, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(header, "="))
	return dotted && err == nil && strings.HasPrefix(string(decoded), "{") && strings.HasSuffix(strings.TrimSpace(string(decoded)), "}")
}

func (v *Verifier) verifyJWT(ctx context.Context, attempt Attempt) (Identity, error) {
	claimed, err := parseJWT(attempt.Token)
	if err != nil {
		return Identity{}, err
	}
	name, err := v.chooseStand(claimed, attempt)
	if err != nil {
		return Identity{}, err
	}
	subject, err := v.stands[name].subjectOf(claimed)
	if err != nil {
		return Identity{}, err
	}
	namespace := Namespace(subject)
	_, hasTenant := attempt.Tenant(namespace)
	if err := v.stands[name].check(ctx, unverified{token: attempt.Token, namespace: namespace, hasTenant: hasTenant, peer: attempt.Peer, address: attempt.Address}); err != nil {
		return Identity{}, err
	}
	email, verified := claimed.text("email"), claimed["email_verified"]
	return Identity{
		Stand: name, Namespace: namespace, Email: email, UnverifiedEmail: verified == false || verified == "false",
		Name: NameOf(name, subject, email), Operator: v.operators.have(name, subject, claimed),
	}, nil
}

// parseJWT checks all that can be checked without the token's stand.
func parseJWT(token string) (claims, error) {
	claimed := jwt.MapClaims{}
	parsed, _, err := jwt.NewParser().ParseUnverified(token, claimed)
	switch {
	case err != nil:
		return nil, refused("the token begins like a JWT but is malformed; copy all of it")
	case parsed.Method == jwt.SigningMethodNone, strings.HasSuffix(token, "."):
		return nil, refused("the token is not signed")
	}
	if err := jwt.NewValidator(jwt.WithLeeway(clockSkew)).Validate(claimed); err != nil {
		return nil, refused("%v; get a new one", err)
	}
	return claims(claimed), nil
}

func (v *Verifier) chooseStand(claimed claims, attempt Attempt) (string, error) {
	candidates := v.standsOf(canonicalIssuer(claimed.text("iss")))
	switch len(candidates) {
	case 0:
		return "", refused("no stand takes tokens of the issuer %.200q", claimed.text("iss"))
	case 1:
		return candidates[0], nil
	}
	// Each of them may take another claim for the subject, and so look in another namespace.
	var recorded string
	for _, name := range candidates {
		if subject, err := v.stands[name].subjectOf(claimed); err == nil && recorded == "" {
			recorded, _ = attempt.Tenant(Namespace(subject))
		}
	}
	chosen := cmp.Or(attempt.Env, recorded, DefaultStand)
	if !slices.Contains(candidates, chosen) {
		return "", refused("the stands %s share the token's issuer: name one of them as env at POST /auth, or as X-Auth-Env", strings.Join(candidates, " and "))
	}
	return chosen, nil
}
