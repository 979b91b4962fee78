package api

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// slowUpload is stored when its channel is closed.
type slowUpload struct {
	io.WriteCloser
	stored chan struct{}
}

func (u slowUpload) Commit(context.Context, string) (store.Archive, error) {
	<-u.stored
	return store.Archive{}, nil
}

func TestATenantsUploadsAtOnceAreBounded(t *testing.T) {
	var refused *refusal
	synctest.Test(t, func(t *testing.T) {
		handle, _ := tenanttest.New(t)
		known, upload := make(chan struct{}), slowUpload{stored: make(chan struct{})}
		close(known)
		s := &server{Settings: Settings{Tenants: &tenancy.Registry[*Tenant]{}, TenantsKnown: known}}
		s.Tenants.Put(handle, NewTenant(handle))
		commit := func() error {
			_, err := s.commit(t.Context(), upload, tenanttest.Name, 1)
			return err
		}
		for range commitsPerTenant {
			go func() { assert.NoError(t, commit()) }()
		}
		synctest.Wait()
		assert.ErrorAs(t, commit(), &refused)
		close(upload.stored)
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
