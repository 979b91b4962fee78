// Package podclient makes signed calls to the fetchers and builders in tenants' pods, whose replies it does not trust.
package podclient

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	// A tenant controls what its pods answer.
	maxReplyBytes  = 1 << 20
	maxErrorBytes  = 2048
	maxHeaderBytes = 64 << 10
)

// transport is used bare, so that it follows no redirect, which a tenant could point anywhere.
var transport = &http.Transport{
	DialContext:            (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
	DisableKeepAlives:      true,
	DisableCompression:     true,
	MaxResponseHeaderBytes: maxHeaderBytes,
}

// Call sends one signed request to a pod that a tenant controls. The caller must bound what it reads of the body.
func Call(ctx context.Context, key keys.Pair, podIP string, port int, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+net.JoinHostPort(podIP, strconv.Itoa(port))+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	return keys.Signer{Keys: key, Next: transport}.RoundTrip(request)
}

// StatusError is a fetcher's answer other than 200.
type StatusError struct {
	Status  int
	Message string
}

func (e *StatusError) Error() string {
	if e.Status == http.StatusUnauthorized {
		return "the fetcher refused the signature: its keys stem from another master key, or the clocks differ by over a minute"
	}
	return fmt.Sprintf("the fetcher answered %d: %s", e.Status, e.Message)
}

// CallFetcher makes one signed call to the fetcher of the pod with that address, and decodes its answer into
// reply unless that is nil. Upstream's client would repeat it for half a minute when the tenant's code is broken.
func CallFetcher(ctx context.Context, key keys.Pair, podIP, path string, request, reply any) error {
	content, err := json.Marshal(request)
	if err != nil {
		return err
	}
	response, err := Call(ctx, key, podIP, wellknown.FetcherPort, http.MethodPost, path, content)
	if err != nil {
		return fmt.Errorf("calling the fetcher: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
		words := strings.FieldsFunc(string(message), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
		return &StatusError{Status: response.StatusCode, Message: strings.Join(words, " ")}
	}
	if reply == nil {
		return nil
	}
	return json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(reply)
}
