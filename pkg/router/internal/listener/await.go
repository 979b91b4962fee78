package listener

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
	"github.com/fission-mt/fission-mt/pkg/router/internal/table"
)

// await answers [invoke.AwaitPath], or returns a refusal.
func (rt *Router) await(w http.ResponseWriter, r *http.Request) *proxy.Failure {
	if r.Method != http.MethodPost {
		return wrongMethod(w, table.MethodSet(http.MethodPost))
	}
	var writes invoke.Await
	err := json.NewDecoder(r.Body).Decode(&writes)
	if err == nil {
		err = writes.Validate()
	}
	if err != nil {
		return proxy.Refusal(http.StatusBadRequest, "bad_request", "the body does not name writes to wait for: "+err.Error())
	}

	ctx, cancel := context.WithTimeout(r.Context(), invoke.AwaitTimeoutSeconds*time.Second)
	defer cancel()
	var awaited invoke.Awaited
	select {
	case <-rt.Known:
		awaited = rt.Directory.Await(ctx, writes)
	case <-ctx.Done():
	}
	replyJSON(w, http.StatusOK, awaited)
	return nil
}
