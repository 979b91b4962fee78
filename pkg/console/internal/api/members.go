package api

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
)

// Members serves the people who belong to a tenant.
type Members struct{ Team }

// Register adds its routes.
func (h Members) Register(s *server.Server) {
	const one = "/members/{id}"
	s.Add(server.Operation{ID: "listMembers", Method: http.MethodGet, Path: "/members", Summary: "The tenant's members, in the order in which they joined", Roster: true},
		server.NoInput(h.list))
	s.Add(server.Operation{ID: "updateMember", Method: http.MethodPut, Path: one, Summary: "Give a member another role", Role: access.Owner, Roster: true},
		server.JSON(h.update))
	s.Add(server.Operation{
		ID: "removeMember", Method: http.MethodDelete, Path: one, Role: access.Caller, Roster: true,
		Summary: "Leave the tenant, with your own id. To remove anyone else takes the role owner",
	}, server.NoInput(h.remove))
}

// Member is one as a list shows it.
type Member struct {
	ID       string      `json:"id"`
	Name     string      `json:"name" doc:"As in the audit trail"`
	Role     access.Role `json:"role" enum:"caller,viewer,developer,owner"`
	JoinedAt time.Time   `json:"joined_at"`
	You      bool        `json:"you"`
}

func showMember(r *server.Request, m access.Member) Member {
	return Member{ID: m.ID, Name: m.Name, Role: m.Role, JoinedAt: m.JoinedAt, You: m.ID == r.Caller.ID}
}

func (h Members) list(r *server.Request) (members []Member, _ error) {
	roster, err := h.read(r)
	if err != nil {
		return nil, err
	}
	for _, m := range roster.Members {
		members = append(members, showMember(r, m))
	}
	return members, nil
}

type memberChange struct {
	Role access.Role `json:"role" enum:"caller,viewer,developer,owner"`

	// These are in what the list gives.
	ID       any `json:"id,omitempty" readOnly:"true"`
	Name     any `json:"name,omitempty" readOnly:"true"`
	JoinedAt any `json:"joined_at,omitempty" readOnly:"true"`
	You      any `json:"you,omitempty" readOnly:"true"`
}

// KeysOfMember is in the reply to a removal or a change of role. It is exported, like Member, for the schema's generator alone.
type KeysOfMember struct {
	Revoked []string `json:"revoked_keys" nullable:"false" doc:"The owners' keys that the member had made"`
	Kept    []string `json:"keys" nullable:"false" doc:"The other keys that they made, and may have kept. These work until they are revoked"`
}

func (k KeysOfMember) detail() string {
	if len(k.Revoked) == 0 {
		return ""
	}
	return "; revoked their keys " + strings.Join(k.Revoked, ", ")
}

type memberUpdated struct {
	Member
	KeysOfMember
}

func (h Members) update(r *server.Request, in memberChange) (reply memberUpdated, _ error) {
	err := h.editAsOwner(r, func(roster *access.Roster) error {
		changed, after, err := roster.SetRole(r.HTTP.PathValue("id"), in.Role)
		reply = memberUpdated{showMember(r, changed), KeysOfMember(after)}
		return err
	})
	r.Subject.Detail = fmt.Sprintf("role %s for %s%s", in.Role, reply.Name, reply.detail())
	return reply, err
}

type memberRemoved struct {
	Deleted bool   `json:"deleted"`
	ID      string `json:"id"`
	KeysOfMember
}

func (h Members) remove(r *server.Request) (memberRemoved, error) {
	reply := memberRemoved{Deleted: true, ID: r.HTTP.PathValue("id")}
	needed := access.Owner
	if reply.ID == r.Caller.ID {
		needed = access.Caller
	} else if err := r.Require(needed); err != nil {
		return reply, err
	}
	err := h.editAs(r, needed, func(roster *access.Roster) error {
		removed, after, err := roster.Remove(reply.ID)
		reply.KeysOfMember = KeysOfMember(after)
		r.Subject.Detail = removed.Name + reply.detail()
		return err
	})
	return reply, err
}
