package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

const (
	ticketParameter = "ticket"
	ticketTTL       = 2 * time.Minute
)

// ticket shows whose an upload is before its body is read. It grants room on the disk and nothing else: the upload
// is signed and checked like any other. Every replica accepts the tickets of every other.
type ticket struct {
	// sender is a namespace, or empty for the service key.
	sender string
	size   int64
}

// ticketIssuer signs tickets and verifies them.
type ticketIssuer struct{ master keys.Source }

func (i ticketIssuer) encode(t ticket, expires int64) string {
	mac := hmac.New(sha256.New, i.master.Now().Service("upload-ticket").Current)
	_, _ = fmt.Fprintf(mac, "%s\n%d\n%d", t.sender, t.size, expires)
	return fmt.Sprintf("%s.%d.%x", t.sender, expires, mac.Sum(nil))
}

// sendAgain redirects an upload to itself, with a ticket. The stock CLI and the agent follow that by themselves.
func (i ticketIssuer) sendAgain(t ticket) error {
	return &refusal{
		status: http.StatusTemporaryRedirect, message: "the buffer for uploads is full; send this one again, to the new location",
		location: "?" + ticketParameter + "=" + i.encode(t, time.Now().Add(ticketTTL).Unix()),
	}
}

// ticketOf returns nil unless the request has a valid ticket for an archive of that size.
func (i ticketIssuer) ticketOf(r *http.Request, size int64) *ticket {
	text := r.URL.Query().Get(ticketParameter)
	parts := strings.SplitN(text, ".", 3)
	if len(parts) != 3 {
		return nil
	}
	t := ticket{sender: parts[0], size: size}
	expires, err := strconv.ParseInt(parts[1], 10, 64)
	if err != nil || expires < time.Now().Unix() || !hmac.Equal([]byte(text), []byte(i.encode(t, expires))) {
		return nil
	}
	return &t
}
