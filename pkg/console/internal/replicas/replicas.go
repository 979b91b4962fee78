// Package replicas lets a replica of the console tell all replicas, its own kind or the router's, of a change, and wait
// until they have acted on it.
package replicas

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

const (
	// basePath is where a replica listens to the others. It takes only requests that are signed with the master key.
	basePath = "/console/internal/"

	// serviceName and portName are the chart's.
	serviceName = "console"
	portName    = "http"

	signingService hmac.Service = "console-replicas"
	maxMessage                  = 4 << 10

	listTimeout    = 5 * time.Second
	confirmTimeout = 2 * time.Second
	// unconfirmedDelay is the least time that a replica which has not confirmed gets to find out by itself.
	unconfirmedDelay = time.Second
)

// Group is the replicas behind the console's Service, for one kind of message.
type Group[Message any] struct {
	process   *process.Process
	namespace string
	path      string
	receive   func(context.Context, Message)
	transport http.RoundTripper
}

// NewGroup makes no request. Receive acts on a message, within a second. It may get one more than once.
func NewGroup[Message any](p *process.Process, installNamespace, topic string, receive func(context.Context, Message)) *Group[Message] {
	// A connection for each message, so that a replica that has stopped shows as a refused connection.
	transport := keys.Signer{Keys: keys.ForService(p.Master, signingService), Next: &http.Transport{DisableKeepAlives: true}}
	return &Group[Message]{process: p, namespace: installNamespace, path: basePath + topic, receive: receive, transport: transport}
}

// Register adds the route by which this replica hears from the others.
func (g *Group[Message]) Register(mux *http.ServeMux) {
	mux.Handle("POST "+g.path, keys.Verify(keys.ForService(g.process.Master, signingService), maxMessage, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message Message
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		g.receive(r.Context(), message)
		w.WriteHeader(http.StatusNoContent)
	})))
}

// Broadcast returns once this replica and all others have received the message. One that cannot be reached is logged.
func (g *Group[Message]) Broadcast(ctx context.Context, message Message) {
	began := time.Now()
	ctx = context.WithoutCancel(ctx)
	err := reconcile.Parallel(
		func() error {
			g.receive(ctx, message)
			return nil
		},
		func() error { return g.sendToAll(ctx, message) },
	)
	if err != nil {
		g.process.Log.Error(err, "a replica has not confirmed a change; it will learn of it from its watches")
		time.Sleep(unconfirmedDelay - time.Since(began))
	}
}

func (g *Group[Message]) sendToAll(ctx context.Context, message Message) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	all, err := addresses(ctx, g.process, g.namespace, serviceName, portName)
	if err != nil {
		return fmt.Errorf("listing the replicas: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	var sends []func() error
	for _, address := range all {
		sends = append(sends, func() error { return g.send(ctx, address, body) })
	}
	return reconcile.Parallel(sends...)
}

func (g *Group[Message]) send(ctx context.Context, address string, body []byte) error {
	response, err := post(ctx, g.transport, address, g.path, body)
	if err != nil {
		return fmt.Errorf("%s: %w", address, err)
	} else if response == nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("%s answered %s", address, response.Status)
	}
	return nil
}
