// Package api serves /v1/archive, as stock Fission's CLI expects it, /v1/archive/aside and /v1/literal.
//
// An upload takes its tenant's Tenant.commits, then Tenant.counting, then stagingLimiter.mu, which is held only
// briefly.
package api

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/usage"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	archivePath  = "/v1/archive"
	setAsidePath = archivePath + "/aside"
)

// Settings are what the API works with.
type Settings struct {
	Store   store.Store
	Master  keys.Source
	Tenants *tenancy.Registry[*Tenant]
	// TenantsKnown is closed once Tenants is complete.
	TenantsKnown <-chan struct{}
	Profiles     *profile.Store
	Namespaces   usage.Namespaces
	Packages     usage.Packages
	Owners       *usage.Owners
	OwnerFinder  *usage.OwnerFinder
	Trash        usage.Trash
	MaxUpload    int64
	Log          logr.Logger
}

// server holds the handlers.
type server struct {
	Settings
	metrics *metrics
	staging *stagingLimiter
	tickets ticketIssuer
	access  *access
	quota   *quota
	// literals counts the bytes of those that are being sent, by namespace.
	literals *fairshare.Budget[string]
}

// Register adds the API to the mux.
func Register(mux *http.ServeMux, registerer prometheus.Registerer, settings Settings) {
	s := &server{Settings: settings, metrics: newMetrics(registerer), staging: newStagingLimiter(settings.MaxUpload)}
	s.literals = fairshare.New[string](literalMemory)
	s.tickets = ticketIssuer{master: s.Master}
	s.access = &access{
		install: s.Trash.Install, tenants: s.Tenants, namespaces: s.Namespaces, owners: s.Owners,
		unscopedReads: s.metrics.unscopedReads, log: s.Log,
	}
	s.quota = &quota{
		store: s.Store, trash: s.Trash, tenants: s.Tenants, tenantsKnown: s.TenantsKnown,
		profiles: s.Profiles, namespaces: s.Namespaces, staging: s.staging, log: s.Log,
	}
	mux.Handle("POST "+archivePath, s.handler(s.upload))
	mux.Handle("GET "+archivePath, s.handler(s.withCaller(s.read)))
	mux.Handle("GET "+wellknown.LiteralPath, s.handler(s.withCaller(s.literal)))
	mux.Handle("DELETE "+archivePath, s.handler(s.withCaller(s.delete)))
	mux.Handle("POST "+setAsidePath, s.handler(s.withCaller(s.setAside)))
}

type endpoint func(http.ResponseWriter, *http.Request, signature) error

func (s *server) handler(serve endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		code := http.StatusOK
		done := s.metrics.begin(r.URL.Path, r.Method)
		defer func() { done(code) }()

		w.Header().Set("X-Content-Type-Options", "nosniff")
		signed, err := readSignature(r)
		if err == nil {
			err = serve(w, r, signed)
		}
		if err != nil {
			answer := s.refusalFor(r, err)
			code = answer.status
			answer.send(w, r)
		}
	}
}

// withCaller verifies the signature of a request that has no body, before it serves it.
func (s *server) withCaller(serve func(http.ResponseWriter, *http.Request, caller) error) endpoint {
	return func(w http.ResponseWriter, r *http.Request, signed signature) error {
		if r.ContentLength != 0 {
			return refuse(http.StatusBadRequest, "%s %s takes no body", r.Method, r.URL.Path)
		}
		who, err := s.identify(signed, sha256.New().Sum(nil))
		if err != nil {
			return err
		}
		release := s.accept(r, who)
		defer release()
		return serve(w, r, who)
	}
}

// accept keeps a flood of strangers' connections from closing a known caller's. A tenant's requests beyond
// maxAcceptedDownloads are served too, but stay in the listener's common budget, which bounds their memory.
func (s *server) accept(r *http.Request, who caller) (release func()) {
	if who.tenant == nil {
		connlimit.Accept(r.Context())
		return func() {}
	}
	if tenant, served := s.Tenants.Get(who.namespace); served {
		select {
		case tenant.accepted <- struct{}{}:
			connlimit.Accept(r.Context())
			return func() { <-tenant.accepted }
		default:
		}
	}
	return func() {}
}

// find returns the archive that the request names. It gives the same error for another's archive as for none.
func (s *server) find(r *http.Request, who caller) (store.Archive, error) {
	id := r.URL.Query().Get("id")
	if id == "" {
		return store.Archive{}, refuse(http.StatusBadRequest, "the query has no id")
	}
	archive, err := s.Store.Stat(r.Context(), id)
	if err != nil {
		return archive, err
	}
	allowed, err := s.access.mayOpen(r.Context(), who, archive)
	if err == nil && !allowed {
		err = fs.ErrNotExist
	}
	return archive, err
}

func (s *server) read(w http.ResponseWriter, r *http.Request, who caller) error {
	if r.Method == http.MethodGet && r.URL.RawQuery == "" {
		return s.list(w, r, who)
	}
	archive, err := s.find(r, who)
	if err != nil {
		return err
	}
	if err := s.Trash.Restore(r.Context(), archive); err != nil {
		s.Log.Error(err, "cannot bring back an archive that was set aside", "id", archive.ID)
	}
	content, err := s.Store.Open(r.Context(), archive.ID)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	// Whatever the store, this has the CLI record our URL. For "s3" it would record Amazon's, which agents call unsigned.
	w.Header().Set("X-Fission-Storagetype", "local")
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

func (s *server) list(w http.ResponseWriter, r *http.Request, who caller) error {
	if who.tenant != nil {
		return refuse(http.StatusForbidden, "a tenant's key cannot list archives")
	}
	archives, err := s.Store.List(r.Context())
	if err != nil {
		return err
	}
	ids := []string{}
	for _, archive := range archives {
		if (who.namespace == "" || who.namespace == archive.Namespace()) && !s.Trash.Contains(archive) {
			ids = append(ids, archive.ID)
		}
	}
	sendJSON(w, ids)
	return nil
}

func (s *server) delete(_ http.ResponseWriter, r *http.Request, who caller) error {
	if who.tenant != nil {
		return refuse(http.StatusForbidden, "a tenant's key cannot delete archives")
	}
	archive, err := s.find(r, who)
	if err != nil {
		return err
	}
	return s.Store.Delete(r.Context(), archive)
}

// setAside spares a caller who is done with an archive the wait for the pruner. A wrong call loses nothing, since no
// archive is deleted while a Package refers to it.
func (s *server) setAside(_ http.ResponseWriter, r *http.Request, who caller) error {
	if who.tenant != nil {
		return refuse(http.StatusForbidden, "a tenant's key cannot set archives aside")
	}
	archive, err := s.find(r, who)
	if err != nil || !s.Trash.Manages(archive) || s.Trash.Contains(archive) {
		return err
	}
	return s.Trash.Put(r.Context(), archive, "a caller is done with it")
}

func sendJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	// It fails only if the caller has left.
	_ = json.NewEncoder(w).Encode(value)
}

// refusalFor returns the answer for an error. It logs those that are not the caller's, and shows nothing of them.
func (s *server) refusalFor(r *http.Request, err error) *refusal {
	if answer, ok := errors.AsType[*refusal](err); ok {
		return answer
	}
	isUpload := r.Method == http.MethodPost && r.URL.Path == archivePath
	if errors.Is(err, fs.ErrNotExist) && !isUpload {
		return &refusal{status: http.StatusNotFound, message: "there is no such archive"}
	}
	if r.Context().Err() == nil {
		s.Log.Error(err, "cannot serve a request for an archive", "method", r.Method)
	}
	if isFull(err) {
		return &refusal{status: http.StatusInsufficientStorage, message: "the storage service's volume is full"}
	}
	return &refusal{status: http.StatusInternalServerError, message: "the storage service failed, and its log says why"}
}
