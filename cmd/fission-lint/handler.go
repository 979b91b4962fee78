package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"
)

type limits struct {
	timeout          time.Duration
	bodyBytes        int64
	running, waiting int
}

type handler struct {
	interpreter       interpreter
	limits            limits
	accepted, running chan struct{}
}

func newHandler(interpreter interpreter, limits limits) http.Handler {
	h := &handler{
		interpreter: interpreter,
		limits:      limits,
		accepted:    make(chan struct{}, limits.running+limits.waiting),
		running:     make(chan struct{}, limits.running),
	}
	alive := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", alive)
	mux.HandleFunc("GET /readyz", alive)
	mux.HandleFunc("POST /lint", h.queued(h.lint))
	return mux
}

// queued queues a request before its body is read, so that waiting takes no memory.
func (h *handler) queued(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case h.accepted <- struct{}{}:
			defer func() { <-h.accepted }()
		default:
			http.Error(w, "too many requests are waiting", http.StatusTooManyRequests)
			return
		}
		select {
		case h.running <- struct{}{}:
			defer func() { <-h.running }()
			next(w, r)
		case <-time.After(h.limits.timeout):
			http.Error(w, "the request's turn did not come", http.StatusTooManyRequests)
		case <-r.Context().Done():
		}
	}
}

func (h *handler) lint(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), h.limits.timeout)
	defer cancel()

	files, err := h.readFiles(w, r)
	if err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			http.Error(w, fmt.Sprintf("the request is over %d bytes", h.limits.bodyBytes), http.StatusRequestEntityTooLarge)
		} else {
			http.Error(w, "the body is not a JSON array of files: "+err.Error(), http.StatusBadRequest)
		}
		return
	}

	reports, err := h.interpreter.parse(ctx, files)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		http.Error(w, fmt.Sprintf("parsing took more than %s", h.limits.timeout), http.StatusGatewayTimeout)
	case err != nil:
		slog.Error("cannot parse", "error", err)
		http.Error(w, "the parser failed; its log has the cause", http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(reports); err != nil {
			slog.Error("cannot answer", "error", err)
		}
	}
}

func (h *handler) readFiles(w http.ResponseWriter, r *http.Request) (files []json.RawMessage, err error) {
	if r.ContentLength > h.limits.bodyBytes {
		return nil, &http.MaxBytesError{Limit: h.limits.bodyBytes}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, h.limits.bodyBytes))
	if err == nil {
		err = json.Unmarshal(body, &files)
	}
	return files, err
}
