package logins

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

const origin = "https://console.example.com"

func storeWith(t *testing.T, tokens api.Tokens) Store {
	store := Store(filepath.Join(t.TempDir(), "new", "config.json"))
	require.NoError(t, store.Update(t.Context(), func(config *Config) error {
		config.Logins[origin] = Login{Tokens: tokens, Tenant: "chosen"}
		return nil
	}))
	return store
}

func saved(t *testing.T, store Store) Login {
	config, err := store.Load(t.Context())
	require.NoError(t, err)
	return config.Logins[origin]
}

func expiringIn(left time.Duration) api.Tokens {
	return api.Tokens{Token: "token-0", RefreshToken: "refresh-0", ExpiresAt: time.Now().Add(left)}
}

// issuer accepts each refresh token once.
type issuer struct{ issued atomic.Int32 }

func (i *issuer) refresh(ctx context.Context, given string) (api.Tokens, error) {
	n := i.issued.Add(1)
	if given != fmt.Sprint("refresh-", n-1) {
		return api.Tokens{}, failure.New(failure.Denied, "invalid_grant")
	}
	return api.Tokens{Token: fmt.Sprint("token-", n), RefreshToken: fmt.Sprint("refresh-", n), ExpiresAt: time.Now().Add(time.Hour)}, ctx.Err()
}

func TestOnlyItsOwnerCanReadTheFile(t *testing.T) {
	store := storeWith(t, api.Tokens{Token: "secret"})
	info, err := os.Stat(string(store))
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())
	assert.Equal(t, "secret", saved(t, store).Token)
}

func TestADamagedFileIsNamedAndKept(t *testing.T) {
	store := storeWith(t, api.Tokens{})
	require.NoError(t, os.WriteFile(string(store), []byte("{"), 0o600))
	assert.ErrorContains(t, store.Update(t.Context(), func(*Config) error { return nil }), string(store)+" is damaged")
}

func TestCommandsAtOnceSpendARefreshTokenOnce(t *testing.T) {
	old := expiringIn(time.Second)
	store := storeWith(t, old)
	var issuer issuer
	var commands sync.WaitGroup
	for range 8 {
		commands.Go(func() {
			token, err := NewSession(store, origin, old, issuer.refresh).Token(t.Context(), "")
			assert.NoError(t, err)
			assert.Equal(t, "token-1", token)
		})
	}
	commands.Wait()
	assert.EqualValues(t, 1, issuer.issued.Load())
	assert.Equal(t, "refresh-1", saved(t, store).RefreshToken)
	assert.Equal(t, "chosen", saved(t, store).Tenant)
}

func TestATokenThatLastsIsRenewedOnlyIfItIsRefused(t *testing.T) {
	old := expiringIn(time.Hour)
	session := NewSession(storeWith(t, old), origin, old, new(issuer).refresh)
	for _, step := range [][2]string{{"", "token-0"}, {"token-0", "token-1"}, {"token-0", "token-1"}, {"token-1", "token-2"}} {
		token, err := session.Token(t.Context(), step[0])
		require.NoError(t, err)
		assert.Equal(t, step[1], token)
	}
}

func TestCtrlCDuringARenewalKeepsTheLogin(t *testing.T) {
	old := expiringIn(0)
	store := storeWith(t, old)
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := NewSession(store, origin, old, func(ctx context.Context, given string) (api.Tokens, error) {
		interrupt()
		return new(issuer).refresh(ctx, given)
	}).Token(ctx, "")
	require.NoError(t, err)
	assert.Equal(t, "refresh-1", saved(t, store).RefreshToken)
}

func TestARenewalThatFailsMattersOnlyOnceTheTokenHasExpired(t *testing.T) {
	token := func(left time.Duration, kind failure.Kind) (string, error) {
		old := expiringIn(left)
		refuse := func(context.Context, string) (api.Tokens, error) { return api.Tokens{}, failure.New(kind, "no") }
		return NewSession(storeWith(t, old), origin, old, refuse).Token(t.Context(), "")
	}
	got, err := token(renewalMargin-time.Second, failure.Unavailable)
	require.NoError(t, err)
	assert.Equal(t, "token-0", got)

	_, err = token(0, failure.Denied)
	assert.ErrorContains(t, err, "your login has ended; run fission-mt login "+origin)
}
