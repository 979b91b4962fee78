package build

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
)

func TestOnlyWhatWouldRecurIsFinal(t *testing.T) {
	const (
		stored = "failed to download url from archive http://storagesvc.fission/v1/archive?id=503: "
		own    = "failed to download url from archive https://example.com/500/EOF: "
		put    = "error uploading zip file: "
	)
	for message, final := range map[string]bool{
		stored + "unexpected EOF":                                     false,
		stored + "read tcp 10.0.0.1:1->10.0.0.2:80: i/o timeout":      false,
		stored + "500 Internal Server Error":                          false,
		stored + "401 Unauthorized":                                   false,
		stored + "404 Not Found":                                      true,
		own + "503 Service Unavailable":                               false,
		own + "401 Unauthorized":                                      true,
		own + `Get "https://example.com": tls: bad certificate`:       true,
		put + `Post "http://storagesvc.fission/v1/archive": EOF`:      false,
		put + "unexpected EOF":                                        false,
		put + "Upload error 429 an address may have 32 uploads":       false,
		put + "Upload error 413 larger than the limit of 500":         true,
		put + "Upload error 507 the storage service's volume is full": true,

		`Get "https://10.96.0.1/apis": net/http: TLS handshake timeout`:                    false,
		"the server is currently unable to handle the request (get packages.fission.io a)": false,
		"etcdserver: leader changed": false,
		"error publishing deployment package as OCI image: unexpected status code 502": false,
		"error publishing deployment package as OCI image: DENIED: no access":          true,
		"failed to write file: unexpected EOF":                                         true,
		"failed to verify checksum: Checksum validation failed":                        true,
	} {
		err := fmt.Errorf("a step: %w", &podclient.StatusError{Status: http.StatusInternalServerError, Message: message})
		assert.Equal(t, final, isPermanent(err), message)
	}
}
