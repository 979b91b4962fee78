package podclient_test

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
)

func TestOnlyTheStorageServiceGetsASignature(t *testing.T) {
	for address, signed := range map[string]bool{
		"": false,
		"http://storagesvc.fission/v1/archive?id=a":                      true,
		"http://storagesvc.fission.svc.cluster.local:80/v1/archive?id=a": true,
		"https://elsewhere.invalid/code.zip?from=/v1/archive":            false,
		"http://elsewhere.invalid/v1/archive?id=a":                       false,
		"http://elsewhere.invalid/v1/%61rchives/a.zip":                   false,
		"http://storagesvc.fission@elsewhere.invalid/v1/archive":         false,
		"http://storagesvc.fission.svc.elsewhere.invalid/v1/archive":     false,
		"http://storagesvc.team-a/v1/archive":                            false,
	} {
		assert.Equal(t, signed, podclient.Archive(fv1.Archive{URL: address}, "storagesvc.fission").Stored, address)
	}
}
