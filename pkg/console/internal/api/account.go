package api

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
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
}

// Register adds its routes.
func (a Account) Register(s *server.Server) {
	s.Add(server.Operation{ID: "getOffer", Method: http.MethodGet, Path: "/info", Summary: "How to sign in, the languages and the limits", Needs: server.Nothing},
		server.NoInput(a.offer))
	s.Add(server.Operation{ID: "getIdentity", Method: http.MethodGet, Path: "/me", Summary: "Whose the token is. It makes no tenant", Needs: server.ValidToken},
		server.NoInput(a.me))
	s.Add(server.Operation{ID: "signIn", Method: http.MethodPost, Path: "/auth", Summary: "Check a token, and wait for its tenant", Needs: server.Nothing},
		server.JSON(a.signIn))
	s.Add(server.Operation{ID: "getStatus", Method: http.MethodGet, Path: "/ns/status", Summary: "Readiness by stage, without waiting", Needs: server.ValidToken},
		server.NoInput(a.status))
	s.Add(server.Operation{ID: "getUsage", Method: http.MethodGet, Path: "/usage", Summary: "Usage against the quota"},
		server.NoInput(a.usage))
	s.Add(server.Operation{ID: "deleteTenant", Method: http.MethodDelete, Path: "/ns", Summary: "Delete your tenant with all in it", Needs: server.ValidToken},
		server.NoInput(a.deleteTenant))
}

type offer struct {
	Demo            bool              `json:"demo" doc:"Any string of six characters or more is a token"`
	Envs            []string          `json:"envs" nullable:"false" doc:"The stands that share an issuer, between which X-Auth-Env decides"`
	Languages       []string          `json:"languages"`
	MaxCodeSize     int64             `json:"max_code_size" doc:"In bytes"`
	MaxArchiveSize  int64             `json:"max_archive_size" doc:"In bytes"`
	MaxUnpackedSize int64             `json:"max_unpacked_size" doc:"Of the files in an archive, in bytes"`
	DefaultMemory   map[string]string `json:"default_memory" doc:"By language, the limit of a function that sets none, such as 160Mi"`
}

func (a Account) offer(*server.Request) (offer, error) {
	memory := map[string]string{}
	for _, name := range a.Languages.Names() {
		if limit := a.Languages.DefaultMemory(name); limit != "" {
			memory[name] = limit
		}
	}
	return offer{
		Demo: a.Guard.Verifier.Demo(), Envs: a.Guard.Verifier.AmbiguousStands(), Languages: a.Languages.Names(),
		MaxCodeSize: a.Guard.Sizes.Code, MaxArchiveSize: a.Guard.Sizes.Archive, MaxUnpackedSize: a.Guard.Sizes.Unpacked, DefaultMemory: memory,
	}, nil
}

type caller struct {
	Stand     string        `json:"stand" enum:"prod,dev,test,demo"`
	Namespace string        `json:"namespace"`
	Email     string        `json:"email" doc:"The token's claim, if it has one"`
	Operator  bool          `json:"operator"`
	Tenant    tenants.State `json:"tenant" enum:"none,active,suspended,deleting"`
}

func (a Account) me(r *server.Request) (caller, error) {
	state, err := a.Guard.Tenants.State(r.Context(), r.Caller)
	return caller{Stand: r.Caller.Stand, Namespace: r.Caller.Namespace, Email: r.Caller.Email, Operator: r.Caller.Operator, Tenant: state}, err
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
	if r.Caller.Stand != identity.Demo {
		env = r.Caller.Stand
	}
	return signedIn{OK: true, Env: env, Namespace: r.Caller.Namespace, Email: r.Caller.Email}, nil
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
	var err error
	r.Subject.Tenant, err = a.Guard.Tenants.Delete(r.Context(), r.Caller)
	return tenantDeleted{Deleted: true, Namespace: r.Caller.Namespace}, err
}
