package proxy

import (
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/internal/cors"
)

// CrossOriginRefusal is the answer to a preflight from an origin that is not allowed.
func CrossOriginRefusal() *Failure {
	return Refusal(http.StatusForbidden, "origin_not_allowed", "requests from this origin are not allowed")
}

func (c *call) answerPreflight() (status int) {
	if !c.CORS.Preflight(c.writer.Header(), c.request) {
		refusal := CrossOriginRefusal()
		refusal.Reply(c.writer, c.request)
		return refusal.Status
	}
	Harden(c.writer.Header())
	c.writer.WriteHeader(http.StatusNoContent)
	return http.StatusNoContent
}

// Harden adds the headers that every response carries.
func Harden(header http.Header) {
	if header["X-Content-Type-Options"] == nil {
		header["X-Content-Type-Options"] = []string{"nosniff"}
	}
	cors.Vary(header)
}
