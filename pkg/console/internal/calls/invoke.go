package calls

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/fission/fission/pkg/utils/correlation"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/forwarding"
)

const maxReply = 1 << 20

// Outcome is what became of a call.
type Outcome struct {
	Status      int    `json:"status" doc:"The function's own, or 500 if it failed to build or load"`
	LatencyMS   int64  `json:"latency_ms"`
	ResponseRaw string `json:"response_raw"`
	ContentType string `json:"content_type,omitempty"`
	RequestID   string `json:"request_id,omitempty" doc:"Is in each line that the function printed during this call"`
	Truncated   bool   `json:"truncated,omitempty" doc:"The reply was longer than 1 MiB, or than your other calls left room for; call its route to get all of it"`
	Error       string `json:"error,omitempty" doc:"Set, to the same as response_raw, if the function failed to build or load"`
}

// Invocation is a call of a function by its name.
type Invocation struct {
	Name string
	// Incoming gives the query, the content type, the Authorization and the caller's URL.
	Incoming
	// ReadReply reads a reply of that length, or of an unknown one if that is below 0. If the caller's share of memory
	// runs out, it returns what it has read and a [problem.Problem].
	ReadReply func(reply io.Reader, length int64) ([]byte, error)
}

// Invoke calls a function whatever the methods of its route.
func (c *Caller) Invoke(ctx context.Context, t tenants.Tenant, in Invocation) (Outcome, error) {
	r := in.Request
	contentType := r.Header.Get("Content-Type")
	header := http.Header{}
	forwarding.SetHeaders(header, r)
	if contentType == "" && json.Valid(in.Body) {
		contentType = "application/json"
	}
	if contentType != "" {
		header.Set("Content-Type", contentType)
	}
	if values := r.Header["Authorization"]; values != nil {
		header["Authorization"] = values
	}
	began := time.Now()
	response, err := c.send(ctx, call{
		tenant: t, Incoming: in.Incoming, header: header, missing: problem.Missing("function", in.Name),
		find: func(known *cache) (target, bool) { return known.byName(in.Name) },
		method: func(to target) (string, error) {
			if len(in.Body) == 0 && slices.Contains(to.methods, http.MethodGet) && !slices.Contains(to.methods, http.MethodPost) {
				return http.MethodGet, nil
			}
			return http.MethodPost, nil
		},
	})
	if broken, ok := errors.AsType[*problem.Problem](err); ok && broken.Status == http.StatusInternalServerError {
		return Outcome{
			Status: broken.Status, LatencyMS: time.Since(began).Milliseconds(), ResponseRaw: broken.Message, Error: broken.Message, RequestID: broken.RequestID,
		}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	defer func() { _ = response.Body.Close() }()
	id := response.Header.Get(correlation.HeaderRequestID)
	reply, err := in.ReadReply(io.LimitReader(response.Body, maxReply+1), min(response.ContentLength, maxReply+1))
	// The function has run, so a refusal would only make the caller run it again.
	_, noRoom := errors.AsType[*problem.Problem](err)
	if err != nil && !noRoom {
		return Outcome{}, &problem.Problem{Status: http.StatusBadGateway, RequestID: id, Message: "the function timed out or failed in the middle of its reply; see its logs"}
	}
	return Outcome{
		Status: response.StatusCode, LatencyMS: time.Since(began).Milliseconds(), ContentType: response.Header.Get("Content-Type"),
		ResponseRaw: string(reply[:min(len(reply), maxReply)]), Truncated: noRoom || len(reply) > maxReply, RequestID: id,
	}, nil
}
