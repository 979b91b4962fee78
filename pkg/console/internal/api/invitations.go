package api

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/page"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

const invitationLifetime = 7 * day

// Invitations serves the way into a tenant. An invitation is a secret, which an owner passes on by whatever means.
type Invitations struct{ Team }

// Register adds its routes.
func (h Invitations) Register(s *server.Server) {
	s.Add(server.Operation{ID: "listInvitations", Method: http.MethodGet, Path: "/invitations", Summary: "The open invitations, without their codes", Roster: true},
		server.NoInput(h.list))
	s.Add(server.Operation{
		ID: "invite", Method: http.MethodPost, Path: "/invitations", Summary: "Invite one person. Only this reply shows the code",
		Status: http.StatusCreated, Role: access.Owner, Roster: true,
	}, server.JSON(h.create))
	s.Add(server.Operation{ID: "withdrawInvitation", Method: http.MethodDelete, Path: "/invitations/{id}", Summary: "Take an invitation back", Role: access.Owner, Roster: true},
		server.NoInput(h.withdraw))
	s.Add(server.Operation{
		ID: "inspectInvitation", Method: http.MethodPost, Path: "/invitations/inspect", Summary: "What you would join by accepting",
		Needs: server.AnyCaller, ChangesNothing: true,
	}, server.JSON(h.inspect))
	s.Add(server.Operation{ID: "acceptInvitation", Method: http.MethodPost, Path: "/invitations/accept", Summary: "Join a tenant. It makes none of your own", Needs: server.AnyCaller},
		server.JSON(h.accept))
}

// OpenInvitation is one as a list shows it. It is exported for the schema's generator alone.
type OpenInvitation struct {
	ID    string `json:"id"`
	Email string `json:"email" doc:"Empty if anyone with the code may accept"`
	Granted
}

func showInvitation(i access.Invitation) OpenInvitation {
	return OpenInvitation{ID: i.ID(), Email: i.Email, Granted: showGrant(i.Grant)}
}

func (h Invitations) list(r *server.Request) ([]OpenInvitation, error) {
	roster, err := h.read(r)
	if err != nil {
		return nil, err
	}
	open := []OpenInvitation{}
	for _, i := range roster.OpenInvitations(h.Clock.Now()) {
		open = append(open, showInvitation(i))
	}
	return open, nil
}

type newInvitation struct {
	Role      access.Role `json:"role" enum:"caller,viewer,developer,owner"`
	Email     string      `json:"email,omitempty" maxLength:"254" pattern:"^\\s*[^\\s@<>,;]+@[^\\s@<>,;]+\\s*$" patternDescription:"one address, such as ada@example.com" doc:"If set, only a token with this address can accept. No mail is sent"`
	ExpiresAt time.Time   `json:"expires_at,omitzero" doc:"By default in 7 days"`
}

type createdInvitation struct {
	Code string `json:"code" doc:"It cannot be read again"`
	URL  string `json:"url" doc:"Opens the web page, which offers to accept"`
	OpenInvitation
}

func (h Invitations) create(r *server.Request, in newInvitation) (createdInvitation, error) {
	code, grant, err := h.newGrant(r, access.InvitationPrefix, in.Role, cmp.Or(in.ExpiresAt, h.now().Add(invitationLifetime)))
	if err != nil {
		return createdInvitation{}, err
	}
	invitation := access.Invitation{Email: strings.TrimSpace(in.Email), Grant: grant}
	r.Subject.Object, r.Subject.Detail = grant.ID(), fmt.Sprintf("role %s for %s", in.Role, cmp.Or(invitation.Email, "whoever has the code"))
	err = h.editAsOwner(r, func(roster *access.Roster) error {
		invitation.Grant = roster.Sponsored(grant)
		return roster.Invite(invitation)
	})
	return createdInvitation{Code: code, URL: origin(r) + page.InvitationPath + code, OpenInvitation: showInvitation(invitation)}, err
}

type invitationWithdrawn struct {
	Deleted bool   `json:"deleted"`
	ID      string `json:"id"`
}

func (h Invitations) withdraw(r *server.Request) (invitationWithdrawn, error) {
	id := r.HTTP.PathValue("id")
	return invitationWithdrawn{Deleted: true, ID: id}, h.editAsOwner(r, func(roster *access.Roster) error { return roster.Withdraw(id) })
}

type invitationCode struct {
	Code string `json:"code" maxLength:"1024" doc:"The code, or the whole url"`
}

type offeredMembership struct {
	Namespace string      `json:"namespace" doc:"For the header X-Tenant"`
	Owner     string      `json:"owner" doc:"Whom the tenant was made for"`
	Role      access.Role `json:"role" enum:"caller,viewer,developer,owner"`
	InvitedBy string      `json:"invited_by"`

	tenant     tenants.Tenant
	invitation access.Invitation
}

// inspect goes by the cache, so that made-up codes cost the API server nothing.
func (h Invitations) inspect(r *server.Request, in invitationCode) (offer offeredMembership, _ error) {
	if !r.Caller.IsPerson() {
		return offer, problem.New(http.StatusForbidden, "only a person can be a member; sign in as yourself")
	}
	code := strings.TrimSpace(in.Code)
	name, digest, wellFormed := access.InvitationPrefix.Parse(code[strings.LastIndex(code, "/")+1:])
	namespace := h.Authorizer.Tenants.Cached(name)
	roster, err := h.Authorizer.Roster(name)
	if !wellFormed || namespace == nil || roster == nil || err != nil {
		return offer, access.ErrNoInvitation
	}
	invitation, err := roster.InvitationFor(digest, r.Caller.Actor(), addressOf(r), h.Clock.Now())
	if err != nil {
		return offer, err
	}
	t, err := h.Authorizer.Tenants.Open(r.Context(), namespace)
	return offeredMembership{
		Namespace: name, Owner: namespace.Annotations[annotation.Owner], Role: invitation.Role, InvitedBy: invitation.CreatedBy.Name,
		tenant: t, invitation: invitation,
	}, err
}

func (h Invitations) accept(r *server.Request, in invitationCode) (offeredMembership, error) {
	offer, err := h.inspect(r, in)
	if err != nil {
		return offer, err
	}
	r.Subject = server.Subject{Tenant: offer.tenant, Object: offer.invitation.ID(), Detail: fmt.Sprint("role ", offer.Role)}
	return offer, h.Writer.Edit(r.Context(), offer.Namespace, access.Roster{}, func(roster *access.Roster) error {
		_, err := roster.Accept(offer.invitation.Digest, r.Caller.Actor(), addressOf(r), h.now())
		return err
	})
}

// addressOf takes the word of an issuer that says nothing of verification, as Entra ID does. The code is the proof,
// and the address only keeps it from a wrong account.
func addressOf(r *server.Request) string {
	if r.Caller.UnverifiedEmail {
		return ""
	}
	return r.Caller.Email
}
