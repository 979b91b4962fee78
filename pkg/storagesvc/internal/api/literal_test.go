package api

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// slowCaller takes no reply until resume is closed.
type slowCaller struct {
	http.ResponseWriter
	resume <-chan struct{}
}

func (c slowCaller) Write(p []byte) (int, error) {
	<-c.resume
	return c.ResponseWriter.Write(p)
}

func TestTheLiteralsThatSlowCallersHoldAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handle, _ := tenanttest.New(t)
		s := &server{Settings: Settings{Tenants: &tenancy.Registry[*Tenant]{}}, literals: fairshare.New[string](literalMemory)}
		s.Tenants.Put(handle, NewTenant(handle, process.RateLimiter{}))
		read := func(w http.ResponseWriter, size int) error {
			code := make([]byte, size)
			s.Packages = func(context.Context, string, metav1.ListOptions) (*fv1.PackageList, error) {
				return &fv1.PackageList{Items: []fv1.Package{{Spec: fv1.PackageSpec{Deployment: fv1.Archive{Literal: code}}}}}, nil
			}
			request := httptest.NewRequest(http.MethodGet, fmt.Sprintf("/v1/literal?package=p&sha256=%x", sha256.Sum256(code)), nil)
			return s.literal(w, request, caller{namespace: handle.Name(), tenant: handle})
		}
		// Other tenants' slow callers leave room for one more large literal.
		for i := 0; s.literals.Acquire(fmt.Sprint(i), mi, 1) == nil; i++ {
			require.Less(t, i, literalMemory/mi)
		}
		s.literals.Release("0", mi)

		resume := make(chan struct{})
		go func() { assert.NoError(t, read(slowCaller{httptest.NewRecorder(), resume}, mi)) }()
		synctest.Wait()
		refused := read(httptest.NewRecorder(), mi)
		assert.Equal(t, http.StatusTooManyRequests, statusOf(refused))
		assert.ErrorContains(t, refused, "sends too many Packages at once")
		close(resume)
		synctest.Wait()

		require.NoError(t, s.literals.Acquire("0", mi, 1), "a reply that is sent holds nothing")
		assert.Error(t, read(httptest.NewRecorder(), mi))
		assert.NoError(t, read(httptest.NewRecorder(), 1000), "a small one has the reserve")
	})
}
