package build

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
)

// permanentError is an error that another attempt would repeat.
type permanentError struct{ error }

const (
	downloading = `^failed to download url from archive `
	uploading   = `^error uploading zip file: `
	busyStatus  = `(408|429|500|502|503|504)\b`
)

// transientMessage matches what the fetcher says when a server failed it. Its own status is 400 or 500 whatever the
// cause, so only the text tells that from a bad archive.
var transientMessage = regexp.MustCompile(strings.Join([]string{
	// A connection to any server.
	`\b(dial|read|write|readfrom) tcp\b`, `connection reset`, `broken pipe`, `closed network connection`, `server closed idle connection`,
	`TLS handshake timeout`, `timeout awaiting`, `deadline exceeded`, `http2: `, `stream error`, `": (unexpected )?EOF`,
	// A transfer. A damaged archive ends in an EOF too, but later.
	`(` + downloading + `|` + uploading + `).*: (unexpected )?EOF$`, uploading + `(unexpected )?EOF$`,
	downloading + `\S+: ` + busyStatus, uploading + `Upload error ` + busyStatus,
	// A replica of the storage service that has yet to learn of the tenant.
	downloading + `\S+/v1/archive\?\S+: 401\b`, uploading + `Upload error 401\b`,
	// A registry.
	`unexpected status code ` + busyStatus, `: (TOOMANYREQUESTS|UNAVAILABLE)\b`,
	// The API server, which may also have yet to learn of the pod's token or its role.
	`^(Get "|the server |an error on the server|unexpected error when reading response|Internal error|Timeout|Too many requests)`,
	`^(etcdserver|rpc error|storage is|Unauthorized|packages\.fission\.io \S+ is forbidden)`, `^(The )?apiserver `,
}, "|"))

func isPermanent(err error) bool {
	if statusErr, ok := errors.AsType[*podclient.StatusError](err); ok {
		return statusErr.Status != http.StatusUnauthorized && !transientMessage.MatchString(statusErr.Message)
	}
	return errors.As(err, &permanentError{})
}
