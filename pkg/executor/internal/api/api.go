// Package api serves the executor's side of package executorapi.
package api

import (
	"encoding/json"
	"errors"
	"maps"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/tenant"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

// Server answers for the leader, and otherwise redirects to it.
type Server struct {
	// Leading is set for the length of each term.
	Leading atomic.Pointer[Term]
	// OtherLeader returns the leader's IP address, on which it listens at Port.
	OtherLeader func() (ip string, known bool)
	Port        string
}

// Term is one term of leadership.
type Term struct {
	*tenant.Executor
	QuotaUsage func(namespace string) profile.Usage
	Ended      <-chan struct{}
}

// Handler does not check signatures.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+executorapi.EnsurePath, handle(s, ensure))
	mux.Handle("POST "+executorapi.ReservePath, handle(s, reserve))
	mux.Handle("POST "+executorapi.ActivityPath, handle(s, activity))
	mux.Handle("POST "+executorapi.UsagePath, handle(s, usage))
	return mux
}

// ensure is where a cold start begins in the executor. It goes on in package coldstart.
func ensure(w http.ResponseWriter, r *http.Request, term *Term, request executorapi.PodRequest) error {
	starter, err := term.Starter(request.Function)
	if err != nil {
		return err
	}
	endpoints, err := starter.Ensure(r.Context(), request)
	if err != nil {
		return err
	}
	reply(w, http.StatusOK, executorapi.PodResponse{Endpoints: endpoints})
	return nil
}

// reserve holds the reply open, and the reservation with it, until the router hangs up.
func reserve(w http.ResponseWriter, r *http.Request, term *Term, request executorapi.PodRequest) error {
	starter, err := term.Starter(request.Function)
	if err != nil {
		return err
	}
	endpoint, release, err := starter.Reserve(r.Context(), request)
	if err != nil {
		return err
	}
	defer release()
	reply(w, http.StatusOK, endpoint)
	// If this fails, the request's context ends.
	_ = http.NewResponseController(w).Flush()
	select {
	case <-r.Context().Done():
	case <-term.Ended:
	}
	return nil
}

func activity(w http.ResponseWriter, _ *http.Request, term *Term, report executorapi.Activity) error {
	term.Report(report)
	reply(w, http.StatusOK, struct{}{})
	return nil
}

func usage(w http.ResponseWriter, _ *http.Request, term *Term, namespaces []string) error {
	all := map[string]profile.Usage{}
	for _, namespace := range namespaces {
		all[namespace] = mergeUsage(term.Usage(namespace), term.QuotaUsage(namespace))
	}
	reply(w, http.StatusOK, all)
	return nil
}

// mergeUsage prefers the executor's count of Fission's objects, since the quota's can be minutes old, and includes
// releases. It prefers the quota's count of pods, which includes those that are not Fission's.
func mergeUsage(counted, ofQuota profile.Usage) profile.Usage {
	merged := profile.Usage{}
	maps.Copy(merged, counted)
	for name, amount := range ofQuota {
		if own, isCounted := counted[name]; isCounted && name != "pods" {
			amount.Used = own.Used
		}
		if amount.Used != "" {
			merged[name] = amount
		}
	}
	return merged
}

func handle[Request any](s *Server, serve func(http.ResponseWriter, *http.Request, *Term, Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		term := s.Leading.Load()
		if term == nil {
			s.redirect(w, r)
			return
		}
		var request Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, "reading the request: "+err.Error(), http.StatusBadRequest)
			return
		}
		if err := serve(w, r, term, request); err != nil {
			refuse(w, err)
		}
	}
}

func (s *Server) redirect(w http.ResponseWriter, r *http.Request) {
	ip, known := s.OtherLeader()
	if !known || ip == "" {
		refuse(w, errors.New("no executor leads"))
		return
	}
	// A router that stays connected to a standby would pay for the redirect on every call.
	w.Header().Set("Connection", "close")
	w.Header().Set("Location", "http://"+net.JoinHostPort(ip, s.Port)+r.URL.Path)
	w.WriteHeader(http.StatusTemporaryRedirect)
}

func refuse(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[*executorapi.Error](err)
	if !ok {
		refusal = &executorapi.Error{Reason: executorapi.Unavailable, Message: err.Error()}
	}
	reply(w, refusal.Status(), refusal)
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// A router that has gone needs no answer.
	_ = json.NewEncoder(w).Encode(body)
}
