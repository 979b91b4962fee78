package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/fission/fission/pkg/builder"
	"github.com/go-logr/logr"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
)

// builderClient calls the builder container of one pod, which the tenant controls.
type builderClient struct {
	key keys.Pair
	ip  string
}

// build returns the output of a command that failed, too.
func (c builderClient) build(ctx context.Context, source, command string) (reply builder.PackageBuildResponse, err error) {
	request, err := json.Marshal(builder.PackageBuildRequest{SrcPkgFilename: source, BuildCommand: command})
	if err != nil {
		return reply, err
	}
	response, err := c.call(ctx, http.MethodPost, "/", request)
	if err != nil {
		return reply, fmt.Errorf("calling the builder: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	content, err := readReply(response.Body)
	switch {
	case err != nil:
		return reply, fmt.Errorf("reading the builder's answer: %w", err)
	case response.StatusCode == http.StatusUnauthorized:
		return reply, errors.New("the builder refused the tenant's key")
	case json.Unmarshal(content, &reply) != nil:
		return reply, permanentError{fmt.Errorf("the builder answered %d, with no build result", response.StatusCode)}
	case response.StatusCode != http.StatusOK:
		if hint := hintFor(command, reply.BuildLogs); hint != "" {
			return reply, permanentError{errors.New("the build command did not start: " + hint)}
		}
		return reply, permanentError{errors.New("the build command failed")}
	}
	return reply, nil
}

// clean frees the pod's volume as far as it can. What it misses goes with the pod.
func (c builderClient) clean(ctx context.Context, names []string) {
	for _, name := range names {
		response, err := c.call(ctx, http.MethodDelete, "/clean?name="+url.QueryEscape(name), nil)
		if err != nil {
			logr.FromContextOrDiscard(ctx).V(1).Info("cannot clean up after a build", "error", err)
			return
		}
		_ = response.Body.Close()
	}
}

func (c builderClient) call(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	return podclient.CallBuilder(ctx, c.key, c.ip, method, path, body)
}

const (
	maxReplyBytes = 64 << 20
	// replyEndBytes is how much of each end of a long reply stays in memory.
	replyEndBytes = 4 * maxOutputBytes
)

// readReply returns the builder's JSON with the middle of a long output cut out. It cuts after escaped line
// breaks, where the string stays valid.
func readReply(body io.Reader) ([]byte, error) {
	head, err := io.ReadAll(io.LimitReader(body, replyEndBytes))
	if err != nil {
		return nil, err
	}
	var tail tailWriter
	rest, err := io.Copy(&tail, io.LimitReader(body, maxReplyBytes))
	switch {
	case err != nil:
		return nil, err
	case rest == maxReplyBytes:
		return nil, permanentError{fmt.Errorf("the output is longer than the limit of %d MiB", maxReplyBytes>>20)}
	case rest == int64(len(tail)):
		return append(head, tail...), nil
	}
	lineBreak := []byte(`\n`)
	_, end, _ := bytes.Cut(tail, lineBreak)
	return append(head[:bytes.LastIndex(head, lineBreak)+len(lineBreak)], end...), nil
}

// tailWriter holds at least the last replyEndBytes bytes written to it.
type tailWriter []byte

func (t *tailWriter) Write(p []byte) (int, error) {
	if len(*t) > 2*replyEndBytes {
		*t = append((*t)[:0], (*t)[len(*t)-replyEndBytes:]...)
	}
	*t = append(*t, p...)
	return len(p), nil
}
