package api

import (
	"fmt"
	"net/http"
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

type member struct {
	ID       string      `json:"id"`
	Name     string      `json:"name" doc:"As in the audit trail"`
	Role     access.Role `json:"role" enum:"caller,viewer,developer,owner"`
	JoinedAt time.Time   `json:"joined_at"`
	You      bool        `json:"you"`
}

func showMember(r *server.Request, m access.Member) member {
	return member{ID: m.ID, Name: m.Name, Role: m.Role, JoinedAt: m.JoinedAt, You: m.ID == r.Caller.ID}
}

func (h Members) list(r *server.Request) (members []member, _ error) {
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

func (h Members) update(r *server.Request, in memberChange) (member, error) {
	var changed access.Member
	err := h.editAsOwner(r, func(roster *access.Roster) (err error) {
		changed, err = roster.SetRole(r.HTTP.PathValue("id"), in.Role)
		return err
	})
	r.Subject.Detail = fmt.Sprintf("role %s for %s", in.Role, changed.Name)
	return showMember(r, changed), err
}

type memberRemoved struct {
	Deleted bool     `json:"deleted"`
	ID      string   `json:"id"`
	Keys    []string `json:"keys" nullable:"false" doc:"Those that the member made, and may have kept. They work until they are revoked"`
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
		removed, err := roster.Remove(reply.ID)
		r.Subject.Detail = removed.Name
		reply.Keys = []string{}
		for _, key := range roster.Keys {
			if key.CreatedBy.ID == reply.ID {
				reply.Keys = append(reply.Keys, key.Name)
			}
		}
		return err
	})
	return reply, err
}
