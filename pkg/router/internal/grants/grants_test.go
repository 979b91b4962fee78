package grants

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/internal/annotation"
)

func TestGrantedHosts(t *testing.T) {
	granted := Grants{Annotations: map[string]string{annotation.Hosts: "Shop.test, *.apps.test"}}
	for host, want := range map[string]bool{
		"shop.test": true, "SHOP.test:8080": true, "a.b.apps.test": true, "*.apps.test": true,
		"": false, "*": false, "*.test": false, "apps.test": false, "myapps.test": false, "a.shop.test": false,
	} {
		assert.Equal(t, want, granted.Host(host), host)
		assert.False(t, Grants{}.Host(host), host)
		assert.True(t, Grants{Static: true}.Host(host), host)
		assert.True(t, Grants{Annotations: map[string]string{annotation.Hosts: "*"}}.Host(host), host)
	}
}

func TestPrefixesBeginWithASlash(t *testing.T) {
	assert.Equal(t, []string{"/a", "/b/"}, Grants{Annotations: map[string]string{annotation.RoutePrefixes: " /a,,\nb/"}}.Prefixes())
}
