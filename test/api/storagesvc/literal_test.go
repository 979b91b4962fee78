package storagesvc_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestATenantGetsTheLiteralsOfItsOwnPackagesAndNoOthers(t *testing.T) {
	s := newService(t).start(t)
	own, other := cluster.Namespace(t), cluster.Namespace(t)
	s.tenant(t, own)
	s.tenant(t, other)
	pkg := createPackage(t, own.Name, fv1.PackageSpec{Deployment: fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: []byte("code")}})
	read := func(signer *corev1.Namespace, namespace, name, code string) string {
		query := url.Values{"package": {name}, "sha256": {fmt.Sprintf("%x", sha256.Sum256([]byte(code)))}}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"/v1/literal?"+query.Encode(), nil)
		require.NoError(t, err)
		request.Header.Set(hmac.HeaderNamespace, namespace)
		response, err := hmac.ServiceSignerNS([]byte(harness.MasterKey), hmac.ServiceStoragesvc, signer.Name+"/"+string(signer.UID), nil, time.Now).RoundTrip(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return fmt.Sprintf("%d %s", response.StatusCode, body)
	}

	assert.Equal(t, "200 code", read(own, own.Name, pkg.Name, "code"))
	assert.Regexp(t, "^404 .*has other code by now", read(own, own.Name, pkg.Name, "earlier code"))
	assert.Regexp(t, "^404 there is no Package", read(own, own.Name, "", "code"))
	assert.Regexp(t, "^404 there is no Package", read(other, other.Name, pkg.Name, "code"))
	assert.Regexp(t, "^404 there is no Package", read(other, other.Name, pkg.Name+",metadata.namespace="+own.Name, "code"))
	assert.Regexp(t, "^401 ", read(other, own.Name, pkg.Name, "code"))
}
