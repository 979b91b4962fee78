package listener

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/golang-jwt/jwt/v5"

	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
)

const (
	maxLoginBody = 16 << 10
	// clockSkew is allowed between the replica that issues a token and the one that first sees it.
	clockSkew = 5 * time.Second
)

// Login issues tokens for the installation's one account, and checks them.
type Login struct {
	Path               string
	Username, Password string
	SigningKey         []byte
	Issuer             string
	Lifetime           time.Duration
}

func (l *Login) serves(path string) bool { return l != nil && l.Path == path }

func (l *Login) issue(w http.ResponseWriter, r *http.Request) (status int) {
	var credentials fv1.AuthLogin
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxLoginBody)).Decode(&credentials) != nil {
		hint := fmt.Sprintf("the body must be JSON with a username and a password, of at most %d bytes", maxLoginBody)
		return reply(proxy.Refusal(http.StatusBadRequest, "bad_request", hint), w, r)
	}
	if equal(credentials.Username, l.Username)&equal(credentials.Password, l.Password) != 1 {
		return reply(unauthorized(w, "the username or password is wrong"), w, r)
	}
	now := time.Now()
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		Issuer:    l.Issuer,
		NotBefore: jwt.NewNumericDate(now.Add(-clockSkew)),
		ExpiresAt: jwt.NewNumericDate(now.Add(l.Lifetime)),
	}).SignedString(l.SigningKey)
	if err != nil {
		return reply(proxy.Refusal(http.StatusInternalServerError, "internal_error", "the token cannot be signed"), w, r)
	}
	w.Header().Set("Cache-Control", "no-store")
	return replyJSON(w, http.StatusCreated, fv1.RouterAuthToken{AccessToken: token, TokenType: "Bearer"})
}

// equal compares digests, so that its time reveals not even a length.
func equal(given, wanted string) int {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(wanted))
	return subtle.ConstantTimeCompare(a[:], b[:])
}

// check returns a refusal unless the request carries a valid token.
func (l *Login) check(w http.ResponseWriter, r *http.Request) *proxy.Failure {
	hint := "a bearer token from " + l.Path + " is needed"
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		_, err := jwt.Parse(token, func(*jwt.Token) (any, error) { return l.SigningKey, nil },
			jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithExpirationRequired())
		switch {
		case err == nil:
			return nil
		case errors.Is(err, jwt.ErrTokenExpired):
			hint = "the token has expired"
		default:
			hint = "the token is not valid"
		}
	}
	return unauthorized(w, hint)
}

func unauthorized(w http.ResponseWriter, hint string) *proxy.Failure {
	w.Header().Set("WWW-Authenticate", "Bearer")
	return proxy.Refusal(http.StatusUnauthorized, "unauthorized", hint)
}
