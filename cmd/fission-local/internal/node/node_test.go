package node

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyOurOwnCgroupsMarkAPod(t *testing.T) {
	for membership, ours := range map[string]bool{
		"0::/fission-local/kubepods/pod1/abc\n":                  true,
		"9:name=systemd:/\n4:memory:/fission-local/kubepods/a\n": true,
		"0::/kubepods/pod1/abc\n":                                false,
		"0::/fission-local-other/abc\n":                          false,
		"0::/user.slice/a:/fission-local/abc\n":                  false,
		"":                                                       false,
	} {
		assert.Equal(t, ours, hasPodCgroup(membership), membership)
	}
}
