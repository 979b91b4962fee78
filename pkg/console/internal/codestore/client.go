// Package codestore puts code that is too large for a Package into the storage service, and reads it back, as streams.
package codestore

import (
	"context"
	"crypto/sha256"
	"net/http"
	"net/url"
	"strings"
	"sync"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"

	"github.com/fission-mt/fission-mt/internal/agent/transfer"
	"github.com/fission-mt/fission-mt/pkg/console/internal/limits"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

const (
	archivePath = "/v1/archive"
	// The storage service takes 32 uploads at once from one address, which all of a replica's tenants share.
	maxUploads       = 16
	maxTenantUploads = 2
)

// Client signs each request with the key of the namespace that it is for. It is safe for concurrent use.
type Client struct {
	URL    string
	Master *keys.Ring

	once      sync.Once
	transport *transfer.Transport
	uploads   *limits.Slots
}

func (c *Client) init() {
	c.once.Do(func() {
		c.transport = transfer.NewTransport(transfer.DefaultPolicy().Upload)
		c.uploads = limits.NewSlots(maxTenantUploads, maxUploads)
	})
}

// ask sends a request with no body, about one archive.
func (c *Client) ask(ctx context.Context, namespace, method, path, id string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+path+"?id="+url.QueryEscape(id), nil)
	if err != nil {
		return nil, problem.Unreachable(storageService, err)
	}
	return c.send(ctx, namespace, request, sha256.New().Sum(nil))
}

// send returns a response only if it is a success. Its errors are problems.
func (c *Client) send(ctx context.Context, namespace string, request *http.Request, bodyDigest []byte) (*http.Response, error) {
	c.init()
	sendWith := func(master []byte) (*http.Response, error) {
		signer := &transfer.Signer{
			Next: c.transport, Namespace: namespace, Key: hmac.DeriveServiceKeyNS(master, hmac.ServiceStoragesvc, namespace), BodyDigest: bodyDigest,
		}
		attempt := request.Clone(ctx)
		if attempt.GetBody != nil {
			attempt.Body, _ = attempt.GetBody() // An upload's cannot fail.
		}
		// The client follows the redirect by which the service hands out a ticket, and the signer signs it anew.
		return (&http.Client{Transport: signer}).Do(attempt)
	}
	master := c.Master.Now()
	response, err := sendWith(master.Current)
	if err == nil && response.StatusCode == http.StatusUnauthorized && len(master.Old) > 0 {
		// During a rotation, the service may not have the new key yet.
		_ = response.Body.Close()
		response, err = sendWith(master.Old)
	}
	if err != nil {
		return nil, problem.Unreachable(storageService, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, refusalOf(response)
	}
	return response, nil
}

// storedID is empty unless the storage service has the archive. Only the id of a URL is used, so no URL can send the
// console elsewhere.
func storedID(archive fv1.Archive) string {
	location, err := url.Parse(archive.URL)
	if err != nil || len(archive.Literal) > 0 || !strings.HasSuffix(location.Path, archivePath) {
		return ""
	}
	return location.Query().Get("id")
}
