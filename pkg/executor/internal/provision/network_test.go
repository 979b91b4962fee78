package provision_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/provision"
)

func TestOnlyRangesThatAPolicyCanLeaveOutAreValid(t *testing.T) {
	for text, valid := range map[string]bool{
		"10.244.0.0/16": true, "fd00:10::/56": true, "0.0.0.0/0": false, "10.244.0.1/16": false, "::ffff:10.0.0.0/104": false,
	} {
		err := provision.Network{PodRanges: []netip.Prefix{netip.MustParsePrefix(text)}}.Validate()
		assert.Equal(t, valid, err == nil, text)
	}
}
