package api

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/authz"
	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/kubeauth"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

// Account serves sign-in, and the caller's own tenant.
type Account struct {
	Guard     *server.Guard
	Reader    *views.Reader
	Languages objects.Languages
	// HasRecords says that there is a database.
	HasRecords bool
}

// Register adds its routes.
func (a Account) Register(s *server.Server) {
	s.Add(server.Operation{ID: "getOffer", Method: http.MethodGet, Path: "/info", Summary: "How to sign in, the languages and the limits", Needs: server.Nothing},
		server.NoInput(a.offer))
	s.Add(server.Operation{ID: "getIdentity", Method: http.MethodGet, Path: "/me", Summary: "Whose the token is, and its tenants. It makes none", Needs: server.AnyCaller},
		server.NoInput(a.me))
	s.Add(server.Operation{ID: "signIn", Method: http.MethodPost, Path: "/auth", Summary: "Check a token, and wait for its tenant", Needs: server.Nothing},
		server.JSON(a.signIn))
	s.Add(server.Operation{ID: "getStatus", Method: http.MethodGet, Path: "/ns/status", Summary: "Readiness by stage, without waiting", Needs: server.ValidToken, Role: access.Caller},
		server.NoInput(a.status))
	s.Add(server.Operation{ID: "getUsage", Method: http.MethodGet, Path: "/usage", Summary: "Usage against the quota", Rights: kubeauth.Rights("get", "resourcequotas")},
		server.NoInput(a.usage))
	s.Add(server.Operation{ID: "deleteTenant", Method: http.MethodDelete, Path: "/ns", Summary: "Delete your tenant with all in it", Needs: server.ValidToken, Role: access.Owner},
		server.NoInput(a.deleteTenant))
}

type offer struct {
	Demo            bool              `json:"demo" doc:"Any string of six characters or more is a token"`
	Envs            []string          `json:"envs" nullable:"false" doc:"The stands that share an issuer, between which X-Auth-Env decides"`
	Logins          []offeredLogin    `json:"logins" nullable:"false" doc:"The stands that have a login page, for POST /auth/login"`
	Records         bool              `json:"records" doc:"Whether logs, invocations, usage and the audit trail are kept"`
	Languages       []string          `json:"languages"`
	MaxCodeSize     int64             `json:"max_code_size" doc:"In bytes"`
	MaxArchiveSize  int64             `json:"max_archive_size" doc:"In bytes"`
	MaxUnpackedSize int64             `json:"max_unpacked_size" doc:"Of the files in an archive, in bytes"`
	DefaultMemory   map[string]string `json:"default_memory" doc:"By language, the limit of a function that sets none, such as 160Mi"`
}

type offeredLogin struct {
	Stand  string `json:"stand" enum:"prod,dev,test"`
	Issuer string `json:"issuer"`
}

func (a Account) offer(*server.Request) (offer, error) {
	verifier := a.Guard.Authorizer.Verifier
	logins := []offeredLogin{}
	for _, login := range verifier.Logins() {
		logins = append(logins, offeredLogin{Stand: login.Stand(), Issuer: login.Issuer()})
	}
	memory := map[string]string{}
	for _, name := range a.Languages.Names() {
		if limit := a.Languages.DefaultMemory(name); limit != "" {
			memory[name] = limit
		}
	}
	return offer{
		Demo: verifier.Demo(), Envs: verifier.AmbiguousStands(), Logins: logins, Records: a.HasRecords, Languages: a.Languages.Names(),
		MaxCodeSize: a.Guard.Sizes.Code, MaxArchiveSize: a.Guard.Sizes.Archive, MaxUnpackedSize: a.Guard.Sizes.Unpacked, DefaultMemory: memory,
	}, nil
}

type caller struct {
	ID       string `json:"id" doc:"As in GET /members. Empty for a Kubernetes identity"`
	Name     string `json:"name" doc:"As in the audit trail"`
	Stand    string `json:"stand" enum:"prod,dev,test,demo,key,kubernetes"`
	Email    string `json:"email" doc:"The token's claim, if it has one"`
	Operator bool   `json:"operator"`

	Namespace string        `json:"namespace" doc:"That of the tenant which X-Tenant names, or else of your own"`
	Tenant    tenants.State `json:"tenant" enum:"none,active,suspended,deleting,left" doc:"Its state. With left, it was made for you and you are no member any more"`
	Role      access.Role   `json:"role" doc:"Yours there. Empty if you have left, and for a Kubernetes identity"`
	Tenants   []membership  `json:"tenants" nullable:"false" doc:"All that X-Tenant may name, beginning with your own, even if that is yet to be made"`
}

type membership struct {
	Namespace string        `json:"namespace"`
	Owner     string        `json:"owner" doc:"Whom it was made for"`
	Own       bool          `json:"own" doc:"It is the one that you get without X-Tenant"`
	Role      access.Role   `json:"role"`
	State     tenants.State `json:"state" enum:"none,active,suspended,deleting"`
}

func (a Account) me(r *server.Request) (caller, error) {
	who, named := r.Caller, r.HTTP.Header.Get(server.TenantHeader)
	me := caller{
		ID: who.ID, Name: who.Name, Stand: who.Stand, Email: who.Email, Operator: who.Operator,
		Namespace: cmp.Or(named, who.Namespace), Tenant: tenants.Left, Tenants: []membership{},
	}
	switch _, err := a.Guard.Authorizer.Choose(who, named); {
	case err == nil, named == "" && errors.Is(err, authz.ErrLeft):
	case named == "" && who.IsPerson() && problem.Of(err).Status == http.StatusUnauthorized:
		// The tenant of that subject is another stand's.
		me.Tenant = tenants.None
	default:
		return me, err
	}
	for _, m := range a.Guard.Authorizer.Memberships(who) {
		shown, err := a.describe(r, m)
		if err != nil {
			return me, err
		}
		me.Tenants = append(me.Tenants, shown)
		if m.Namespace == me.Namespace {
			me.Tenant, me.Role = shown.State, shown.Role
		}
	}
	return me, nil
}

func (a Account) describe(r *server.Request, m authz.Membership) (shown membership, err error) {
	shown = membership{Namespace: m.Namespace, Own: m.Namespace == r.Caller.Namespace, Role: m.Role}
	if m.Sole {
		shown.Owner = r.Caller.Name
		shown.State, err = a.Guard.Tenants.State(r.Context(), r.Caller.Identity)
		return shown, err
	}
	namespace := a.Guard.Tenants.Cached(m.Namespace)
	if shown.State = tenants.StateOf(namespace); namespace != nil {
		shown.Owner = namespace.Annotations[annotation.Owner]
	}
	return shown, nil
}

type credentials struct {
	Token string `json:"token"`
	Env   string `json:"env,omitempty" enum:"prod,dev,test" default:"test" doc:"Decides between stands that share an issuer"`
}

type signedIn struct {
	OK        bool   `json:"ok"`
	Env       string `json:"env"`
	Namespace string `json:"namespace"`
	Email     string `json:"email" doc:"The token's claim, if it has one"`
}

func (a Account) signIn(r *server.Request, in credentials) (signedIn, error) {
	token := strings.TrimSpace(in.Token)
	if token == "" {
		return signedIn{}, problem.Invalid("token: it is blank")
	}
	env := cmp.Or(in.Env, identity.DefaultStand)
	if err := a.Guard.SignIn(r, token, env); err != nil {
		return signedIn{}, err
	}
	if slices.Contains(identity.StandNames(), r.Caller.Stand) {
		env = r.Caller.Stand
	}
	return signedIn{OK: true, Env: env, Namespace: r.Tenant.Name, Email: r.Caller.Email}, nil
}

type readiness struct {
	Namespace string          `json:"namespace"`
	Ready     bool            `json:"ready"`
	Stages    []tenants.Stage `json:"stages" nullable:"false"`
}

func (a Account) status(r *server.Request) (readiness, error) {
	namespace, err := a.Guard.Namespace(r)
	if err != nil {
		return readiness{}, err
	}
	stages := tenants.Stages(namespace)
	ready := !slices.ContainsFunc(stages, func(stage tenants.Stage) bool { return !stage.Done })
	return readiness{Namespace: namespace.Name, Ready: ready, Stages: stages}, nil
}

type quotaUsage struct {
	Namespace string        `json:"namespace"`
	Quota     profile.Usage `json:"quota" doc:"By resource: functions, packages, httptriggers, timetriggers, pods, requests.cpu and so on"`
}

func (a Account) usage(r *server.Request) (quotaUsage, error) {
	amounts, err := a.Reader.Usage(r.Context(), r.Tenant)
	return quotaUsage{Namespace: r.Tenant.Name, Quota: amounts}, err
}

type tenantDeleted struct {
	Deleted   bool   `json:"deleted"`
	Namespace string `json:"namespace"`
}

func (a Account) deleteTenant(r *server.Request) (tenantDeleted, error) {
	var founder *identity.Identity
	if r.Membership.Sole {
		founder = &r.Caller.Identity
	}
	var err error
	r.Subject.Tenant, err = a.Guard.Tenants.Delete(r.Context(), r.Membership.Namespace, founder)
	return tenantDeleted{Deleted: true, Namespace: r.Membership.Namespace}, err
}
