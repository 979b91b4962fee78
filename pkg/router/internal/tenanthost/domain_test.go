package tenanthost

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyOneLabelBelowTheDomainNamesATenant(t *testing.T) {
	const domain = Domain("fn.test")
	for host, want := range map[string]string{
		"shop.fn.test": "shop", "Shop-1.FN.test.:8443": "shop-1", "a.shop.fn.test": "", ".fn.test": "", "a/b.fn.test": "", "a%2Fb.fn.test": "",
	} {
		label, below := domain.Label(host)
		assert.True(t, below, host)
		assert.Equal(t, want, label, host)
	}
	for _, host := range []string{"", "fn.test", "shopfn.test", "shop.fn.test.example", "[::1]:80"} {
		_, below := domain.Label(host)
		assert.False(t, below, host)
	}
	_, below := Domain("").Label("shop.")
	assert.False(t, below)
	assert.Zero(t, testing.AllocsPerRun(100, func() { domain.Label("Other.test:80") }))
}
