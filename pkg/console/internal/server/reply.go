package server

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// failure is the body of every error.
type failure struct {
	Error string `json:"error" doc:"What is wrong, and how to mend it"`
}

func replyWithProblem(w http.ResponseWriter, r *http.Request, p *problem.Problem) {
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
		// Each of a flood's connections would otherwise stay, and push out those that other clients keep alive.
		w.Header().Set("Connection", "close")
	}
	withUnreadBody(w, r, func() { reply(w, p.Status, encode(failure{Error: p.Message})) })
}

func encode(body any) []byte {
	// Our own types and the API's always encode.
	content, _ := json.Marshal(body)
	return append(content, '\n')
}

func reply(w http.ResponseWriter, status int, content []byte) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(bodyTimeout))
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(cmp.Or(status, http.StatusOK))
	// It fails only if the caller has left.
	_, _ = w.Write(content)
}
