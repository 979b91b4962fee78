package access

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestARoleIncludesThoseBelowItAndNothingUnknown(t *testing.T) {
	assert.True(t, Developer.Includes(Developer))
	assert.True(t, Developer.Includes(Caller))
	assert.False(t, Developer.Includes(Owner))
	assert.False(t, Role("").Includes(Caller))
	assert.False(t, Owner.Includes("admin"))
}

// Tenants have stored this, so every later release must read it.
func TestTheFirstFormatOpens(t *testing.T) {
	const stored = `{"format":1,"members":[{"id":"prod-0123456789abcdef","name":"prod:ada","role":"owner","joinedAt":"2030-01-01T00:00:00Z"}],` +
		`"keys":[{"name":"ci","role":"developer","digest":"DIGEST","createdBy":{"id":"prod-0123456789abcdef","name":"prod:ada"},"sponsor":"prod-0123456789abcdef","createdAt":"2030-01-01T00:00:00Z"}],` +
		`"invitations":[{"email":"bob@example.com","role":"viewer","digest":"d","createdBy":{"id":"key-DIGEST","name":"key:ci"},"sponsor":"prod-0123456789abcdef","createdAt":"2030-01-01T00:00:00Z","expiresAt":"2030-01-08T00:00:00Z"}]}`
	roster, err := Decode(stored)
	require.NoError(t, err)
	assert.JSONEq(t, stored, roster.Encode())
	assert.Equal(t, Developer, roster.RoleOf("key-DIGEST"))
	require.NoError(t, roster.RevokeKey("ci"))
	assert.Empty(t, roster.Invitations, "those that the key made")

	for text, cause := range map[string]string{"": "unexpected end", `{"format":2}`: "format is 2", `{"format":1}`: "none of its members is an owner"} {
		_, err := Decode(text)
		assert.ErrorContains(t, err, cause)
	}
}

func TestARosterIsBounded(t *testing.T) {
	r := &Roster{}
	for limit, add := range map[*int]func(name string) error{
		new(maxKeys): func(name string) error { return r.AddKey(Key{Name: name}) },
		new(maxInvitations): func(name string) error {
			return r.Invite(Invitation{Grant: Grant{Digest: name, CreatedAt: now, ExpiresAt: now.Add(time.Hour)}})
		},
	} {
		for i := range *limit {
			require.NoError(t, add(fmt.Sprint(i)))
		}
		assert.Equal(t, http.StatusForbidden, problem.Of(add("more")).Status)
	}
	r.Members = make([]Member, maxMembers)
	_, err := r.Accept("0", Actor{ID: "new"}, "", now)
	require.ErrorContains(t, err, "quota of members")
	require.NoError(t, r.Invite(Invitation{Grant: Grant{CreatedAt: now.Add(time.Hour)}}))
	assert.Len(t, r.Invitations, 1, "those that have expired make room")
}
