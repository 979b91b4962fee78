package logins

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

const (
	// renewalMargin is how long before its expiry a token is renewed.
	renewalMargin  = 30 * time.Second
	refreshTimeout = 30 * time.Second
)

// Refresher trades a refresh token for new tokens.
type Refresher func(ctx context.Context, refreshToken string) (api.Tokens, error)

// Session gives the tokens of one saved login. It implements [api.Credentials].
type Session struct {
	store   Store
	origin  string
	refresh Refresher

	mu     sync.Mutex
	tokens api.Tokens
}

// NewSession begins with the tokens that were loaded for the origin.
func NewSession(store Store, origin string, tokens api.Tokens, refresh Refresher) *Session {
	return &Session{store: store, origin: origin, tokens: tokens, refresh: refresh}
}

// Token renews one that is about to expire, or has been refused.
func (s *Session) Token(ctx context.Context, refused string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tokens.RefreshToken == "" || lasts(s.tokens, refused, renewalMargin) {
		return s.tokens.Token, nil
	}
	// While the issuer is away, the old token serves to its end.
	if err := s.renewLocked(ctx, refused); err != nil && !lasts(s.tokens, refused, 0) {
		return "", err
	}
	return s.tokens.Token, nil
}

func lasts(tokens api.Tokens, refused string, margin time.Duration) bool {
	return tokens.Token != refused && (tokens.ExpiresAt.IsZero() || time.Until(tokens.ExpiresAt) > margin)
}

// renewLocked holds the file's lock from reading the refresh token to saving the next.
//
// An issuer may accept each refresh token once, and end the whole login if it sees one again. Say that `logs -f` and
// `deploy` both hold the same one. Whichever gets the lock second must find the other's tokens in the file, and use those.
func (s *Session) renewLocked(ctx context.Context, refused string) error {
	return s.store.Update(ctx, func(config *Config) error {
		login, found := config.Logins[s.origin]
		if !found {
			return failure.New(failure.Denied, "you have signed out; run fission-mt login %s", s.origin)
		}
		if login.RefreshToken != "" && !lasts(login.Tokens, refused, renewalMargin) {
			// Ctrl-C must not come between the issuer's spending the old token and our saving the new one.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshTimeout)
			defer cancel()
			issued, err := s.refresh(ctx, login.RefreshToken)
			if err != nil && failure.KindOf(err) == failure.Denied {
				return failure.New(failure.Denied, "your login has ended; run fission-mt login %s (%s)", s.origin, err.Error())
			} else if err != nil {
				return err
			}
			issued.RefreshToken = cmp.Or(issued.RefreshToken, login.RefreshToken)
			login.Tokens = issued
			config.Logins[s.origin] = login
		}
		s.tokens = login.Tokens
		return nil
	})
}
