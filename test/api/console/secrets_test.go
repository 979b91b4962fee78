package console_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/faults"
)

func TestASecretIsInNoReplyOrLog(t *testing.T) {
	const value = " whsec_hunter2 "
	r := startReplica(t)
	u, other := r.user(t), r.user(t)
	stored := func() corev1.Secret {
		list, err := cluster.Kube.CoreV1().Secrets(u.namespace).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		require.Len(t, list.Items, 1)
		return list.Items[0]
	}
	var told strings.Builder
	tell := func(status int, request string, body any) {
		got := u.do(request, body)
		assert.Equal(t, status, got.status, "%s: %s", request, got.body)
		told.WriteString(got.body)
	}

	tell(http.StatusOK, "PUT /secrets/KEY", object{"value": strings.Repeat("x", 64<<10)})
	tell(http.StatusCreated, "POST /functions", with(function("f"), object{"secrets": []string{"KEY"}}))
	tell(http.StatusOK, "PUT /secrets/KEY", object{"value": value})
	before := stored()
	assert.Equal(t, map[string][]byte{"KEY": []byte(value)}, before.Data)
	tell(http.StatusOK, "PUT /secrets/KEY", object{"value": value})
	assert.Equal(t, before, stored(), "any change would replace the function's pods")
	assert.Equal(t, "1 live 100", u.releases("f"))
	assert.Subset(t, u.list("GET /secrets")[0], object{"name": "KEY", "used_by": []any{"f"}})

	for _, body := range []any{object{"value": value + "\x00"}, object{"value": []string{value}}, object{"valeu": value}, `{"value": "` + value, value} {
		tell(http.StatusBadRequest, "PUT /secrets/KEY", body)
	}
	tell(http.StatusRequestEntityTooLarge, "PUT /secrets/KEY", object{"value": value + strings.Repeat("x", 64<<10)})
	tell(http.StatusBadRequest, "PUT /secrets/NODE_OPTIONS", object{"value": value})
	tell(http.StatusBadRequest, "PUT /secrets/no-name", object{"value": value})
	tell(http.StatusMethodNotAllowed, "GET /secrets/KEY", nil)
	for _, path := range []string{"secrets", "functions", "packages", "environments", "functions/f", "functions/f/releases/1", "functions/f/files"} {
		tell(http.StatusOK, "GET /"+path, nil)
	}
	r.proxy.Set(func(request faults.Request) faults.Fault {
		if request.IsWrite() && request.Resource == "secrets" {
			return faults.Unavailable
		}
		return faults.None
	})
	tell(http.StatusBadGateway, "PUT /secrets/KEY", object{"value": value})
	r.proxy.Set(nil)
	for _, encoded := range []string{"hunter2", base64.StdEncoding.EncodeToString([]byte(value))} {
		assert.NotContains(t, told.String(), encoded)
		assert.Empty(t, r.Logs.Matching(encoded))
	}

	assert.Empty(t, other.list("GET /secrets"))
	other.refused(http.StatusNotFound, "no secret", "DELETE /secrets/KEY", nil)
	other.refused(http.StatusBadRequest, "no secret KEY", "POST /functions", with(function("f"), object{"secrets": []string{"KEY"}}))

	u.refused(http.StatusConflict, "in use.* f$", "DELETE /secrets/KEY", nil)
	u.refused(http.StatusBadRequest, "env too", "PUT /functions/f/code", object{"code": hello, "env": object{"KEY": ""}})
	u.expect(http.StatusOK, "PUT /functions/f/settings", object{"secrets": []string{}})
	u.expect(http.StatusOK, "DELETE /secrets/KEY", nil)
	u.refused(http.StatusConflict, "no secret KEY", "POST /functions/f/rollback", nil)
}
