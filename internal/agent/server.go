package agent

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const (
	maxHeaderBytes = 4 << 10
	headerTimeout  = 5 * time.Second
	requestTimeout = time.Minute
	// lingerTimeout lets a refused caller who is still sending read the answer before the connection is reset.
	lingerTimeout = time.Second
	// cleanUpTimeout is how long cancelled calls get to remove their files when the agent stops.
	cleanUpTimeout = time.Second

	// maxReplyErrorBytes fits into a sealed reply, and into a condition's message.
	maxReplyErrorBytes = 16 << 10
)

// serve answers requests until ctx ends, which also cancels them.
func (a *agent) serve(ctx context.Context, listener net.Listener) error {
	strangers := &strangers{}
	server := &http.Server{
		Handler:           a.routes(),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext:       strangers.admit,
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				strangers.forget(conn)
				a.memory.schedule()
			}
		},
		ErrorLog: slog.NewLogLogger(a.Log.Handler(), slog.LevelError),
	}
	// Calls are rare, and a connection that is kept would hold memory in every pod.
	server.SetKeepAlivesEnabled(false)

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	strangers.closeAll()
	cleanUp, cancel := context.WithTimeout(context.Background(), cleanUpTimeout)
	defer cancel()
	_ = server.Shutdown(cleanUp)
	return server.Close()
}

func (a *agent) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+agentapi.LivePath, func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET "+agentapi.ReadyPath, func(w http.ResponseWriter, _ *http.Request) {
		if !a.ready.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("GET /wsevent/start", webSocketEvent)
	mux.HandleFunc("GET /wsevent/end", webSocketEvent)

	mux.Handle("POST "+agentapi.DescribePath, sealed(a, a.describe))
	mux.Handle("POST "+agentapi.FetchPath, sealed(a, a.fetchSource))
	mux.Handle("POST "+agentapi.UploadPath, sealed(a, a.upload))
	mux.Handle("POST "+agentapi.BuildLogPath, sealed(a, a.buildLog))
	mux.Handle("POST "+agentapi.SpecializePath, sealed(a, func(ctx context.Context, request agentapi.SpecializeRequest) (any, error) {
		if a.Builder {
			return nil, errors.New("a builder's pod loads no function")
		}
		return nil, a.specialize(ctx, request)
	}))
	return mux
}

// webSocketEvent answers the stock Python and Node.js runtimes, which report their WebSockets. Nothing needs the news.
func webSocketEvent(w http.ResponseWriter, r *http.Request) {
	if caller, err := netip.ParseAddrPort(r.RemoteAddr); err != nil || !caller.Addr().IsLoopback() {
		refuse(w)
	}
}

func refuse(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(lingerTimeout))
	http.Error(w, "this pod's agent takes calls only from Fission", http.StatusUnauthorized)
}

// sealed serves one kind of call. The work begins once the neighbor has answered, and ends if the caller leaves.
func sealed[Request any](a *agent, do func(context.Context, Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		call, err := a.accept(r)
		if errors.Is(err, agentapi.ErrNotSealed) {
			refuse(w)
			return
		}
		defer a.memory.hold()()
		var request Request
		if err == nil {
			err = call.ReadRequest(r.Body, &request)
		}
		if errors.Is(err, agentapi.ErrNotSealed) {
			refuse(w)
			return
		}
		if err == nil {
			trust(r.Context())
			err = a.awaitNeighbor(r.Context())
		}
		var result any
		if err == nil {
			result, err = do(r.Context(), request)
		}
		a.reply(w, r, call, result, err)
	}
}

// accept checks a call's seal without reading its body. The seal of a call that changes something is good only once.
func (a *agent) accept(r *http.Request) (agentapi.Call, error) {
	for _, key := range a.PodKeys {
		call, err := key.Accept(r)
		if err != nil {
			continue
		}
		if r.URL.Path == agentapi.DescribePath || r.URL.Path == agentapi.BuildLogPath {
			return call, nil
		}
		fresh, err := a.state.useSeal(call.Seal)
		if err == nil && !fresh {
			err = agentapi.ErrNotSealed
		}
		return call, err
	}
	return agentapi.Call{}, agentapi.ErrNotSealed
}

func (a *agent) reply(w http.ResponseWriter, r *http.Request, call agentapi.Call, result any, err error) {
	var report *agentapi.Error
	if err != nil {
		if r.Context().Err() != nil {
			// If anyone still listens, it is the agent that is stopping, and the fault is not the function's.
			err = failure.New(agentapi.Unavailable, "the call was cancelled: %v", err)
		}
		result = nil
		report = failure.Report(err, maxReplyErrorBytes)
		a.Log.Error("a call failed", "path", r.URL.Path, "code", report.Code, "error", report.Message)
	}
	body, err := call.SealReply(result, report)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	// It fails only if the caller has left.
	_, _ = w.Write(body) //nolint:gosec // It is ciphertext, and no page.
}
