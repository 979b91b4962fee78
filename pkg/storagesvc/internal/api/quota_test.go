package api

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

func TestATenantsUploadsAtOnceAreBounded(t *testing.T) {
	var refused *refusal
	synctest.Test(t, func(t *testing.T) {
		handle, _ := tenanttest.New(t)
		known, stored := make(chan struct{}), make(chan struct{})
		close(known)
		volume, err := store.OpenVolume(t.TempDir())
		require.NoError(t, err)
		defer volume.Close()
		s := &quota{store: volume, tenants: &tenancy.Registry[*Tenant]{}, tenantsKnown: known, staging: newStagingLimiter(1)}
		s.tenants.Put(handle, NewTenant(handle, process.RateLimiter{}))
		commit := func() error {
			return s.withRoom(t.Context(), tenanttest.Name, 1, func([]store.Archive) error { <-stored; return nil })
		}
		for range maxCommits {
			go func() { assert.NoError(t, commit()) }()
		}
		synctest.Wait()
		assert.ErrorAs(t, commit(), &refused)
		close(stored)
		synctest.Wait()
		assert.NoError(t, commit())
	})

	require.NotNil(t, refused)
	front := httptest.NewServer(http.HandlerFunc(refused.send))
	defer front.Close()
	response, err := front.Client().Post(front.URL, "", nil)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	assert.Equal(t, "429 a namespace may have 32 uploads waiting to be stored", response.Status)
	assert.Equal(t, "1", response.Header.Get("Retry-After"))
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, refused.message+"\n", string(body))
}
