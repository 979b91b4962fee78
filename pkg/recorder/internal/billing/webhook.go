// Package billing sends the usage ledger to the operator's webhook, signed as Standard Webhooks are.
package billing

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	sendTimeout = 30 * time.Second
	// minSecretBytes is the least that the specification allows.
	minSecretBytes = 24
)

// Webhook is the operator's receiver.
type Webhook struct {
	url      string
	signer   *standardwebhooks.Webhook
	interval time.Duration
}

// NewWebhook makes no request. Its errors quote neither the URL nor the secret.
func NewWebhook(address, secret string, interval time.Duration) (*Webhook, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("USAGE_WEBHOOK_URL is no http or https URL")
	}
	// A Secret that was made from a file ends in a newline.
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(secret), "whsec_"))
	if err != nil || len(key) < minSecretBytes {
		return nil, fmt.Errorf("USAGE_WEBHOOK_SECRET must be whsec_ and at least %d bytes in base64, as from: echo whsec_$(openssl rand -base64 32)", minSecretBytes)
	}
	if interval <= 0 {
		return nil, fmt.Errorf("USAGE_WEBHOOK_INTERVAL is %s, and must be positive", interval)
	}
	signer, err := standardwebhooks.NewWebhookRaw(key)
	return &Webhook{url: address, signer: signer, interval: interval}, err
}

// send makes one attempt. Each is signed with its own time, since a receiver refuses old signatures.
func (w *Webhook) send(ctx context.Context, id string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	now := time.Now()
	signature, err := w.signer.Sign(id, now, body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	// A redirect would turn the POST into a GET, whose 200 would pass for a receipt.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		// The outer error quotes the URL, which may hold a token.
		return errors.Unwrap(err)
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusOK || response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return nil
}
