package api

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

func (s *server) tenantRoutes() {
	s.add(operation{id: "getOffer", method: http.MethodGet, path: "/info", summary: "How to sign in, the languages and the limits", needs: nothing},
		bare(s.offer))
	s.add(operation{id: "getIdentity", method: http.MethodGet, path: "/me", summary: "Whose the token is. It makes no tenant", needs: validToken},
		bare(me))
	s.add(operation{id: "signIn", method: http.MethodPost, path: "/auth", summary: "Check a token, and wait for its tenant", needs: nothing},
		withBody(jsonBody, s.signIn))
	s.add(operation{id: "getStatus", method: http.MethodGet, path: "/ns/status", summary: "Readiness by stage, without waiting", needs: validToken},
		bare(s.status))
	s.add(operation{id: "getUsage", method: http.MethodGet, path: "/usage", summary: "Usage against the quota"},
		bare(s.usage))
	s.add(operation{id: "deleteTenant", method: http.MethodDelete, path: "/ns", summary: "Delete your tenant with all in it", needs: validToken},
		bare(s.deleteTenant))
}

type offer struct {
	Demo           bool     `json:"demo" doc:"Any string of six characters or more is a token"`
	Envs           []string `json:"envs" nullable:"false" doc:"The stands that share an issuer, between which X-Auth-Env decides"`
	Languages      []string `json:"languages"`
	MaxCodeSize    int64    `json:"max_code_size" doc:"In bytes"`
	MaxArchiveSize int64    `json:"max_archive_size" doc:"In bytes, both packed and unpacked"`
}

func (s *server) offer(*request) (offer, error) {
	return offer{
		Demo: s.Verifier.Demo(), Envs: s.Verifier.AmbiguousStands(), Languages: s.Store.Languages(),
		MaxCodeSize: s.Limits.Code, MaxArchiveSize: s.Limits.Archive,
	}, nil
}

type caller struct {
	Stand     string `json:"stand" enum:"prod,dev,test,demo"`
	Namespace string `json:"namespace"`
	Email     string `json:"email" doc:"The token's claim, if it has one"`
	Operator  bool   `json:"operator"`
}

func me(r *request) (caller, error) {
	return caller{Stand: r.who.Stand, Namespace: r.who.Namespace, Email: r.who.Email, Operator: r.who.Operator}, nil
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

func (s *server) signIn(r *request, in credentials) (signedIn, error) {
	token, env := strings.TrimSpace(in.Token), cmp.Or(in.Env, identity.DefaultStand)
	if token == "" {
		return signedIn{}, problem.Invalid("token: it is blank")
	}
	who, err := s.verify(r.Request, token, env)
	if err != nil {
		return signedIn{}, err
	}
	r.who = who
	if err := s.enter(r, false); err != nil {
		return signedIn{}, err
	}
	defer r.hold.release()
	if who.Stand != identity.Demo {
		env = who.Stand
	}
	_, err = s.Tenants.Open(r.ctx, who)
	return signedIn{OK: true, Env: env, Namespace: who.Namespace, Email: who.Email}, err
}

type readiness struct {
	Namespace string          `json:"namespace"`
	Ready     bool            `json:"ready"`
	Stages    []tenants.Stage `json:"stages" nullable:"false"`
}

func (s *server) status(r *request) (readiness, error) {
	namespace, err := s.Tenants.Obtain(r.ctx, r.who)
	if err != nil {
		return readiness{}, err
	}
	stages := tenants.Stages(namespace)
	ready := !slices.ContainsFunc(stages, func(stage tenants.Stage) bool { return !stage.Done })
	return readiness{Namespace: namespace.Name, Ready: ready, Stages: stages}, nil
}

type usage struct {
	Namespace string        `json:"namespace"`
	Quota     profile.Usage `json:"quota" doc:"By resource: functions, packages, httptriggers, timetriggers, pods, requests.cpu and so on"`
}

func (s *server) usage(r *request) (usage, error) {
	amounts, err := s.Store.Usage(r.ctx, r.tenant)
	return usage{Namespace: r.tenant.Name, Quota: amounts}, err
}

type tenantDeleted struct {
	Deleted   bool   `json:"deleted"`
	Namespace string `json:"namespace"`
}

func (s *server) deleteTenant(r *request) (tenantDeleted, error) {
	return tenantDeleted{Deleted: true, Namespace: r.who.Namespace}, s.Tenants.Delete(r.ctx, r.who)
}
