package routeclaim

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

// These conditions are in clusters, so every later release must read them.
func TestTheStoredFormOfAClaim(t *testing.T) {
	c := claim{Area: area("shop.test/a_b*"), Since: time.Unix(1767323045, 6).UTC(), Unloaded: []types.UID{"1f-2e", "3d"}}
	stored := []metav1.Condition{
		{Type: "RouteClaimed", Status: "True", Reason: "Claimed", Message: "the trigger has kept its path from other namespaces since 2026-01-02T03:04:05Z"},
		{
			Type: "fission.io/route-claim.v2", Status: "True", Message: "the router's own record of RouteClaimed",
			Reason: "Claim,extent:subtree,host:shop_2Etest,path:_2Fa_5Fb,unloaded:1f_2D2e,unloaded:3d,since:1767323045000000006,End",
		},
	}
	assert.Equal(t, stored, c.conditions())
	read, onlyV1, ok := readClaim(stored)
	assert.True(t, ok && !onlyV1)
	assert.Equal(t, c, read)
}

// A tenant chooses the host and the path, so they must not be able to pose as another field.
func TestAnyClaimIsStoredInValidConditionsAndReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	pieces := []string{"a", "/", "_", "_2F", "%", ",", ":", "+", " ", "é", "\xff", "\n", ",End", "Claim,", ",since:1"}
	text := func(maxLength int) (text string) {
		for length := random.IntN(maxLength); len(text) < length; {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 60 {
		c := claim{Area: Area{Host: text(260), Path: "/" + text(2048), Extent: Exact}, Since: time.Unix(0, random.Int64()).UTC()}
		conditions, _ := status.Merge(&metav1.ObjectMeta{}, nil, c.conditions()...)
		require.Empty(t, validation.ValidateConditions(conditions, nil))
		slices.Reverse(conditions)
		read, _, ok := readClaim(conditions)
		require.True(t, ok)
		require.Equal(t, c, read)
	}
}

func TestNoPartOfALongClaimOutlastsIt(t *testing.T) {
	r := newWorld().start("a", "b")
	assert.True(t, r.granted("b/t", "/taken"))
	assert.True(t, r.granted("a/t", "/"+strings.Repeat("x/", 1000)))
	assert.Len(t, r.triggers["a/t"].Status.Conditions, 5)
	assert.True(t, r.granted("a/t", "/short"))
	assert.Len(t, r.triggers["a/t"].Status.Conditions, 2)
	assert.False(t, r.granted("a/t", "/taken"))
	assert.Len(t, r.triggers["a/t"].Status.Conditions, 1)
}
