package transfer

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const (
	archivePath  = "/v1/archive"
	maxRedirects = 10
	// maxWordsBytes bounds what is quoted of a server's refusal.
	maxWordsBytes = 1024
)

// Client downloads and uploads for one tenant.
type Client struct {
	Namespace string
	// Keys sign requests to the storage service. Each is tried in turn.
	Keys   [][]byte
	Policy Policy
	// MaxBytes, if positive, bounds a download.
	MaxBytes int64
}

// exchange is a request that can be sent many times.
type exchange struct {
	transport *Transport
	request   *http.Request
	// stored says that the request is for the storage service, and bodyDigest is then its body's SHA-256.
	stored     bool
	bodyDigest []byte
}

// send makes one try, and returns a response only if it is a success.
func (c *Client) send(ctx context.Context, e exchange) (*http.Response, error) {
	transports := []http.RoundTripper{e.transport}
	if e.stored && len(c.Keys) > 0 {
		transports = nil
		for _, key := range c.Keys {
			transports = append(transports, &Signer{Next: e.transport, Namespace: c.Namespace, Key: key, BodyDigest: e.bodyDigest})
		}
	}

	var refusal error
	for _, transport := range transports {
		response, err := e.sendBy(ctx, transport)
		if err != nil || response.StatusCode < http.StatusMultipleChoices {
			return response, err
		}
		refusal = e.refusal(response)
		_ = response.Body.Close()
		if response.StatusCode != http.StatusUnauthorized {
			break
		}
	}
	return nil, refusal
}

func (e exchange) sendBy(ctx context.Context, transport http.RoundTripper) (*http.Response, error) {
	request := e.request.Clone(ctx)
	if request.GetBody != nil {
		request.Body, _ = request.GetBody() // Ours cannot fail.
	}
	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		// It would show the next server the query, which may hold a token.
		next.Header.Del("Referer")
		if len(before) > maxRedirects {
			return errors.New("too many redirects")
		}
		return nil
	}}
	response, err := client.Do(request)
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		// The wrapper quotes the whole URL.
		err = wrapper.Err
	}
	if err != nil && !failure.IsTyped(err) {
		err = failure.New(agentapi.Refused, "%v", err)
	}
	return response, err
}

// refusal returns the error for a response that is not a success.
func (e exchange) refusal(response *http.Response) error {
	code := CodeOf(response.StatusCode)
	words := failure.Words(response.Body, maxWordsBytes)
	if !e.stored {
		words = withoutSecrets(words, e.request.URL, response.Request.URL)
	}
	if words != "" {
		words = ": " + words
	}
	if response.StatusCode == http.StatusUnauthorized {
		switch {
		case e.stored:
			// The storage service may not have heard of a new tenant yet.
			code = agentapi.Unavailable
		case e.request.URL.Path == archivePath:
			words += "\nOnly this install's own storage service gets signed requests, and the URL names another host. Upload the archive again."
		}
	}
	status := strings.TrimSpace(strconv.Itoa(response.StatusCode) + " " + http.StatusText(response.StatusCode))
	return failure.New(code, "the server answered %s%s", status, words)
}
