package exporter

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAnArchivesIDSaysWhetherItIsScoped(t *testing.T) {
	for query, want := range map[string]bool{
		"id=%2Ffission%2F_tenant_%2Fa%2Fuuid": true, "id=uuid": false, "id=uuid&x=_tenant_": false, "id=uuid#/_tenant_/": false, "id=_tenant_/../uuid": false,
	} {
		assert.Equal(t, want, isScoped("http://storagesvc.fission/v1/archive?"+query), query)
	}
}
